#include "analyzer/requests/holders.h"

enum {
	MOST_TIERS = 8
};

static void add_step(void *context, const struct step *step)
{
	struct journey *journey = context;
	if (interval_ns(step->time))
		VECTOR_PUSH(&journey->steps, *step);
}

/* A blocking caller's wait leads to its callee, but an event loop's might be for any of many. */
static const struct request *call_within(const struct timeline *timeline,
					 const struct request *request)
{
	const struct traffic *traffic = timeline->threads.items[request->sender].traffic;
	return traffic && traffic->interleavings ? timeline_call_within(timeline, request) : NULL;
}

/*
 * The time that a call to another host is surely on the wire, one way or the other. An event loop
 * does other work meanwhile, which a walk would take for this request's.
 */
static struct step flight_of(const struct graph *graph, const struct request *caller,
			     const struct request *call, bool is_answer)
{
	const struct thread *threads = graph->timeline->threads.items;
	uint32_t near = threads[caller->sender].host, far = threads[call->sender].host,
		 group = graph->vertex_of_thread[caller->sender];
	const struct wire *wire = timeline_wire_between(graph->timeline, near, far);
	int64_t at_ns = is_answer ? call->answered_ns : call->arrived_ns;
	if (!wire || group == NO_INDEX)
		return (struct step){ .time = { at_ns, at_ns } };
	int64_t time_ns = wire->least_ns[wire_side_of(wire, is_answer ? far : near)];
	return (struct step){
		is_answer ? (struct interval){ at_ns, LESSER(at_ns + time_ns, caller->answered_ns) }
			  : (struct interval){ GREATER(at_ns - time_ns, caller->read_ns), at_ns },
		group,
		graph->vertex_of_source[wire->source],
		RESOURCE_NETWORK,
		caller->sender,
		.origin = &graph->waits->activities.items[group * STATE_COUNT + STATE_UNKNOWN]
	};
}

static void walk_after_call(struct journey *journey, struct walker *walker,
			    const struct request *tier, const struct request *call)
{
	struct step flight = { 0 };
	if (call)
		flight = flight_of(walker_graph(walker), tier, call, true);
	walk_from(walker, NULL, tier->sender,
		  (struct interval){ call ? flight.time.end_ns : tier->read_ns, tier->answered_ns },
		  (struct visitor){ add_step, journey });
	add_step(journey, &flight);
}

static void walk_before_call(struct journey *journey, struct walker *walker,
			     const struct request *tier, const struct request *call)
{
	struct visitor visitor = { add_step, journey };
	if (call) {
		struct step flight = flight_of(walker_graph(walker), tier, call, false);
		add_step(journey, &flight);
		walk_from(walker, NULL, tier->reader,
			  (struct interval){ tier->read_ns, flight.time.start_ns }, visitor);
	}
	walk_from(walker, NULL, tier->reader, (struct interval){ tier->arrived_ns, tier->read_ns },
		  visitor);
}

void journey_walk(struct journey *journey, struct walker *walker, const struct request *request)
{
	journey->request = request;
	journey->steps.count = 0;
	const struct request *tiers[MOST_TIERS + 1] = { request };
	size_t depth = 0;
	while (depth + 1 < MOST_TIERS &&
	       (tiers[depth + 1] = call_within(walker_graph(walker)->timeline, tiers[depth])))
		depth++;
	for (size_t i = 0; i <= depth; i++)
		walk_after_call(journey, walker, tiers[i], tiers[i + 1]);
	for (size_t i = depth + 1; i--;)
		walk_before_call(journey, walker, tiers[i], tiers[i + 1]);
}

void journey_release(struct journey *journey)
{
	free(journey->steps.items);
	*journey = (struct journey){ .request = journey->request };
}

struct holder holder_of(const struct step *step)
{
	switch (step->resource) {
	case RESOURCE_RUNQUEUE:
		return (struct holder){ step->on == NO_INDEX ? HOLD_UNSEEN : HOLD_RIVAL, step->on };
	case RESOURCE_THROTTLED:
		return (struct holder){ HOLD_QUOTA, NO_INDEX };
	case RESOURCE_WAKEUP:
		return (struct holder){ HOLD_WAKING, NO_INDEX };
	case RESOURCE_UNKNOWN:
		return (struct holder){ HOLD_UNSEEN, NO_INDEX };
	default:
		/* A kernel thread works for whoever waits for it. */
		return (struct holder){ HOLD_WORK,
					step->within ? step->within->group : step->vertex };
	}
}

void holder_add_stacks(const struct graph *graph, const struct step *step, struct tally *stacks)
{
	if (step->within) {
		if (step->within->place.stack != NO_INDEX)
			tally_add(stacks, step->within->place.stack, interval_ns(step->time));
		return;
	}
	if (step->resource > RESOURCE_RUNQUEUE)
		return;
	const struct sample_index *index = graph->waits->index;
	struct range range =
		sample_index_running(index, step->thread, step->time.start_ns, step->time.end_ns);
	for (uint32_t i = range.first; i < range.end; i++)
		tally_add(stacks, index->running.items[i].stack,
			  interval_ns(step->time) / (range.end - range.first));
}
