/* Who waits for whom, from the callers down to the first limit; and how many requests come in. */
#include "analyzer/findings/finding.h"

enum {
	LONGEST_CHAIN = 6
};

static bool is_in_chain(const struct finding *finding, uint32_t vertex)
{
	VECTOR_EACH(link, &finding->chain)
		if (*link == vertex)
			return true;
	return false;
}

/* A server that waits for its next request is not held up by its caller. */
static uint32_t waiter_for(const struct census *census, const struct finding *finding,
			   uint32_t group)
{
	const struct graph *graph = census->flows->graph;
	SCOPED(vector_release) index_vector callees = { 0 };
	const struct load *load = census_load(census, group);
	if (load)
		room_list_callees(census, group, &callees);
	uint32_t best = NO_INDEX;
	double most = graph->policy->dependency_share;
	VECTOR_EACH(member, &census->flow->core) {
		double threads = 0;
		VECTOR_EACH(index, &graph->waits->of_group[*member]) {
			const struct activity *wait = &graph->waits->activities.items[*index];
			if (waker_group(wait) == group && wait->kind != WAIT_IDLE &&
			    (load && load->requests ? wait->trigger == TRIGGER_REPLY ||
							      census_use(census, wait) == USE_CALL
						    : wait->trigger != TRIGGER_REQUEST))
				threads += census_threads(census, wait);
		}
		VECTOR_EACH(callee, &callees)
			threads = *callee == *member ? 0 : threads;
		if (threads > most && !is_in_chain(finding, *member)) {
			best = *member;
			most = threads;
		}
	}
	return best;
}

static void add_requests(const struct graph *graph, uint32_t group, struct traffic *sum)
{
	VECTOR_EACH(thread, &graph_vertex(graph, group)->threads) {
		const struct traffic *own = graph->timeline->threads.items[*thread].traffic;
		if (!own || !own->requests)
			continue;
		sum->requests += own->requests;
		sum->active = (struct interval){ LESSER(sum->active.start_ns, own->active.start_ns),
						 GREATER(sum->active.end_ns, own->active.end_ns) };
	}
}

/* The time that a request spends at the outermost server includes that at all the others. */
static struct service_rate outermost_service(const struct census *census)
{
	const struct graph *graph = census->flows->graph;
	const struct load *outermost = NULL;
	VECTOR_EACH(load, &census->loads)
		if (load->requests &&
		    (!outermost ||
		     load->unread + load->serving > outermost->unread + outermost->serving))
			outermost = load;
	if (!outermost)
		return (struct service_rate){ .vertex = NO_INDEX };
	struct service_rate service = { outermost->vertex,
					.held = outermost->unread + outermost->serving -
						outermost->calling - load_taken(outermost) };
	SCOPED(vector_release) index_vector callees = { 0 };
	room_list_callees(census, service.vertex, &callees);
	/* Workers that replace each other are at work one after another. */
	struct traffic sum = { .active = { INT64_MAX, 0 } };
	VECTOR_EACH(load, &census->loads) {
		bool is_peer = graph_program_of(graph, load->vertex) ==
			       graph_program_of(graph, service.vertex);
		VECTOR_EACH(callee, &callees)
			is_peer &= *callee != load->vertex;
		if (is_peer)
			add_requests(graph, load->vertex, &sum);
	}
	int64_t seen_ns =
		timeline_observed_within(graph->timeline, sum.active.start_ns, sum.active.end_ns);
	service.per_second = RATIO(sum.requests, to_seconds(seen_ns));
	return service;
}

/* Where the limit lies in another program that the server calls, how often it does so. */
static double calls_a_request(const struct census *census, const struct finding *finding)
{
	const struct graph *graph = census->flows->graph;
	const struct service_rate *service = &finding->service;
	const struct load *callee = census_load(census, finding->limits.items[0].item.vertex);
	if (!callee || !service->per_second ||
	    !(graph_vertex(graph, service->vertex)->roles & ROLE_TARGET) ||
	    graph_program_of(graph, service->vertex) == graph_program_of(graph, callee->vertex))
		return 0;
	return callee->request_rate / service->per_second;
}

void chain_follow(const struct census *census, struct finding *finding)
{
	finding->service = outermost_service(census);
	if (!finding->limits.count || finding->verdict > VERDICT_OUTSIDE)
		return;
	finding->service.calls_each = calls_a_request(census, finding);
	const struct item *top = &finding->limits.items[0].item;
	index_vector *chain = &finding->chain;
	if (top->on != NO_INDEX && top->resource >= RESOURCE_DISK)
		VECTOR_PUSH(chain, top->on);
	for (uint32_t link = top->vertex; link != NO_INDEX && chain->count < LONGEST_CHAIN;
	     link = waiter_for(census, finding, link))
		VECTOR_PUSH(chain, link);
	for (size_t i = 0; i < chain->count / 2; i++) {
		uint32_t inner = chain->items[i];
		chain->items[i] = chain->items[chain->count - 1 - i];
		chain->items[chain->count - 1 - i] = inner;
	}
}
