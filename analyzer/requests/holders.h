/* Walks one request, and says of each step who was holding it up. */
#pragma once

#include "analyzer/path/costs.h"

enum hold {
	HOLD_WORK,  /* A group that the request waits for runs, or waits for a device or a timer. */
	HOLD_RIVAL, /* A group has the CPU that it needs. */
	HOLD_QUOTA, /* These three have no group. */
	HOLD_WAKING, /* A CPU is idle, and slow to take it up. */
	HOLD_UNSEEN,
};

struct holder {
	enum hold hold;
	uint32_t vertex; /* Or NO_INDEX. */
};

struct journey {
	const struct request *request;
	VECTOR(struct step) steps; /* Latest first. */
};

/* Replaces the steps. Up to the read, they are those of the thread that then read it. */
void journey_walk(struct journey *journey, struct walker *walker, const struct request *request);
void journey_release(struct journey *journey);

static inline bool journey_is_unread(const struct journey *journey, const struct step *step)
{
	return step->time.end_ns <= journey->request->read_ns;
}

struct holder holder_of(const struct step *step);

static inline uint64_t holder_key(struct holder holder)
{
	return map_pair(holder.hold, holder.vertex);
}

static inline bool holder_has_step(struct holder holder, const struct step *step)
{
	return holder_key(holder_of(step)) == holder_key(holder);
}

/* Adds the step's time to the stacks that its holder had meanwhile, as far as they are known. */
void holder_add_stacks(const struct graph *graph, const struct step *step, struct tally *stacks);
