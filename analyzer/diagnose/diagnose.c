#include "analyzer/diagnose/diagnose.h"

#include "analyzer/diagnose/coverage.h"
#include "analyzer/diagnose/location.h"
#include "analyzer/diagnose/path.h"
#include "analyzer/diagnose/waits.h"
#include "analyzer/diagnose/wording.h"
#include "common/units.h"

/* A flow that looks paced may still be the one that matters, so it is only marked down. */
#define PACED_DISCOUNT 0.1
/* Well below the leading flow, it is taken for a housekeeper. */
#define HOUSEKEEPING_SHARE 0.05
/* A kernel thread or a device that a flow waits this much for is in its scope. */
#define SERVICE_SHARE 0.01
/* Counters are shown for groups with this much of the path. */
#define COUNTED_SHARE 0.1
enum {
	MOST_PROGRAMS_NAMED = 3,
	MOST_IDLERS = 8
};

struct candidate {
	struct finding finding;
	const struct flow *flow;
	double rank;
	bool looks_paced;
};

typedef VECTOR(struct candidate) candidate_vector;

static void candidates_release(candidate_vector *candidates)
{
	VECTOR_EACH(candidate, candidates)
		finding_release(&candidate->finding);
	free(candidates->items);
}

static void add_evidence(struct finding *finding, const struct evidence *evidence,
			 int64_t waited_ns)
{
	finding->waited_ns += waited_ns;
	finding->evidence.sampled_ns += evidence->sampled_ns;
	finding->evidence.inferred_ns += evidence->inferred_ns;
}

static void sum_evidence(struct finding *finding)
{
	VECTOR_EACH(wait, &finding->waits)
		add_evidence(finding, &wait->evidence,
			     wait->wait_ns - (wait->where.frames ? 0 : wait->edge->idle_ns));
	VECTOR_EACH(limit, &finding->limits)
		add_evidence(finding, &limit->evidence, limit->waited_ns);
}

static void add_counts(const struct graph *graph, struct finding *finding)
{
	SCOPED(map_release) struct map counted = { 0 };
	VECTOR_EACH(limit, &finding->limits) {
		if (limit->share < COUNTED_SHARE || map_get(&counted, limit->vertex) != NO_INDEX)
			continue;
		map_set(&counted, limit->vertex, 0);
		struct counter_total totals[COUNTER_COUNT];
		counters_sum(graph, limit->vertex, totals);
		for (enum counter counter = 0; counter < COUNTER_COUNT; counter++)
			if (totals[counter].enabled_ns)
				VECTOR_PUSH(
					&finding->counts,
					(struct count){ limit->vertex, counter, totals[counter] });
	}
}

static struct error *examine(const struct flows *flows, const struct knot_thresholds *thresholds,
			     struct cursor *cursors, struct candidate *candidate)
{
	const struct flow *flow = candidate->flow;
	struct finding *finding = &candidate->finding;
	VECTOR_EACH(member, &flow->members)
		VECTOR_PUSH(&finding->members, *member);
	SCOPED(ledger_release) struct ledger ledger;
	ledger_init(&ledger, flows, flow);
	path_walk(&ledger, cursors, &finding->from_ns, &finding->to_ns);
	ledger_close(&ledger, &finding->limits);
	TRY(flow_knot_find(flows, flow, thresholds, finding));
	waits_list(flows->graph, finding);
	sum_evidence(finding);
	add_counts(flows->graph, finding);

	struct judgement judgement = verdict_judge(flows, flow, &finding->limits);
	finding->verdict = judgement.verdict;
	wording_describe(flows, &judgement, finding);
	candidate->looks_paced = judgement.looks_paced;
	candidate->rank = flow->activity * (judgement.looks_paced ? PACED_DISCOUNT : 1);
	return NULL;
}

static int best_first(const void *left, const void *right)
{
	const struct candidate *a = left, *b = right;
	return COMPARE(b->rank, a->rank) ?: COMPARE(a->flow->number, b->flow->number);
}

static void admit(const struct flows *flows, struct candidate *candidate, struct result *result)
{
	SCOPED(vector_release) index_vector services = { 0 };
	flows_list_services(flows, candidate->flow, SERVICE_SHARE, &services);
	VECTOR_EACH(service, &services)
		result->in_scope[*service] = true;
	VECTOR_PUSH(&result->findings, candidate->finding);
	candidate->finding = (struct finding){ 0 };
}

static struct error *find_all(const struct flows *flows, const struct knot_thresholds *thresholds,
			      struct result *result)
{
	AUTO(free)
	struct cursor *cursors = NEW_ARRAY(struct cursor, flows->graph->timeline->threads.count);
	SCOPED(candidates_release) candidate_vector candidates = { 0 };
	VECTOR_EACH(flow, &flows->all) {
		VECTOR_PUSH(&candidates, (struct candidate){ .flow = flow });
		TRY(examine(flows, thresholds, cursors, VECTOR_LAST(&candidates)));
	}
	VECTOR_SORT(&candidates, best_first);
	VECTOR_EACH(candidate, &candidates)
		if (!candidate->looks_paced ||
		    candidate->rank >= HOUSEKEEPING_SHARE * candidates.items[0].rank)
			admit(flows, candidate, result);
	return NULL;
}

static void locate_idler(struct result *result, uint32_t vertex)
{
	const struct graph *graph = result->graph;
	const struct edge_part *longest = NULL;
	VECTOR_EACH(edge, &graph->edges)
		if (edge->from == vertex)
			VECTOR_EACH(index, &edge->parts)
				if (!longest ||
				    graph->parts.items[*index].wait_ns > longest->wait_ns)
					longest = &graph->parts.items[*index];
	if (longest)
		VECTOR_PUSH(
			&result->idlers,
			(struct idler){ vertex, longest->wait_ns,
					location_of(graph,
						    &graph->sightings->sites.items[longest->site],
						    tally_heaviest(&longest->stacks)->key) });
}

static void set_idle_aside(struct result *result)
{
	const struct graph *graph = result->graph;
	AUTO(free) bool *has_finding = NEW_ARRAY(bool, graph->vertices.count);
	VECTOR_EACH(finding, &result->findings) {
		VECTOR_EACH(member, &finding->members)
			has_finding[*member] = true;
		VECTOR_EACH(limit, &finding->limits)
			has_finding[limit->vertex] = true;
	}
	for (uint32_t i = 0; i < graph->vertices.count; i++) {
		const struct vertex *group = graph_vertex(graph, i);
		if (!result->in_scope[i] || has_finding[i] || !links_admit(group) ||
		    RATIO(group->running_ns, graph->timeline->observed_ns) >= HOUSEKEEPING_SHARE)
			continue;
		VECTOR_PUSH(&result->idle, i);
		if (result->idle.count <= MOST_IDLERS)
			locate_idler(result, i);
		result->idle_threads += group->threads.count;
		result->idle_wait_ns += group->life_ns - group->running_ns - group->runnable_ns;
	}
}

struct program {
	const char *name;
	uint64_t threads;
	int64_t running_ns;
};

static int busiest_first(const void *left, const void *right)
{
	const struct program *a = left, *b = right;
	return COMPARE(b->running_ns, a->running_ns) ?: strcmp(a->name, b->name);
}

static char *name_programs(const struct result *result)
{
	const struct timeline *timeline = result->graph->timeline;
	SCOPED(vector_release) VECTOR(struct program) programs = { 0 };
	SCOPED(map_release) struct map by_name = { 0 };
	for (uint32_t i = 0; i < timeline->threads.count; i++) {
		const struct thread *thread = &timeline->threads.items[i];
		uint32_t vertex = result->graph->vertex_of_thread[i];
		if (vertex == NO_INDEX || !result->in_scope[vertex] || thread->in_kernel)
			continue;
		const char *name = timeline_program_of(timeline, thread) ?: thread->name;
		struct program *program = MAP_ITEM(&by_name, &programs, (uintptr_t)name,
						   (struct program){ .name = name });
		program->threads++;
		program->running_ns += thread->state_ns[STATE_RUNNING];
	}
	VECTOR_SORT(&programs, busiest_first);
	char *text = text_copy(programs.count ? "" : "the target");
	for (size_t i = 0; i < LESSER(programs.count, MOST_PROGRAMS_NAMED); i++) {
		text_append(&text, "%s%s", i ? " + " : "", programs.items[i].name);
		if (programs.items[i].threads > 1)
			text_append(&text, " (%s threads)",
				    show_count(programs.items[i].threads).text);
	}
	if (programs.count > MOST_PROGRAMS_NAMED)
		text_append(&text, " + %zu more", programs.count - MOST_PROGRAMS_NAMED);
	return text;
}

struct error *diagnose(const struct graph *graph, const struct selection *selection,
		       const struct knot_thresholds *thresholds, struct result **result_out)
{
	const struct timeline *timeline = graph->timeline;
	AUTO(result_free) struct result *result = NEW(struct result);
	result->graph = graph;
	coverage_add_warnings(graph, &result->warnings);
	result->grave_warnings = result->warnings.count;
	AUTO(flows_free) struct flows *flows = flows_find(graph, selection);
	result->in_scope = TAKE(flows->in_scope);

	struct finding whole = { .from_ns = timeline->from_ns, .to_ns = timeline->to_ns };
	if (coverage_rules_out_answer(timeline, selection, &whole)) {
		VECTOR_PUSH(&result->findings, whole);
	} else if (!flows->all.count) {
		whole.verdict = VERDICT_UNSATURATED;
		whole.summary = text_copy(
			"Nothing is at work: every thread in the scope is idle or blocked.");
		whole.advice =
			text_copy("Record while it is under load. If it was, it may be stuck: a "
				  "trace cannot tell a deadlock from having nothing to do.");
		VECTOR_PUSH(&result->findings, whole);
		set_idle_aside(result);
	} else {
		TRY(find_all(flows, thresholds, result));
		set_idle_aside(result);
	}
	if (graph->sightings->samples->stacks)
		stacks_add_warnings(graph->sightings->samples->stacks, &result->warnings);
	result->subject =
		selection->is_everything ? text_copy("everything") : name_programs(result);
	*result_out = TAKE(result);
	return NULL;
}
