#include "analyzer/path/route.h"

/* The vertex whose time it is: the device's, if it waits for one. */
static uint32_t owner_of(const struct step *step)
{
	bool is_device = step->resource == RESOURCE_DISK || step->resource == RESOURCE_NETWORK;
	return is_device ? step->on : step->vertex;
}

static void add_to_columns(struct route *route, const struct timeline *timeline,
			   const struct step *step)
{
	int64_t width_ns = chart_column_ns(timeline),
		at_ns = step->time.start_ns - timeline->from_ns,
		end_ns = step->time.end_ns - timeline->from_ns;
	for (int64_t column = at_ns / width_ns; at_ns < end_ns; at_ns = ++column * width_ns)
		tally_add(&route->columns, map_pair(owner_of(step), column),
			  LESSER((column + 1) * width_ns, end_ns) - at_ns);
}

static void add_to_steps(struct route *route, const struct step *step)
{
	struct step *later = route->steps.count ? VECTOR_LAST(&route->steps) : NULL;
	if (later && later->time.start_ns == step->time.end_ns && later->vertex == step->vertex &&
	    later->on == step->on && later->resource == step->resource)
		later->time.start_ns = step->time.start_ns;
	else
		VECTOR_PUSH(&route->steps, *step);
}

static void end_stay(struct route *route)
{
	struct track *stays = &route->stays;
	struct segment *stay = &route->staying;
	if (!segment_ns(stay))
		return;
	if (stays->count && stays->end_ns != stay->start_ns)
		track_append(stays, &(struct segment){ stays->end_ns, stay->start_ns,
						       .state = STATE_UNKNOWN });
	track_append(stays, stay);
	stay->start_ns = stay->end_ns;
}

static void add_to_stays(struct route *route, const struct graph *graph, const struct step *step)
{
	const struct source *device = graph_vertex(graph, owner_of(step))->source;
	uint32_t actor = device ? actor_of_source(device - graph->timeline->sources.items)
				: actor_of_thread(step->thread);
	struct segment *stay = &route->staying;
	if (stay->other != actor || stay->end_ns != -step->time.end_ns) {
		end_stay(route);
		stay->start_ns = -step->time.end_ns;
		stay->other = actor;
	}
	stay->end_ns = -step->time.start_ns;
}

void route_add(struct route *route, const struct graph *graph, enum route_detail detail,
	       const struct step *step)
{
	if (!interval_ns(step->time))
		return;
	add_to_columns(route, graph->timeline, step);
	if (detail == ROUTE_STAYS)
		add_to_stays(route, graph, step);
	else if (detail == ROUTE_STEPS)
		add_to_steps(route, step);
}

bool route_next_stay(const struct route *route, struct cursor *cursor, struct stay *stay_out)
{
	const struct segment *stay = &cursor->segment;
	while (track_next(&route->stays, cursor)) {
		*stay_out = (struct stay){ { -stay->end_ns, -stay->start_ns }, stay->other };
		if (stay->state != STATE_UNKNOWN)
			return true;
	}
	return false;
}

/* A call's own CPU time has been given to its waits, and goes with their stacks. */
void route_finish(struct route *route, const struct costs *costs)
{
	end_stay(route);
	VECTOR_EACH(cost, &costs->items) {
		bool is_cpu = cost->item.resource == RESOURCE_CPU;
		const struct tally *parts = is_cpu ? &cost->cpu_samples : &cost->waits;
		struct strand strand = { cost->item.vertex, cost->item.on, cost->item.resource,
					 NO_INDEX, cost->time_ns };
		if (!parts->total)
			VECTOR_PUSH(&route->strands, strand);
		VECTOR_EACH(part, &parts->entries) {
			strand.stack = is_cpu ? part->key
					      : costs->graph->waits->activities.items[part->key]
							.place.stack;
			strand.time_ns =
				(int64_t)((double)cost->time_ns * RATIO(part->sum, parts->total));
			VECTOR_PUSH(&route->strands, strand);
		}
	}
}

void route_release(struct route *route)
{
	tally_release(&route->columns);
	track_release(&route->stays);
	free(route->steps.items);
	free(route->strands.items);
}
