#include "analyzer/diagnose/route.h"

#include "analyzer/diagnose/ledger.h"
#include "common/units.h"

static void add_to_columns(struct route *route, const struct graph *graph, struct stretch stretch)
{
	const struct timeline *timeline = graph->timeline;
	bool is_device = stretch.resource == RESOURCE_DISK || stretch.resource == RESOURCE_NETWORK;
	uint32_t vertex = is_device && stretch.on != NO_INDEX ? stretch.on : stretch.vertex;
	int64_t width_ns = chart_column_ns(timeline), end_ns = stretch.end_ns - timeline->from_ns;
	for (int64_t at_ns = GREATER(stretch.start_ns - timeline->from_ns, 0); at_ns < end_ns;) {
		int64_t column = at_ns / width_ns,
			reach_ns = LESSER((column + 1) * width_ns, end_ns);
		tally_add(&route->columns, map_pair(vertex, column), reach_ns - at_ns);
		at_ns = reach_ns;
	}
}

void route_add(struct route *route, const struct graph *graph, enum route_detail detail,
	       struct stretch stretch)
{
	add_to_columns(route, graph, stretch);
	if (detail != ROUTE_STRETCHES || stretch.start_ns == stretch.end_ns)
		return;
	struct stretch *later = route->stretches.count ? VECTOR_LAST(&route->stretches) : NULL;
	if (later && later->start_ns == stretch.end_ns && later->vertex == stretch.vertex &&
	    later->on == stretch.on && later->resource == stretch.resource)
		later->start_ns = stretch.start_ns;
	else
		VECTOR_PUSH(&route->stretches, stretch);
}

/* Shares known_ns out among the stacks; what is left of the strand's time has none. */
static void divide(struct route *route, struct strand whole, const struct tally *stacks,
		   int64_t known_ns)
{
	VECTOR_EACH(entry, &stacks->entries) {
		struct strand part = whole;
		part.stack = (uint32_t)entry->key;
		part.time_ns = (int64_t)((double)known_ns * RATIO(entry->sum, stacks->total));
		whole.time_ns -= part.time_ns;
		if (part.time_ns > 0)
			VECTOR_PUSH(&route->strands, part);
	}
	bool is_only_rounding = stacks->total && whole.time_ns <= (int64_t)stacks->entries.count;
	if (whole.time_ns > 0 && !is_only_rounding)
		VECTOR_PUSH(&route->strands, whole);
}

void route_add_strands(struct route *route, const struct ledger *ledger, uint32_t phase)
{
	VECTOR_EACH(account, &ledger->accounts) {
		const struct item *item = &account->item;
		struct strand whole = { item->vertex, item->on,         item->resource,
					NO_INDEX,     account->time_ns, phase };
		/* A call's own CPU time has been charged to its waits, and goes with their stacks.
		 */
		double placed = RATIO(account->place_ns.total, account->waited_ns);
		if (item->resource == RESOURCE_CPU)
			divide(route, whole, &account->ticks, account->time_ns);
		else
			divide(route, whole, &account->place_ns,
			       (int64_t)(placed * (double)account->time_ns));
	}
}

void route_release(struct route *route)
{
	tally_release(&route->columns);
	free(route->stretches.items);
	free(route->strands.items);
}
