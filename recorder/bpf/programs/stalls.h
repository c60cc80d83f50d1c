/* Where the kernel itself holds a thread up: its locks, reclaim, and throttled writeback. */
#pragma once

#include "recorder/bpf/programs/ring.h"

enum {
	LOCK_SPINS = 1,
	LOCK_READ_OR_WRITE = 2 | 4,
};

/* A spinlock is contended all the time, and only a long spin is news. */
#define LONG_SPIN_NS (20 * MICROSECOND)

SEC("tp_btf/contention_begin")
int on_contention_begin(uint64_t *arguments)
{
	struct scene scene;
	if (!scene_open_in(&scene, PACKED_IN_TASK))
		return 0;
	uint32_t flags = ARGUMENT(uint32_t, 1);
	if ((flags & ~LOCK_READ_OR_WRITE) == LOCK_SPINS) {
		/* One may nest in another: an rwlock queues on a spinlock, and interrupts spin too.
		 */
		uint32_t depth = scene.cpu->spin_depth++;
		if (!depth)
			scene.cpu->spin_from_ns = scene.time_ns;
		return 0;
	}
	emit(&scene, (struct packed_event){ PACKED_CONTENTION_BEGIN,
					    .first = name_address(arguments[0]), .second = flags });
	return 0;
}

/* Nothing can sleep while its CPU spins, so an end in that time is a spinlock's. */
SEC("tp_btf/contention_end")
int on_contention_end(uint64_t *arguments)
{
	struct scene scene;
	if (!scene_open_in(&scene, PACKED_IN_TASK))
		return 0;
	struct cpu *cpu = scene.cpu;
	struct packed_event event = { PACKED_CONTENTION_END, .first = name_address(arguments[0]) };
	if (cpu->spin_depth) {
		event.type = PACKED_SPINLOCK;
		event.wide = scene.time_ns - cpu->spin_from_ns;
		if (--cpu->spin_depth || event.wide < LONG_SPIN_NS)
			return 0;
	}
	scene_find_context(&scene);
	emit(&scene, event);
	return 0;
}

static __noinline int emit_stall(enum packed_type type, uint32_t pages)
{
	struct scene scene;
	if (scene_open_in(&scene, PACKED_IN_TASK))
		emit(&scene, (struct packed_event){ type, .first = pages });
	return 0;
}

SEC("tp_btf/mm_vmscan_direct_reclaim_begin")
int on_reclaim_begin(void)
{
	return emit_stall(PACKED_RECLAIM_BEGIN, 0);
}

SEC("tp_btf/mm_vmscan_direct_reclaim_end")
int on_reclaim_end(uint64_t *arguments)
{
	return emit_stall(PACKED_RECLAIM_END, ARGUMENT(uint32_t, 0));
}

SEC("tp_btf/mm_vmscan_memcg_reclaim_begin")
int on_cgroup_reclaim_begin(void)
{
	return emit_stall(PACKED_CGROUP_RECLAIM_BEGIN, 0);
}

SEC("tp_btf/mm_vmscan_memcg_reclaim_end")
int on_cgroup_reclaim_end(uint64_t *arguments)
{
	return emit_stall(PACKED_CGROUP_RECLAIM_END, ARGUMENT(uint32_t, 0));
}

/* Linux 6.15 put five of its arguments into one struct. It also fires when no pause is due. */
SEC("tp_btf/balance_dirty_pages")
int on_writeback_pause(volatile uint64_t *arguments)
{
	long pause, pages;
	if (settings.writeback_has_control) {
		pages = ARGUMENT(long, 4);
		pause = ARGUMENT(long, 6);
		/* Or the compiler would merge the branches into one load at a varying place. */
		asm volatile("");
	} else {
		pages = ARGUMENT(long, 8);
		pause = ARGUMENT(long, 10);
	}
	return pause > 0 ? emit_stall(PACKED_WRITEBACK_PAUSE, pages) : 0;
}
