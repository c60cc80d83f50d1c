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

void journey_walk(struct journey *journey, struct walker *walker, const struct request *request)
{
	struct visitor visitor = { add_step, journey };
	journey->request = request;
	journey->steps.count = 0;
	const struct request *tiers[MOST_TIERS + 1] = { request };
	size_t depth = 0;
	while (depth + 1 < MOST_TIERS &&
	       (tiers[depth + 1] = call_within(walker_graph(walker)->timeline, tiers[depth])))
		depth++;
	for (const struct request **tier = tiers; *tier; tier++)
		walk_from(walker, NULL, (*tier)->sender,
			  (struct interval){ tier[1] ? tier[1]->answered_ns : (*tier)->read_ns,
					     (*tier)->answered_ns },
			  visitor);
	for (size_t i = depth + 1; i--;) {
		const struct request *tier = tiers[i], *call = tiers[i + 1];
		if (call)
			walk_from(walker, NULL, tier->reader,
				  (struct interval){ tier->read_ns, call->arrived_ns }, visitor);
		walk_from(walker, NULL, tier->reader,
			  (struct interval){ tier->arrived_ns, tier->read_ns }, visitor);
	}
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
