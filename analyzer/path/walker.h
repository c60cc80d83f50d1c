/* The state of a walk. Private to this folder. */
#pragma once

#include "analyzer/path/walk.h"
#include "common/heap.h"

/* A wait that is no dependency: the path follows its waker only as far back as the wait's start. */
struct detour {
	uint32_t waiter;
	const struct activity *payer; /* Whom a kernel thread is working for. */
	int64_t floor_ns;
	/* Up to then, the waiter's call to another host was still on its way; or 0. */
	int64_t reached_ns;
	const struct activity *call;
};

struct walker {
	const struct flows *flows;
	const struct graph *graph;
	const struct thread *threads;
	struct cursor *cursors, *cpu_cursors;

	const struct flow *flow;
	struct visitor visitor;
	int64_t floor_ns, now_ns;
	uint32_t thread;
	const struct activity *activity, *origin;
	VECTOR(struct detour) detours;
	size_t jumps_in_place;
	bool came_by_waking;
	/* For a request: the wait that its thread left last, if a timer or a device ended that. */
	const struct activity *awaited;
	uint32_t awaited_source;
	bool has_waited;
	uint32_t home;     /* The thread that the walk began with. */
	uint32_t releaser; /* The group of the client that ended its last idling, or NO_INDEX. */
	heap last_runs; /* Core threads, by the latest time at which each might have run, negated.
			 */
	bool has_last_runs;
};

/* Shows the visitor a step from start_ns to now, and moves back to its start. */
void walker_take_step(struct walker *walker, int64_t start_ns, struct step step);
void walker_wait_for_source(struct walker *walker, int64_t start_ns, uint32_t source);
/* What the CPU did up to end_ns. The segment may reach further either way. */
const struct segment *walker_holder_at(struct walker *walker, uint32_t cpu, int64_t end_ns);
/* Damaged input can make threads wake or create each other in a ring, all at one instant. */
bool walker_may_jump(struct walker *walker);

/* A thread of the same process that has its CPU now, and for at least that long; or NO_INDEX. */
uint32_t idling_running_peer(struct walker *walker, int64_t least_ns);
/*
 * A wait that another client or a mere timeout ended tells nothing of this request, which is still
 * waiting for what ended the thread's last wait. Returns false for any other wait.
 */
bool idling_step_over(struct walker *walker, const struct segment *wait, uint32_t waker,
		      bool at_its_end);
