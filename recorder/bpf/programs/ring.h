/*
 * Writes events to the current CPU's ring. A writer can be interrupted or preempted by another, so
 * it reserves its slots with one instruction, and stamps them when they are filled.
 */
#pragma once

#include "recorder/bpf/programs/kernel.h"
#include "recorder/bpf/shared.h"

enum {
	/* Writers that come between another's look at the tail and its reservation use these. */
	SPARE_SLOTS = 64,
	DESCRIBED_BITS = 16,
	NAME_BYTES = 4 * sizeof(struct packed_event),
	RECENT_KEY_BITS = 8,
	WAIT_CLASSES = 6,
	CALLER_WORDS = 48,
	KEY_KERNEL_DEPTH = 20,
	SOFTIRQ_SERVING = 0x100,
};

#define MICROSECOND 1000ULL
#define MILLISECOND 1000000ULL

/* Waits with one key are taken to have one stack. A file's key has only the first three. */
struct key {
	uint64_t program, place, depth;
	uint64_t callers;
	uint32_t kernel, manner;
};

struct recent_key {
	struct key key;
	uint32_t number, epoch;
};

/* What one CPU's programs keep between events. */
struct cpu {
	struct ring_state ring;
	_Alignas(64) const uint32_t *preempt_count;
	uint64_t latest_ns; /* When the clock was last read. */
	uint32_t softirq;
	uint32_t knows_user_mode;
	uint32_t spin_depth;
	uint64_t spin_from_ns;
	/* Each allowance is the time up to which it has been spent. */
	uint64_t wait_allowance, key_allowance, check_allowance, waker_allowances[WAIT_CLASSES];
	uint64_t checked_ns;
	uint32_t waits_to_check;
	uint64_t words[CALLER_WORDS]; /* Room for the switch, which nothing interrupts. */
	char path[2 * 256];
	struct recent_key recent_keys[1 << RECENT_KEY_BITS]; /* Far quicker than the table. */
};

const volatile struct settings settings SEC(".rodata.settings");
struct control control SEC(".data.control");
/* What has been described in this epoch. One that is pushed out is described again. */
uint64_t described[1 << DESCRIBED_BITS];

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__type(key, uint32_t);
	__type(value, struct cpu);
} cpus SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__type(key, uint32_t);
	__type(value, struct slot);
} slots SEC(".maps");

extern void *bpf_rdonly_cast(const void *pointer, uint32_t type) __ksym __weak;

/*
 * Reads a member through a pointer whose type the verifier does not know. From Linux 6.2 that can
 * be a plain load, where the helper takes some 25 ns.
 */
#define READ(type, pointer, member)                                                    \
	({                                                                             \
		type *from_ = (void *)(pointer);                                       \
		typeof(from_->member) value_;                                          \
		if (settings.has_casts) {                                              \
			from_ = bpf_rdonly_cast(from_, bpf_core_type_id_kernel(type)); \
			value_ = from_->member;                                        \
		} else {                                                               \
			bpf_core_read(&value_, sizeof(value_), &from_->member);        \
		}                                                                      \
		value_;                                                                \
	})

/* Where and when a hook runs. */
struct scene {
	struct cpu *cpu;
	struct task_struct *task;
	uint64_t time_ns;
	uint32_t cpu_number;
	uint8_t context;
};

/* False unless tracing is on. It leaves the time and the context to the caller. */
static __always_inline bool scene_begin(struct scene *scene)
{
	if (!control.is_tracing)
		return false;
	uint32_t number = bpf_get_smp_processor_id();
	scene->cpu_number = number;
	scene->cpu = bpf_map_lookup_elem(&cpus, &number);
	scene->task = bpf_get_current_task_btf();
	scene->context = PACKED_IN_TASK;
	return scene->cpu;
}

/*
 * The count is a per-CPU variable, and BPF can name one only where kallsyms lists data. But it lies
 * at a known distance from this CPU's run queue.
 */
static __always_inline void scene_find_context(struct scene *scene)
{
	struct cpu *cpu = scene->cpu;
	struct task_struct *task = scene->task;
	if (!cpu->preempt_count) {
		const struct rq *queue = BPF_CORE_READ(task, se.cfs_rq, rq);
		if (queue && BPF_CORE_READ(queue, cpu) == (int)scene->cpu_number)
			cpu->preempt_count = (void *)queue + settings.preempt_count_offset;
	}
	uint32_t count = READ(struct seqcount, cpu->preempt_count, sequence);
	/* PREEMPT_RT counts softirqs by task. */
	if (bpf_core_field_exists(task->softirq_disable_cnt))
		count |= task->softirq_disable_cnt & SOFTIRQ_SERVING;
	scene->context = count & settings.hardirq_mask ? PACKED_IN_HARDIRQ
			 : count & SOFTIRQ_SERVING     ? PACKED_IN_SOFTIRQ
						       : PACKED_IN_TASK;
}

/* The same with the time, for a hook whose context is always the same. */
static __always_inline bool scene_open_in(struct scene *scene, enum packed_context context)
{
	if (!scene_begin(scene))
		return false;
	scene->context = context;
	scene->time_ns = scene->cpu->latest_ns = bpf_ktime_get_ns();
	return true;
}

/* The clock is a sixth of a hook's cost. This does without, where only the order matters. */
static __always_inline bool scene_open_at_once(struct scene *scene)
{
	if (!scene_begin(scene))
		return false;
	scene->time_ns = scene->cpu->latest_ns;
	scene_find_context(scene);
	return true;
}

static __always_inline bool scene_open(struct scene *scene)
{
	if (!scene_open_in(scene, PACKED_IN_TASK))
		return false;
	scene_find_context(scene);
	return true;
}

static __always_inline void fill_slot(const struct scene *scene, uint64_t position,
				      const struct packed_event *event)
{
	uint32_t bits = settings.ring_bits;
	uint32_t index = scene->cpu_number << bits | (position & ((1U << bits) - 1));
	struct slot *slot = bpf_map_lookup_elem(&slots, &index);
	if (!slot)
		return;
	slot->event = *event;
	/* x86 keeps stores in order, if the compiler does. */
	asm volatile("" ::: "memory");
	slot->stamp = scene->time_ns << 1 | ring_lap(position, bits);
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

/* Stands for an address of the kernel, which a recording must not hold. */
static __always_inline uint32_t name_address(uint64_t address)
{
	return address * 0x9e3779b97f4a7c15ULL >> 32;
}

/* The verifier allows no arithmetic on a pointer that it knows, except to subtract another. */
static __always_inline uint32_t name_pointer(const void *pointer)
{
	uint64_t distance = (uint64_t)pointer;
	asm volatile("%0 -= %1" : "+r"(distance) : "r"(&control));
	return name_address(distance);
}

/* A thing to be described once in each epoch, and again when its version changes. */
struct subject {
	uint64_t *entry, stamp;
};

static __always_inline struct subject subject_of(enum packed_type type, uint32_t id,
						 uint32_t version)
{
	uint32_t index = (id + type * 0x9e37) & ((1 << DESCRIBED_BITS) - 1);
	return (struct subject){ &described[index],
				 (uint64_t)id << 32 | (uint32_t)(control.epoch + version) };
}
