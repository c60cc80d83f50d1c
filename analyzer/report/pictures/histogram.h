/* How long the waits of the drawn edges were. */
#pragma once

#include "analyzer/report/pictures/drawing.h"

/* Bucket n has the waits below 2 to the n microseconds that no earlier one has. */
enum {
	HISTOGRAM_BUCKETS = 40
};

struct histogram {
	uint64_t counts[HISTOGRAM_BUCKETS];
	int64_t longest_ns;
};

/* One for each of the drawing's edges, in its order. The caller frees them. */
struct histogram *histograms_make(const struct graph *graph, const struct drawing *drawing);
