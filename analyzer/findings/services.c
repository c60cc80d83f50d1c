#include "analyzer/findings/services.h"

#include "analyzer/findings/finding.h"

/* Each service may walk the whole trace a few times, so only the busiest are explained. */
enum {
	MOST_EXPLAINED = 32,
	LEAST_UNREAD = 3
};

static bool is_long(const struct service *service, const struct stall *stall)
{
	return stall->cause != NO_INDEX && (stall->held_up > 1 || !service->endpoint) &&
	       (service->tail.causes.items[stall->cause].matters ||
		(double)stall->held_ns >= service->tail.graph->policy->least_stall_ns);
}

/* Naming code is slow, so a cause that nothing will show is left empty. */
static void name_causes(struct service *service)
{
	const struct tail *tail = &service->tail;
	VECTOR_EACH(facts, &tail->causes) {
		bool is_shown = facts->matters;
		VECTOR_EACH(index, &facts->stalls)
			is_shown |= is_long(service, &tail->stalls.items[*index]);
		VECTOR_PUSH(&service->causes, is_shown ? slow_cause_make(tail, facts)
						       : (struct slow_cause){ .facts = facts });
	}
}

static int64_t stake_ns(const struct service *service)
{
	const struct tail *tail = &service->tail;
	return tail->reported ? tail->excess_ns + (int64_t)tail->slow.count * tail->p50_ns
			      : (int64_t)tail->count * tail->p50_ns;
}

static uint8_t target_role(const struct service *service)
{
	return graph_vertex(service->tail.graph, service->vertex)->roles & ROLE_TARGET;
}

/* A front server's requests contain those of its backend, and so take longer. */
static int most_telling_first(const void *left, const void *right)
{
	const struct service *a = left, *b = right;
	return COMPARE(b->tail.reported > 0, a->tail.reported > 0) ?: COMPARE(target_role(b), target_role(a)) ?: COMPARE(stake_ns(b), stake_ns(a)) ?: COMPARE(b->tail.count + b->endpoint->unmatched, a->tail.count + a->endpoint->unmatched) ?: COMPARE(a->endpoint, b->endpoint);
}

/* A server may answer from groups that the scope lacks, as those of short-lived handlers. */
static struct map processes_in_scope(const struct result *result)
{
	const struct timeline *timeline = result->graph->timeline;
	struct map processes = { 0 };
	VECTOR_EACH(thread, &timeline->threads) {
		uint32_t vertex = result->graph->vertex_of_thread[thread - timeline->threads.items];
		if (vertex != NO_INDEX && result->in_scope[vertex] &&
		    is_program(graph_vertex(result->graph, vertex)))
			map_set(&processes, thread->process, 0);
	}
	return processes;
}

static bool is_in_scope(const struct timeline *timeline, const struct map *processes,
			const struct endpoint *endpoint)
{
	VECTOR_EACH(request, &endpoint->requests)
		if (map_get(processes, timeline->threads.items[request->reader].process) !=
		    NO_INDEX)
			return true;
	return endpoint->unmatched &&
	       map_get(processes, timeline->threads.items[endpoint->reader].process) != NO_INDEX;
}

static int busiest_first(const void *left, const void *right)
{
	const struct endpoint *a = ((const struct service *)left)->endpoint,
			      *b = ((const struct service *)right)->endpoint;
	return COMPARE(b->requests.count, a->requests.count) ?: COMPARE(a, b);
}

static void measure(const struct graph *graph, struct walker *walker, struct service *service)
{
	const struct endpoint *endpoint = service->endpoint;
	const struct policy *policy = graph->policy;
	tail_of_requests(&service->tail, walker, graph, endpoint->requests.items,
			 endpoint->requests.count);
	service->is_explained = walker;
	service->hides_slow_ones = (double)endpoint->longest_unmatched_ns >=
				   GREATER(policy->least_stall_ns, (double)service->tail.slow_ns);
	service->has_hung = endpoint->unread >= LEAST_UNREAD &&
			    (double)(graph->timeline->to_ns - endpoint->unread_from_ns) >=
				    GREATER(policy->grave_stall_ns, (double)service->tail.max_ns);
	service->typical = limits_list(&service->tail.typical, LEAST_SAMPLES);
	name_causes(service);
}

static void add_services(const struct result *result, struct walker *walker,
			 struct services *services)
{
	const struct graph *graph = result->graph;
	SCOPED(map_release) struct map processes = processes_in_scope(result);
	VECTOR_EACH(endpoint, &graph->timeline->endpoints) {
		uint32_t vertex = graph->vertex_of_thread[endpoint->reader];
		if (vertex != NO_INDEX && is_in_scope(graph->timeline, &processes, endpoint))
			VECTOR_PUSH(&services->all,
				    (struct service){
					    endpoint, .vertex = vertex,
					    .name = timeline_name_on(
						    graph->timeline,
						    graph->timeline->threads.items[endpoint->reader]
							    .host,
						    endpoint->program) });
	}
	VECTOR_SORT(&services->all, busiest_first);
	VECTOR_EACH(service, &services->all)
		measure(graph, service - services->all.items < MOST_EXPLAINED ? walker : NULL,
			service);
	VECTOR_SORT(&services->all, most_telling_first);
}

static bool tells_all(const struct service *service)
{
	return service->tail.count > service->endpoint->unmatched && !service->hides_slow_ones &&
	       (double)service->tail.count >= service->tail.graph->policy->least_repeats;
}

/* Beside a server, the pauses of its clients are not what was asked about. */
static index_vector groups_without_requests(const struct result *result,
					    const struct services *services)
{
	const struct graph *graph = result->graph;
	SCOPED(map_release) struct map told = { 0 }; /* By program. */
	VECTOR_EACH(service, &services->all)
		map_claim(&told, (uintptr_t)service->endpoint->program, true)->value &=
			tells_all(service);
	index_vector groups = { 0 };
	for (uint32_t i = 0; i < graph->vertices.count; i++) {
		if (!result->in_scope[i] || !is_program(graph_vertex(graph, i)) ||
		    graph_vertex(graph, i)->roles & ROLE_AWAITED)
			continue;
		uint32_t is_told = map_get(&told, (uintptr_t)graph_program_of(graph, i));
		if (is_told == NO_INDEX ? !told.count || graph_vertex(graph, i)->roles & ROLE_TARGET
					: !is_told)
			VECTOR_PUSH(&groups, i);
	}
	return groups;
}

static void add_stalled(const struct result *result, struct walker *walker,
			struct services *services)
{
	const struct graph *graph = result->graph;
	SCOPED(vector_release) index_vector groups = groups_without_requests(result, services);
	services->turns = turns_find_stalled(graph, &groups);
	/* A server that has hung is in a turn that does not end. */
	VECTOR_EACH(service, &services->all) {
		const struct endpoint *endpoint = service->endpoint;
		if (service->has_hung && service->is_explained)
			VECTOR_PUSH(&services->turns,
				    (struct request){
					    endpoint->unread_from_ns, endpoint->unread_from_ns,
					    graph->timeline->to_ns, .reader = endpoint->reader,
					    .sender = endpoint->reader });
	}
	tail_of_turns(&services->stalled.tail, walker, graph, services->turns.items,
		      services->turns.count);
	name_causes(&services->stalled);
}

static int earliest_first(const void *left, const void *right)
{
	const struct stall *a = ((const struct listed_stall *)left)->stall,
			   *b = ((const struct listed_stall *)right)->stall;
	return COMPARE(a->time.start_ns, b->time.start_ns) ?: COMPARE(b->held_up, a->held_up) ?: COMPARE(holder_key(a->holder), holder_key(b->holder));
}

static void add_stalls_of(struct services *services, const struct service *service)
{
	VECTOR_EACH(stall, &service->tail.stalls)
		if (is_long(service, stall))
			VECTOR_PUSH(&services->stalls,
				    (struct listed_stall){ stall,
							   &service->causes.items[stall->cause] });
}

/* A backend's stall is also one of the server in front of it. */
static void list_stalls(struct services *services)
{
	VECTOR_EACH(service, &services->all)
		add_stalls_of(services, service);
	add_stalls_of(services, &services->stalled);
	VECTOR_SORT(&services->stalls, earliest_first);
	size_t kept = 0;
	VECTOR_EACH(listed, &services->stalls) {
		struct listed_stall *last = kept ? &services->stalls.items[kept - 1] : NULL;
		if (!last || holder_key(last->stall->holder) != holder_key(listed->stall->holder) ||
		    listed->stall->time.start_ns >= last->stall->time.end_ns)
			services->stalls.items[kept++] = *listed;
		else if (listed->stall->held_up > last->stall->held_up)
			*last = *listed;
	}
	services->stalls.count = kept;
}

/*
 * Where the first finding names a limit, the tail leads only if the server has room between the
 * stalls: far fewer requests are in it at a time than one stall holds up.
 */
static bool leads(const struct result *result, const struct service *news)
{
	const struct finding *first = result->findings.items;
	const struct policy *policy = result->graph->policy;
	const struct tail *tail = &news->tail;
	if (first->verdict == VERDICT_UNSATURATED || first->verdict == VERDICT_OUTSIDE)
		return true;
	if (first->verdict > VERDICT_SERIALISED || !news->endpoint ||
	    graph_cpus_are_full(result->graph, news->vertex))
		return false;
	const struct slow_cause *cause = news->causes.items;
	if (tail->p99_ns <= tail->slow_ns || cause->is_steady)
		return false;
	/* A client's sleep between its requests is no limit, however much of the path it has. */
	const struct limit *sleep = first->pacing.sleep;
	if (sleep && sleep == first->limits.items && !first->lead &&
	    !(graph_vertex(result->graph, sleep->item.vertex)->roles & ROLE_TARGET))
		return true;
	int64_t observed_ns = result->graph->timeline->observed_ns;
	double in_flight = RATIO((double)tail->count * (double)tail->p50_ns, observed_ns);
	return RATIO(tail->troubled_ns, observed_ns) < policy->dominant_share &&
	       (double)cause->each_ns >= policy->least_stall_ns &&
	       in_flight < policy->dominant_share * RATIO(cause->facts->requests, cause->times);
}

struct services *services_find(const struct result *result)
{
	struct services *services = NEW(struct services);
	services->stalled.vertex = NO_INDEX;
	if (result->refusal)
		return services;
	AUTO(walker_free) struct walker *walker = walker_for_requests(result->graph);
	add_services(result, walker, services);
	add_stalled(result, walker, services);
	list_stalls(services);
	if (services->all.count && services->all.items[0].tail.reported)
		services->news = services->all.items;
	else if (services->stalled.tail.reported)
		services->news = &services->stalled;
	services->leads = services->news && leads(result, services->news);
	return services;
}

static void service_release(struct service *service)
{
	VECTOR_EACH(cause, &service->causes)
		limits_release(&cause->limits);
	free(service->causes.items);
	limits_release(&service->typical);
	tail_release(&service->tail);
	free(service->name);
}

void services_free(struct services *services)
{
	if (!services)
		return;
	VECTOR_EACH(service, &services->all)
		service_release(service);
	service_release(&services->stalled);
	free(services->all.items);
	free(services->turns.items);
	free(services->stalls.items);
	free(services);
}
