/* Operations a second, from a program's progress points. */
#pragma once

#include "analyzer/graph/graph.h"

struct progress_rate {
	const char *name;
	uint64_t count;
	double per_second; /* 0 if too many marks were lost to tell. */
};

typedef VECTOR(struct progress_rate) rate_vector;

/* Appends a rate for each name that the chosen vertices used in the period, most frequent first. */
void progress_measure(const struct graph *graph, const bool *is_chosen, struct interval period,
		      rate_vector *rates);
