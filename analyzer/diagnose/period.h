/* A stretch of the window. */
#pragma once

#include "analyzer/graph/graph.h"

struct period {
	int64_t from_ns, to_ns;
};

static inline int64_t period_ns(struct period period)
{
	return period.to_ns - period.from_ns;
}

static inline int64_t period_overlap(struct period period, int64_t start_ns, int64_t end_ns)
{
	return GREATER(LESSER(end_ns, period.to_ns) - GREATER(start_ns, period.from_ns), 0);
}
