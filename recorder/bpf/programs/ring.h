/*
 * Writes events to the current CPU's ring. A writer can be interrupted or preempted by another, so
 * it reserves its slots with one instruction, and stamps them when they are filled.
 */
#pragma once

#include "recorder/bpf/programs/names.h"

enum {
	/* Writers that come between another's look at the tail and its reservation use these. */
	SPARE_SLOTS = 64,
	NAME_BYTES = 4 * sizeof(struct packed_event),
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__type(key, uint32_t);
	__type(value, struct slot);
} slots SEC(".maps");

static __always_inline void fill_slot(const struct scene *scene, uint64_t position,
				      const struct packed_event *event)
{
	uint32_t bits = settings.ring_bits;
	uint32_t index = scene->cpu_number << bits | (position & ((1U << bits) - 1));
	struct slot *slot = bpf_map_lookup_elem(&slots, &index);
	if (!slot)
		return;
	slot->event = *event;
	store_last(&slot->stamp, scene->time_ns << 1 | ring_lap(position, bits));
}

static __noinline void report_loss(const struct scene *scene)
{
	struct ring_state *ring = &scene->cpu->ring;
	struct packed_event event = { PACKED_LOSS,
				      .wide = __sync_lock_test_and_set(&ring->unreported, 0) };
	if (event.wide)
		fill_slot(scene, __sync_fetch_and_add(&ring->head, 1), &event);
}

/* A full ring drops the new event, since the recorder may be reading the oldest. */
static __always_inline bool make_room(const struct scene *scene)
{
	struct ring_state *ring = &scene->cpu->ring;
	if (ring->head - ring->tail >= (1ULL << settings.ring_bits) - SPARE_SLOTS) {
		__sync_fetch_and_add(&ring->unreported, 1);
		return false;
	}
	if (ring->unreported)
		report_loss(scene);
	return true;
}

static __always_inline void emit(const struct scene *scene, struct packed_event event)
{
	event.flags = scene->context;
	event.tid = scene->task->pid;
	if (make_room(scene))
		fill_slot(scene, __sync_fetch_and_add(&scene->cpu->ring.head, 1), &event);
}

/* The same for a hook that runs with interrupts off, and so can do without a locked instruction. */
static __always_inline void emit_undisturbed(const struct scene *scene, struct packed_event event)
{
	event.flags = scene->context;
	event.tid = scene->task->pid;
	if (make_room(scene))
		fill_slot(scene, scene->cpu->ring.head++, &event);
}

/* The text must be padded with zeros to a whole unit. False if there was no room. */
static __noinline bool emit_with_text(const struct scene *scene, struct packed_event *event,
				      const void *text, uint32_t length)
{
	uint32_t units = (length + sizeof(*event) - 1) / sizeof(*event);
	if (units > PACKED_MOST_UNITS)
		units = PACKED_MOST_UNITS;
	if (!make_room(scene))
		return false;
	event->flags = scene->context | units << PACKED_TEXT_SHIFT;
	event->tid = scene->task->pid;
	uint64_t position = __sync_fetch_and_add(&scene->cpu->ring.head, units + 1);
	for (uint32_t i = 0; i < PACKED_MOST_UNITS && i < units; i++) {
		struct packed_event unit;
		bpf_probe_read_kernel(&unit, sizeof(unit), text + i * sizeof(unit));
		fill_slot(scene, position + 1 + i, &unit);
	}
	fill_slot(scene, position, event);
	return true;
}

/* For a name in the kernel. One that is too long is cut, since a program has little stack. */
static __noinline bool emit_with_string(const struct scene *scene, struct packed_event *event,
					const char *string)
{
	_Alignas(8) char text[NAME_BYTES] = { 0 };
	long size = bpf_probe_read_kernel_str(text, sizeof(text), string);
	return emit_with_text(scene, event, text, size > 0 ? size - 1 : 0);
}
