/* How long the requests of one service took: as a histogram, and over time. */
#pragma once

#include "analyzer/requests/tail.h"

enum {
	LATENCY_BARS = 40,
	MOST_LATENCY_COLUMNS = 120,
};

/* The requests that arrived within one equal part of the window. */
struct latency_column {
	uint64_t count;
	int64_t p50_ns, p99_ns, max_ns;
};

struct latency_plot {
	/* Each bar ends the same factor after it begins. The last ends at the slowest request. */
	int64_t least_ns, most_ns;
	uint64_t bars[LATENCY_BARS];
	int64_t column_ns, column_count;
	struct latency_column columns[MOST_LATENCY_COLUMNS];
};

void latency_plot_fill(struct latency_plot *plot, const struct tail *tail);
