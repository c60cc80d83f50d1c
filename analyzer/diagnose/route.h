/* The critical path in the detail that pictures need: when it was where, and in which code. */
#pragma once

#include "analyzer/diagnose/resource.h"
#include "analyzer/graph/graph.h"

enum {
	CHART_COLUMNS = 400
};

enum route_detail {
	ROUTE_NONE,
	ROUTE_SUMS,
	ROUTE_STRETCHES, /* As well. This takes memory in proportion to the events. */
};

struct stretch {
	int64_t start_ns, end_ns;
	uint32_t vertex, on;
	enum resource resource;
};

/* The time that one group spent on one thing with one stack. */
struct strand {
	uint32_t vertex, on;
	enum resource resource;
	uint32_t stack; /* Or NO_INDEX. */
	int64_t time_ns;
	uint32_t phase; /* 0 where there are no phases. */
};

typedef VECTOR(struct strand) strand_vector;

struct route {
	struct tally columns;             /* Nanoseconds, by the pair of vertex and column. */
	VECTOR(struct stretch) stretches; /* Latest first. */
	strand_vector strands;
};

static inline int64_t chart_column_ns(const struct timeline *timeline)
{
	return GREATER((timeline->to_ns - timeline->from_ns + CHART_COLUMNS - 1) / CHART_COLUMNS,
		       1);
}

struct ledger;

/* Takes the charges in the order of the walk. */
void route_add(struct route *route, const struct graph *graph, enum route_detail detail,
	       struct stretch stretch);
/* Takes a settled ledger, so that the strands add up to the shares of the report. */
void route_add_strands(struct route *route, const struct ledger *ledger, uint32_t phase);
void route_release(struct route *route);
