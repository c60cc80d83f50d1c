/* Whether a thread had stopped by the end of the window, and at what. Private to this folder. */
#pragma once

#include "analyzer/findings/result.h"

struct standstills {
	const struct graph *graph;
	int64_t least_ns; /* A wait that never ended is a stop if it lasted this long. */
	struct map by_place;
	VECTOR(struct precedent) precedents;
};

struct standstills standstills_start(const struct graph *graph);
void standstills_release(struct standstills *standstills);

/* Whether its last wait, with any retries, is long enough; or else one for another host. */
bool standstill_found(const struct standstills *standstills, uint32_t thread);
/* Any thread can be described. The holder of what a process has is that process's first thread. */
struct stuck standstill_describe(const struct standstills *standstills, uint32_t thread);
/* Whether waits at its place have ended meanwhile, or have been about as long before. */
bool standstill_is_usual(struct standstills *standstills, const struct stuck *stuck);
/* Whether it did more than tick from then on. */
bool thread_works_since(const struct graph *graph, uint32_t thread, int64_t start_ns);
/* Whether it is one of a runtime's own. */
bool thread_keeps_house(const struct graph *graph, uint32_t thread);

/* Appends the tasks in queues of the process that stand still, and those that they wait for. */
void stuck_tasks_find(const struct standstills *standstills, uint32_t process, stuck_vector *all);
