/*
 * Sorts a group's time into activities: running, queueing for a CPU, or waiting
 * for one waker at one site. The path shows which items an activity goes to, and
 * the replay applies that to every stretch of it, on the path or off.
 */
#pragma once

#include "analyzer/graph/graph.h"

struct period {
	int64_t from_ns, to_ns;
};

static inline int64_t period_ns(struct period period)
{
	return period.to_ns - period.from_ns;
}

static inline int64_t period_overlap(struct period period, int64_t start_ns, int64_t end_ns)
{
	return GREATER(LESSER(end_ns, period.to_ns) - GREATER(start_ns, period.from_ns), 0);
}

struct activity {
	uint32_t vertex;
	enum state state;
	uint32_t waker; /* A vertex, for a wait. */
	struct placement place;
};

static inline struct activity activity_of(const struct graph *graph, uint32_t thread,
					  const struct segment *segment)
{
	struct activity activity = { graph->vertex_of_thread[thread],
				     segment->state,
				     NO_INDEX,
				     { NO_INDEX, NO_INDEX, false, NULL } };
	if (segment->state == STATE_BLOCKED) {
		activity.waker = graph_vertex_of(graph, segment->other);
		activity.place = sites_place(graph->sites, thread, segment);
	}
	return activity;
}

static inline uint64_t activity_key(const struct activity *activity)
{
	uint64_t key = hash_mix(1, (uintptr_t)activity->place.scope);
	return hash_mix(hash_mix(key, map_pair(activity->vertex, activity->waker)),
			map_pair(activity->place.site, activity->state));
}
