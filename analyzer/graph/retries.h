/* A timed wait that expires, does next to nothing and waits again is one wait. */
#pragma once

#include "analyzer/graph/graph.h"

/* One thread's latest series of timeouts. Zeroed, there is none. */
struct retries {
	uint32_t count;
	int64_t time_ns;
	uint32_t site;
};

/* Takes the thread's waits in order. Returns the timeouts that were really part of this one. */
int64_t retries_feed(struct retries *retries, const struct graph *graph, const struct segment *wait,
		     uint32_t site);
/* The timeouts so far that something other than the timer could have cut short. */
int64_t retries_pending(const struct retries *retries, const struct graph *graph);
/* Whether the site is a sleep that nothing but its timer ends. Accepts NO_INDEX. */
bool retries_is_plain_sleep(const struct graph *graph, uint32_t site);
