#include "analyzer/findings/slowest.h"

#include "analyzer/findings/finding.h"
#include "common/heap.h"

#define LEAST_LEG_SHARE 0.05

/* Keeps the slowest so far in a heap, whose top is the quickest of them. */
static void consider(struct slowest *slowest, heap *kept, struct example example, uint64_t most)
{
	int64_t time_ns = request_ns(example.journey.request);
	slowest->matching++;
	if (kept->count < most) {
		heap_push(kept, time_ns, slowest->examples.count);
		VECTOR_PUSH(&slowest->examples, example);
	} else if (kept->items && slowest->examples.items && time_ns > kept->items[0].key) {
		slowest->examples.items[kept->items[0].index] = example;
		heap_rekey_top(kept, time_ns);
	}
}

static int slowest_first(const void *left, const void *right)
{
	const struct request *a = ((const struct example *)left)->journey.request,
			     *b = ((const struct example *)right)->journey.request;
	return COMPARE(request_ns(b), request_ns(a)) ?: COMPARE(a->arrived_ns, b->arrived_ns);
}

static int earliest_first(const void *left, const void *right)
{
	const struct leg *a = left, *b = right;
	return COMPARE(b->is_unread, a->is_unread) ?: COMPARE(a->start_ns, b->start_ns) ?: COMPARE(b->limit.time_ns, a->limit.time_ns);
}

/* NULL if the cost has only parts of other steps. */
static const struct step *first_step_of(struct costs *costs, const struct cost *cost,
					const struct journey *journey, bool is_unread)
{
	for (size_t i = journey->steps.count; i--;) {
		const struct step *step = &journey->steps.items[i];
		struct item item = costs_item_of(costs, step);
		item.is_interrupts = cost->item.is_interrupts;
		if (journey_is_unread(journey, step) == is_unread &&
		    items_are_equal(&item, &cost->item))
			return step;
	}
	return NULL;
}

static void add_legs(const struct graph *graph, struct example *example, bool is_unread)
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
		const struct cost *cost = &costs.items.items[limit - limits.items];
		limit->share = RATIO(limit->time_ns, request_ns(request));
		if (limit->share < LEAST_LEG_SHARE)
			continue;
		struct waiting waiting = waiting_behind(graph, &cost->origins);
		/* On the wire, a caller waits for nobody else. */
		if (graph_wire_at(graph, limit->item.on) && waiting.wait &&
		    waiting.wait->group == limit->item.vertex)
			waiting = (struct waiting){ 0 };
		const struct step *first =
			first_step_of(&costs, cost, &example->journey, is_unread);
		VECTOR_PUSH(&example->legs,
			    (struct leg){ *limit, waiting, is_unread,
					  first ? first->time.start_ns : request->arrived_ns,
					  first ? graph->timeline->threads.items[first->thread].host
						: graph_vertex(graph, limit->item.vertex)->host });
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

struct slowest *slowest_list(const struct result *result, struct request_filter filter)
{
	struct slowest *slowest = NEW(struct slowest);
	SCOPED(vector_release) heap kept = { 0 };
	slowest->result = result;
	VECTOR_EACH(service, &result->services->all) {
		if (filter.port && service->endpoint->port != filter.port)
			continue;
		VECTOR_PUSH(&slowest->services, service);
		VECTOR_EACH(request, &service->endpoint->requests)
			if (!filter.slower_than_ns || request_ns(request) > filter.slower_than_ns)
				consider(slowest, &kept,
					 (struct example){ service, .journey.request = request },
					 filter.most);
	}
	VECTOR_SORT(&slowest->examples, slowest_first);
	AUTO(walker_free) struct walker *walker = walker_for_requests(result->graph);
	VECTOR_EACH(example, &slowest->examples) {
		journey_walk(&example->journey, walker, example->journey.request);
		example->stall = stall_of(&example->service->tail, example->journey.request);
		add_legs(result->graph, example, true);
		add_legs(result->graph, example, false);
		VECTOR_SORT(&example->legs, earliest_first);
		if (!filter.keeps_steps)
			journey_release(&example->journey);
	}
	return slowest;
}

void slowest_free(struct slowest *slowest)
{
	VECTOR_EACH(example, &slowest->examples) {
		VECTOR_EACH(leg, &example->legs)
			free(leg->limit.hot.items);
		free(example->legs.items);
		journey_release(&example->journey);
	}
	free(slowest->examples.items);
	free(slowest->services.items);
	free(slowest);
}
