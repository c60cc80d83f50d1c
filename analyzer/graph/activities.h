/*
 * Sorts a group's time into activities: running, queueing for a CPU, or waiting for one waker
 * with one stack. Each wait is sorted once, so that every later pass only has to look it up.
 */
#pragma once

#include "analyzer/graph/sites.h"

struct activity {
	uint32_t vertex;
	enum state state;
	uint32_t waker; /* A vertex, for a wait. */
	/* The first activity that differs from it at most in the kernel's frames, or in being
	 * sampled. */
	uint32_t kind;
	struct placement place;

	/* The totals of a wait. */
	uint64_t count, open_count, spread;
	int64_t wait_ns, weight_ns, retry_ns, spin_ns;
};

struct activities {
	VECTOR(struct activity) all; /* It begins with one for each state of each group. */
	uint32_t *of_wait;           /* By thread, then in the order of its track. */
	size_t *first_wait;          /* For each thread: where its part of that begins. */
};

/* Also gives every waker its vertex. Weights are left at 0. */
void activities_sort(struct graph *graph);
void activities_release(struct activities *activities);
