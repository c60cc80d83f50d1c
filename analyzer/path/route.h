/* The critical path in the detail that pictures need: when it was where, and in which code. */
#pragma once

#include "analyzer/path/costs.h"

enum {
	CHART_COLUMNS = 1000
};

enum route_detail {
	ROUTE_NONE,
	ROUTE_SUMS,
	/* Each of these has the sums as well, and takes memory in proportion to the events. */
	ROUTE_STAYS,
	ROUTE_STEPS,
};

/* The time that one group spent on one thing with one stack. */
struct strand {
	uint32_t vertex, on;
	enum resource resource;
	uint32_t stack; /* Or NO_INDEX. */
	int64_t time_ns;
};

struct route {
	struct tally columns;      /* Nanoseconds, by the pair of vertex and column. */
	VECTOR(struct step) steps; /* Latest first. */
	VECTOR(struct strand) strands;
	struct track stays;     /* With time negated, since a walk goes backwards. */
	struct segment staying; /* The one that is yet to be added. */
};

/* A stretch in which the path is with one thread or device. */
struct stay {
	struct interval time;
	uint32_t actor;
};

static inline int64_t chart_column_ns(const struct timeline *timeline)
{
	return GREATER((timeline->to_ns - timeline->from_ns + CHART_COLUMNS - 1) / CHART_COLUMNS,
		       1);
}

void route_add(struct route *route, const struct graph *graph, enum route_detail detail,
	       const struct step *step);
/* Latest first. The cursor starts zeroed. */
bool route_next_stay(const struct route *route, struct cursor *cursor, struct stay *stay_out);
/* Takes settled costs, so that the strands add up to the shares of the report. */
void route_finish(struct route *route, const struct costs *costs);
void route_release(struct route *route);
