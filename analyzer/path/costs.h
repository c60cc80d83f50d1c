/* Adds the steps of any number of walks up into a tree: the items, and under each its stacks. */
#pragma once

#include "analyzer/path/walk.h"

enum {
	COST_BINS = 100,
	COST_RECENT_BITS = 8
};

/* One thing that a person could change. It has no padding, since it serves as a key. */
struct item {
	uint32_t vertex, on;
	enum resource resource;
	uint32_t place;    /* Two sleeps are two things to mend. Otherwise NO_INDEX. */
	const char *call;  /* One call to one device is one thing, wherever it is made. */
	const char *scope; /* Only waits, and the calls around them, go by scope. */
	uint64_t is_interrupts;
};

struct cost {
	struct item item;
	int64_t time_ns;
	int64_t waited_ns, sampled_ns, inferred_ns; /* Blocked; and of that, with a stack. */
	uint64_t count;
	struct tally origins;     /* Nanoseconds by the first_alike of each step's origin. */
	struct tally waits;       /* Nanoseconds by activity, and so by stack. */
	struct tally cpu_samples; /* By stack. */
	int64_t bins[COST_BINS];  /* Nanoseconds in each equal part of the period. */
};

/* A kind of step that was seen lately. */
struct recent_step {
	const struct activity *origin, *within;
	uint32_t vertex, on;
	enum resource resource;
	uint32_t leaf;
};

struct costs {
	const struct graph *graph;
	struct interval period;
	int64_t total_ns;
	struct tally origins;
	VECTOR(struct cost) items; /* Once settled: best first. */

	struct keys leaf_keys, item_keys, places;
	VECTOR(struct leaf) leaves;
	struct recent_step recent[1 << COST_RECENT_BITS];
	int64_t bin, bin_ns;
};

struct costs costs_start(const struct graph *graph, struct interval period);
/* A visitor's function, whose context is the costs. */
void costs_add(void *context, const struct step *step);
/* Gives each call that waits for a disk all the time inside it, and ranks the items. */
void costs_settle(struct costs *costs);
void costs_release(struct costs *costs);
struct item costs_item_of(struct costs *costs, const struct step *step);

/* Finds where the leading item changes for a sustained stretch. None, or at least two. */
interval_vector phases_find(struct costs *costs, struct walker *walker, const struct flow *flow,
			    struct interval span);

static inline bool items_are_equal(const struct item *a, const struct item *b)
{
	return memcmp(a, b, sizeof(*a)) == 0;
}
