#include "analyzer/diagnose/diagnose.h"

#include "analyzer/diagnose/coverage.h"
#include "analyzer/diagnose/gaps.h"
#include "analyzer/diagnose/location.h"
#include "analyzer/diagnose/stopped.h"
#include "common/units.h"

/* A flow that looks paced may still be the one that matters, so it is only marked down. */
#define PACED_DISCOUNT 0.1
/* Well below the leading flow, it is taken for a housekeeper. */
#define HOUSEKEEPING_SHARE 0.05
/* A kernel thread or a device that a flow waits this much for is in its scope. */
#define SERVICE_SHARE 0.01

enum {
	MOST_PROGRAMS_NAMED = 3,
	MOST_IDLERS = 8
};

struct candidate {
	finding_vector findings;
	const struct flow *flow;
	double rank;
	bool looks_paced;
};

typedef VECTOR(struct candidate) candidate_vector;

static void candidates_release(candidate_vector *candidates)
{
	VECTOR_EACH(candidate, candidates) {
		VECTOR_EACH(finding, &candidate->findings)
			finding_release(finding);
		free(candidate->findings.items);
	}
	free(candidates->items);
}

static int best_first(const void *left, const void *right)
{
	const struct candidate *a = left, *b = right;
	return COMPARE(b->flow->progress_points > 0, a->flow->progress_points > 0) ?: COMPARE(b->rank, a->rank) ?: COMPARE(a->flow->number, b->flow->number);
}

static void admit(const struct flows *flows, struct candidate *candidate, struct result *result)
{
	SCOPED(vector_release) index_vector services = { 0 };
	flows_list_services(flows, candidate->flow, SERVICE_SHARE, &services);
	VECTOR_EACH(service, &services)
		result->in_scope[*service] = true;
	VECTOR_EACH(finding, &candidate->findings)
		VECTOR_PUSH(&result->findings, *finding);
	candidate->findings.count = 0;
	result->flow_count++;
}

static struct error *find_all(const struct flows *flows, const struct diagnose_options *options,
			      struct result *result)
{
	AUTO(free)
	struct cursor *cursors = NEW_ARRAY(struct cursor, flows->graph->timeline->threads.count);
	SCOPED(candidates_release) candidate_vector candidates = { 0 };
	VECTOR_EACH(flow, &flows->all) {
		VECTOR_PUSH(&candidates, (struct candidate){ .flow = flow });
		struct candidate *candidate = VECTOR_LAST(&candidates);
		TRY(finding_examine_flow(flows, flow, options, cursors, &candidate->findings));
		candidate->looks_paced = candidate->findings.items[0].looks_paced;
		candidate->rank = flow->activity * (candidate->looks_paced ? PACED_DISCOUNT : 1);
	}
	VECTOR_SORT(&candidates, best_first);
	VECTOR_EACH(candidate, &candidates)
		if (!candidate->looks_paced || candidate->flow->progress_points ||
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

/* Even without wakers, a trace shows who was at work. */
static void note_busiest(const struct result *result, struct finding *finding)
{
	const struct graph *graph = result->graph;
	SCOPED(tally_release) struct tally running = { 0 };
	for (uint32_t i = 0; i < graph->vertices.count; i++)
		if (result->in_scope[i] && graph_vertex(graph, i)->running_ns)
			tally_add(&running, i, graph_vertex(graph, i)->running_ns);
	tally_sort(&running);
	char *note = NULL;
	for (size_t i = 0; i < LESSER(running.entries.count, MOST_PROGRAMS_NAMED); i++) {
		const struct vertex *group = graph_vertex(graph, running.entries.items[i].key);
		text_append(&note, "%s%s ran for %s and queued for a CPU for %s",
			    i ? "; " : "It does show that ", group->label,
			    show_duration(group->running_ns).text,
			    show_duration(group->runnable_ns).text);
	}
	if (!note)
		return;
	text_append(&note, ". 'whywait latency' lists the waits.");
	VECTOR_PUSH(&finding->notes, note);
}

struct error *diagnose(const struct graph *graph, const struct selection *selection,
		       const struct diagnose_options *options, struct result **result_out)
{
	const struct timeline *timeline = graph->timeline;
	TRY(changes_check(&options->changes, graph));
	AUTO(result_free) struct result *result = NEW(struct result);
	result->graph = graph;
	coverage_add_warnings(graph, &result->warnings);
	result->grave_warnings = result->warnings.count;
	AUTO(flows_free) struct flows *flows = flows_find(graph, selection);
	result->in_scope = memcpy(NEW_ARRAY(bool, graph->vertices.count), flows->in_scope,
				  graph->vertices.count);

	struct finding whole = { .from_ns = timeline->from_ns, .to_ns = timeline->to_ns };
	if (gaps_rule_out(timeline, &whole.summary, &whole.advice)) {
		whole.verdict = VERDICT_UNDECIDED;
		VECTOR_PUSH(&result->findings, whole);
	} else if (coverage_rules_out_answer(timeline, selection, &whole)) {
		if (!timeline->facts->wakeups)
			note_busiest(result, &whole);
		VECTOR_PUSH(&result->findings, whole);
	} else if (!flows->all.count) {
		whole.verdict = VERDICT_UNSATURATED;
		whole.summary = text_copy(
			"Nothing is at work: every thread in the scope is idle or blocked.");
		whole.advice =
			text_copy("Record while it is under load. If it was, it may be stuck: a "
				  "trace cannot tell a deadlock from having nothing to do.");
		VECTOR_PUSH(&result->findings, whole);
		stopped_add_finding(flows, result);
		set_idle_aside(result);
	} else {
		TRY(find_all(flows, options, result));
		stopped_add_finding(flows, result);
		set_idle_aside(result);
	}
	if (graph->sightings->samples->stacks)
		stacks_add_warnings(graph->sightings->samples->stacks, &result->warnings);
	progress_measure(graph, result->in_scope,
			 (struct period){ timeline->from_ns, timeline->to_ns }, &result->progress);
	result->subject =
		selection->is_everything ? text_copy("everything") : name_programs(result);
	*result_out = TAKE(result);
	return NULL;
}
