/*
 * Which edges carry the work from one group to another. A plain time threshold
 * would not do: a housekeeper that now and then takes the hot lock would capture
 * the critical path, and so would a thread that is joined once at exit.
 */
#pragma once

#include "analyzer/diagnose/period.h"
#include "analyzer/graph/graph.h"

enum link_policy {
	LINKS_STEADY, /* A wait that happens once links only to a group that is at work. */
	LINKS_ANY,    /* For when that finds nothing: the whole story may be one long wait. */
};

/* What links make of one vertex. */
struct standing {
	index_vector edges_out;
	index_vector linked_to; /* Vertices. */
	bool is_active;         /* At work, rather than idle or waiting for the end. */
	bool is_watchdog;   /* It looks at the work on a timer, and seldom finds anything to do. */
	uint64_t handovers; /* Waits on the steady edges that touch it. */
};

struct links {
	const struct graph *graph;
	struct standing *of; /* For each vertex. */
	struct map pairs;
	struct map timed_locks; /* By vertex and site. */
};

struct links *links_find(const struct graph *graph, enum link_policy policy);
void links_free(struct links *links);

static inline bool links_join(const struct links *links, uint32_t from, uint32_t to)
{
	return map_get(&links->pairs, map_pair(from, to)) != NO_INDEX;
}

/* Whether it is a timeout at a futex where the group otherwise waits for its own peers. */
static inline bool links_is_lock_timeout(const struct links *links, const struct activity *activity)
{
	return activity->state == STATE_BLOCKED && links->timed_locks.count &&
	       graph_vertex(links->graph, activity->waker)->kind == KIND_TIMER &&
	       map_get(&links->timed_locks, map_pair(activity->vertex, activity->place.site)) !=
		       NO_INDEX;
}

/*
 * Whether the vertex can be part of a flow. Kernel threads serve everyone, so
 * linking through them would tie unrelated programs together.
 */
static inline bool links_admit(const struct vertex *vertex)
{
	return vertex->kind == KIND_THREADS && !vertex->in_kernel && !vertex->is_recorder &&
	       !(vertex->roles & ROLE_EXCLUDED);
}
