/* The totals of performance counters, scaled for the time that they were not counting. */
#pragma once

#include "analyzer/formats/samples_file.h"
#include "analyzer/graph/graph.h"

struct counter_total {
	bool is_known; /* Otherwise it never ran, and value means nothing. */
	uint64_t value;
	int64_t enabled_ns, running_ns; /* Summed over threads. Both are 0 if it was never read. */
};

/* Over the vertex's threads and the timeline's window. */
void counters_sum(const struct graph *graph, uint32_t vertex,
		  struct counter_total totals[COUNTER_COUNT]);
/* Adds a part, from 0 to 1, of what happened between two readings of one counter. */
void counter_add_interval(struct counter_total *total, const struct recorded_reading *earlier,
			  const struct recorded_reading *later, double part);
/* "cycles", "instructions", "cache_misses" or "page_faults". */
const char *counter_name(enum counter counter);
