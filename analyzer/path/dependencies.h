/*
 * Which waits carry the work from one group to another. A plain time threshold would not do: a
 * housekeeper that now and then takes the hot lock would capture the critical path, and so would a
 * thread that is joined once at exit.
 */
#pragma once

#include "analyzer/graph/graph.h"

struct standing {
	index_vector partners; /* The groups that work with it, whichever of the two waits. */
	bool is_active;        /* At work, rather than idle or waiting for the end. */
	uint64_t handoffs;
};

struct dependencies {
	const struct graph *graph;
	struct standing *of; /* For each vertex. */
	struct map pairs;
};

/* With any_wait, a single wait is enough: the whole story may be one long wait. */
struct dependencies *dependencies_find(const struct graph *graph, bool any_wait);
void dependencies_free(struct dependencies *dependencies);

static inline bool depends_on(const struct dependencies *dependencies, uint32_t from, uint32_t to)
{
	return map_get(&dependencies->pairs, map_pair(from, to)) != NO_INDEX;
}

/* Whether the work that the waiter does next is what its waker, a thread, did last. */
static inline bool dependencies_follow(const struct dependencies *dependencies,
				       const struct activity *wait)
{
	uint32_t waker = actor_index(wait->waker);
	return actor_is_thread(wait->waker) && (waker == wait->group || wait->kind == WAIT_IDLE ||
						depends_on(dependencies, wait->group, waker));
}

/* Kernel threads serve everyone, so a flow that took them in would join unrelated programs. */
static inline bool is_program(const struct vertex *vertex)
{
	return vertex->kind == KIND_THREADS && !vertex->in_kernel && !vertex->is_recorder &&
	       !(vertex->roles & ROLE_EXCLUDED);
}
