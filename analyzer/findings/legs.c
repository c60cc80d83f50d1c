/* Sums the steps of one request up into legs. */
#include "analyzer/findings/finding.h"
#include "analyzer/findings/slowest.h"

enum {
	MOST_BURSTS = 100 /* Of one leg. */
};

static int earliest_first(const void *left, const void *right)
{
	const struct leg *a = left, *b = right;
	return COMPARE(b->is_unread, a->is_unread) ?: COMPARE(a->start_ns, b->start_ns) ?: COMPARE(b->limit.time_ns, a->limit.time_ns);
}

static void add_to_bursts(struct leg *leg, struct interval time, int64_t least_gap_ns)
{
	if (!leg->bursts.count ||
	    time.start_ns - VECTOR_LAST(&leg->bursts)->time.end_ns > least_gap_ns)
		VECTOR_PUSH(&leg->bursts, (struct burst){ .time = time });
	VECTOR_LAST(&leg->bursts)->time.end_ns = time.end_ns;
	VECTOR_LAST(&leg->bursts)->busy_ns += interval_ns(time);
}

/* A cost that has only parts of other steps gets none. */
static void gather_steps(struct costs *costs, const struct journey *journey, struct leg *leg)
{
	const struct step *longest = NULL;
	for (size_t i = journey->steps.count; i--;) {
		const struct step *step = &journey->steps.items[i];
		if (journey_is_unread(journey, step) != leg->is_unread)
			continue;
		struct item item = costs_item_of(costs, step);
		item.is_interrupts = leg->limit.item.is_interrupts;
		if (!items_are_equal(&item, &leg->limit.item))
			continue;
		if (!leg->bursts.count) {
			leg->start_ns = step->time.start_ns;
			leg->host = costs->graph->timeline->threads.items[step->thread].host;
			/* A step that waits for a CPU has the rival's thread. */
			leg->thread = step->resource == RESOURCE_RUNQUEUE ? NO_INDEX : step->thread;
		} else if (leg->thread != step->thread) {
			leg->thread = NO_INDEX;
		}
		add_to_bursts(leg, step->time, request_ns(journey->request) / MOST_BURSTS);
		if (!longest || interval_ns(step->time) > interval_ns(longest->time))
			longest = step;
	}
	const struct activity *behind = longest ? longest->behind : NULL;
	if (behind && leg->waiting.wait && behind->group != leg->waiting.wait->group)
		leg->between = (struct waiting){ behind, location_of_wait(costs->graph, behind) };
}

/* A run is shared between two legs: the thread's own work, and the interrupts. */
static void fit_bursts(struct leg *leg)
{
	int64_t busy_ns = 0;
	VECTOR_EACH(burst, &leg->bursts)
		busy_ns += burst->busy_ns;
	double own_share = LESSER(RATIO(leg->limit.time_ns, busy_ns), 1);
	VECTOR_EACH(burst, &leg->bursts)
		burst->busy_ns = (int64_t)(own_share * (double)burst->busy_ns);
}

static struct waiting waiting_of(const struct graph *graph, const struct cost *cost)
{
	struct waiting waiting = waiting_behind(graph, &cost->origins);
	/* On the wire, a caller waits for nobody else. */
	bool is_own_call = graph_wire_at(graph, cost->item.on) && waiting.wait &&
			   waiting.wait->group == cost->item.vertex;
	return is_own_call ? (struct waiting){ 0 } : waiting;
}

static void add_legs(const struct graph *graph, struct example *example, bool is_unread,
		     double least_share)
{
	const struct request *request = example->journey.request;
	SCOPED(costs_release)
	struct costs costs =
		costs_start(graph, (struct interval){ request->arrived_ns, request->answered_ns });
	VECTOR_EACH(step, &example->journey.steps)
		if (journey_is_unread(&example->journey, step) == is_unread)
			costs_add(&costs, step);
	costs_settle(&costs);
	SCOPED(limits_release) limit_vector limits = limits_list(&costs, 1);
	VECTOR_EACH(limit, &limits) {
		limit->share = RATIO(limit->time_ns, request_ns(request));
		if (limit->share < least_share)
			continue;
		struct leg leg = { *limit,
				   waiting_of(graph, &costs.items.items[limit - limits.items]),
				   .is_unread = is_unread,
				   .start_ns = request->arrived_ns,
				   .host = graph_vertex(graph, limit->item.vertex)->host,
				   .thread = NO_INDEX };
		gather_steps(&costs, &example->journey, &leg);
		fit_bursts(&leg);
		VECTOR_PUSH(&example->legs, leg);
		limit->hot.items = NULL;
	}
}

static const struct stall *stall_of(const struct tail *tail, const struct request *request)
{
	const struct slow_request *slow = tail->slow.items;
	size_t at = FIRST_WHERE(i, 0, tail->slow.count,
				slow[i].request->arrived_ns > request->arrived_ns ||
					(slow[i].request->arrived_ns == request->arrived_ns &&
					 slow[i].request >= request));
	return at < tail->slow.count && slow[at].request == request
		       ? &tail->stalls.items[slow[at].stall]
		       : NULL;
}

void example_explain(struct example *example, struct walker *walker, double least_share)
{
	journey_walk(&example->journey, walker, example->journey.request);
	example->stall = stall_of(&example->service->tail, example->journey.request);
	add_legs(walker_graph(walker), example, true, least_share);
	add_legs(walker_graph(walker), example, false, least_share);
	if (!example->legs.count)
		add_legs(walker_graph(walker), example, false, 0);
	VECTOR_SORT(&example->legs, earliest_first);
}

void example_release(struct example *example)
{
	VECTOR_EACH(leg, &example->legs) {
		free(leg->limit.hot.items);
		free(leg->bursts.items);
	}
	free(example->legs.items);
	journey_release(&example->journey);
}
