/* Decides whether the trace allows an answer, and ranks the findings of its flows. */
#include "analyzer/findings/finding.h"
#include "analyzer/findings/services.h"
#include "analyzer/waits/places.h"

enum {
	LEAST_SCHEDULER_EVENTS = 8, /* Fewer make no story. */
	MOST_IDLERS = 8,
	MOST_LOCATED = 64, /* Each takes a search for lines of source. */
};

/* The kernel gives stolen time in steps of 10 ms. */
#define LEAST_STOLEN_NS (50 * MILLISECOND)

struct candidate {
	finding_vector findings;
	const struct flow *flow;
	double rank;
	bool is_ticker;
};

static bool has_lost_most(const struct host *host)
{
	return host->lost_ns > host->observed_ns || host->facts->lost > host->facts->events;
}

/* A bystander's losses are no reason to refuse an answer about the rest. */
static bool have_targets_lost_most(const struct timeline *timeline,
				   const struct selection *selection)
{
	bool has_loser = false;
	VECTOR_EACH(thread, &timeline->threads) {
		const struct host *host = timeline_host_of(timeline, thread);
		if (!(selection->roles[thread - timeline->threads.items] & ROLE_TARGET))
			continue;
		if (!has_lost_most(host))
			return false;
		has_loser = true;
	}
	return has_loser || has_lost_most(timeline->hosts.items);
}

static enum refusal refusal_of(const struct timeline *timeline, const struct selection *selection)
{
	const struct input_facts *facts = timeline->facts;
	if (timeline->trust.level == TRUST_UNUSABLE)
		return REFUSAL_UNUSABLE;
	if (have_targets_lost_most(timeline, selection))
		return REFUSAL_LOST;
	if ((double)timeline->observed_ns < timeline->policy->least_observed_ns ||
	    !facts->switches ||
	    (!input_can(facts, CAN_MARK_PAUSES) &&
	     facts->switches + facts->wakeups < LEAST_SCHEDULER_EVENTS))
		return REFUSAL_FEW_EVENTS;
	if (!facts->wakeups)
		return REFUSAL_NO_WAKEUPS;
	for (size_t i = 0; i < timeline->threads.count; i++)
		if (selection->roles[i] & ROLE_TARGET &&
		    thread_observed_ns(&timeline->threads.items[i]))
			return REFUSAL_NONE;
	return REFUSAL_NOT_SEEN;
}

double result_stolen_share(const struct timeline *timeline, const struct host *host)
{
	const struct interval window = { timeline->from_ns, timeline->to_ns };
	double stolen_ns = 0, busy_ns = 0;
	VECTOR_EACH(steal, &host->facts->metadata->steals) {
		double part =
			RATIO(interval_overlap(window, host_time_of_stamp(host, steal->from_ns),
					       host_time_of_stamp(host, steal->to_ns)),
			      steal->to_ns - steal->from_ns);
		stolen_ns += part * (double)steal->stolen_ns;
		busy_ns += part * (double)steal->busy_ns;
	}
	double share = RATIO(stolen_ns, stolen_ns + busy_ns);
	return stolen_ns >= LEAST_STOLEN_NS && share >= timeline->policy->stolen_share ? share : 0;
}

static int best_first(const void *left, const void *right)
{
	const struct candidate *a = left, *b = right;
	return COMPARE(b->flow->progress_points > 0, a->flow->progress_points > 0) ?: COMPARE(b->rank, a->rank) ?: COMPARE(a->flow->number, b->flow->number);
}

/* A ticker and its listeners may still be what matters, so they are only marked down. */
static void rank(const struct policy *policy, struct candidate *candidate)
{
	const struct finding *first = candidate->findings.items;
	const struct limit *top = first->limits.count ? first->limits.items : NULL;
	candidate->is_ticker = top && top->share >= policy->saturated_share &&
			       first->verdict != VERDICT_SERIALISED &&
			       ((top == first->pacing.sleep && first->pacing.is_unprompted) ||
				(top->wait && top->wait->kind == WAIT_POLL));
	candidate->rank =
		candidate->flow->activity * (candidate->is_ticker ? policy->core_share : 1);
}

static void admit(const struct flows *flows, const struct candidate *candidate,
		  struct result *result)
{
	SCOPED(vector_release) index_vector services = { 0 };
	flows_list_services(flows, candidate->flow, flows->graph->policy->negligible_share,
			    &services);
	VECTOR_EACH(service, &services)
		result->in_scope[*service] = true;
	VECTOR_EACH(finding, &candidate->findings)
		VECTOR_PUSH(&result->findings, *finding);
	result->flow_count++;
}

static struct error *examine_flows(const struct flows *flows, const struct result_options *options,
				   struct result *result)
{
	const struct policy *policy = flows->graph->policy;
	AUTO(walker_free) struct walker *walker = walker_new(flows);
	SCOPED(vector_release) VECTOR(struct candidate) candidates = { 0 };
	struct error *err = NULL;
	for (size_t i = 0; i < flows->all.count && !err; i++) {
		struct candidate candidate = { .flow = &flows->all.items[i] };
		err = findings_of_flow(flows, candidate.flow, walker, options, &candidate.findings);
		if (!err)
			rank(policy, &candidate);
		VECTOR_PUSH(&candidates, candidate);
	}
	VECTOR_SORT(&candidates, best_first);
	VECTOR_EACH(candidate, &candidates) {
		if (!candidate->is_ticker || candidate->flow->progress_points ||
		    candidate->rank >= policy->active_share * candidates.items[0].rank)
			admit(flows, candidate, result);
		else
			VECTOR_EACH(finding, &candidate->findings)
				finding_release(finding);
		free(candidate->findings.items);
	}
	return err;
}

static bool has_run(const struct graph *graph, const struct finding *finding)
{
	VECTOR_EACH(member, &finding->members)
		if (graph_vertex(graph, *member)->running_ns)
			return true;
	return false;
}

/* A runtime's threads tick whether or not the program does anything. */
static bool is_housekeeping(const struct finding *finding)
{
	const struct limit *top = finding->limits.items;
	return top->wait && top->item.resource >= RESOURCE_TIMER && !finding->tasks.is_limit &&
	       places_keep_house(top->where.frames);
}

static void drop_empty(const struct graph *graph, finding_vector *findings)
{
	size_t kept = 0;
	VECTOR_EACH(finding, findings) {
		if (finding->limits.count ? is_housekeeping(finding)
					  : kept || !has_run(graph, finding))
			finding_release(finding);
		else
			findings->items[kept++] = *finding;
	}
	findings->count = kept;
}

static void locate_idler(struct result *result, uint32_t group)
{
	const struct activity *longest = NULL;
	VECTOR_EACH(index, &result->graph->waits->of_group[group]) {
		const struct activity *wait = &result->graph->waits->activities.items[*index];
		if (wait->place.stack != NO_INDEX && (!longest || wait->wait_ns > longest->wait_ns))
			longest = wait;
	}
	if (longest)
		VECTOR_PUSH(&result->idlers,
			    (struct idler){ longest, location_of_wait(result->graph, longest) });
}

/* A thread that is within the program's own code may be stuck there, so those come first. */
static void choose_idlers(struct result *result)
{
	typeof(result->idlers) chosen = { 0 };
	for (int wants_own = 1; wants_own >= 0; wants_own--)
		VECTOR_EACH(idler, &result->idlers)
			if (chosen.count < MOST_IDLERS &&
			    (idler->where.own_frame != NULL) == wants_own)
				VECTOR_PUSH(&chosen, *idler);
	result->more_idlers = result->idlers.count - chosen.count;
	free(result->idlers.items);
	result->idlers = chosen;
}

static void set_idle_aside(struct result *result)
{
	const struct graph *graph = result->graph;
	AUTO(free) bool *has_finding = NEW_ARRAY(bool, graph->vertices.count);
	VECTOR_EACH(finding, &result->findings) {
		VECTOR_EACH(member, &finding->members)
			has_finding[*member] = true;
		VECTOR_EACH(limit, &finding->limits)
			has_finding[limit->item.vertex] = true;
	}
	for (uint32_t i = 0; i < graph->vertices.count; i++) {
		const struct vertex *group = graph_vertex(graph, i);
		if (!result->in_scope[i] || has_finding[i] || !is_program(group) ||
		    RATIO(group->running_ns, graph->timeline->observed_ns) >=
			    graph->policy->active_share)
			continue;
		VECTOR_PUSH(&result->idle, i);
		if (result->idle.count <= MOST_LOCATED)
			locate_idler(result, i);
		result->idle_threads += group->threads.count;
		result->idle_wait_ns += group->life_ns - group->running_ns - group->runnable_ns;
	}
	choose_idlers(result);
}

struct error *result_make(const struct graph *graph, const struct selection *selection,
			  const struct result_options *options, struct result **result_out)
{
	const struct timeline *timeline = graph->timeline;
	const struct interval window = { timeline->from_ns, timeline->to_ns };
	AUTO(flows_free) struct flows *flows = flows_find(graph, selection);
	AUTO(result_free) struct result *result = NEW(struct result);
	*result = (struct result){
		graph,
		refusal_of(timeline, selection),
		selection->is_everything,
		.in_scope = memcpy(NEW_ARRAY(bool, graph->vertices.count), flows->in_scope,
				   graph->vertices.count),
	};
	if (!result->refusal)
		TRY(examine_flows(flows, options, result));
	drop_empty(graph, &result->findings);
	if (!result->findings.count)
		VECTOR_PUSH(&result->findings,
			    finding_start(result->refusal ? VERDICT_UNDECIDED : VERDICT_UNSATURATED,
					  window));
	if (!result->refusal) {
		stopped_add_finding(flows, result);
		set_idle_aside(result);
	}
	result->services = services_find(result);
	progress_measure(graph, result->in_scope, window, &result->progress);
	graph_await_edges(graph);
	*result_out = TAKE(result);
	return NULL;
}

void result_free(struct result *result)
{
	if (!result)
		return;
	VECTOR_EACH(finding, &result->findings)
		finding_release(finding);
	services_free(result->services);
	free(result->findings.items);
	free(result->idle.items);
	free(result->idlers.items);
	free(result->progress.items);
	free(result->in_scope);
	free(result);
}
