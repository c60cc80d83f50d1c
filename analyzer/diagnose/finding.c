#include "analyzer/diagnose/finding.h"

#include "analyzer/diagnose/gain.h"
#include "analyzer/diagnose/items.h"
#include "analyzer/diagnose/notes.h"
#include "analyzer/diagnose/path.h"
#include "analyzer/diagnose/phases.h"
#include "analyzer/diagnose/waits.h"
#include "analyzer/diagnose/wording.h"
#include "common/side_task.h"

/* Counters are shown for groups with this much of the path. */
#define COUNTED_SHARE 0.1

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

static void add_progress(const struct ledger *ledger, struct finding *finding)
{
	const struct graph *graph = ledger->flows->graph;
	if (!ledger->flow->progress_points)
		return;
	AUTO(free) bool *is_member = NEW_ARRAY(bool, graph->vertices.count);
	VECTOR_EACH(member, &ledger->flow->members)
		is_member[*member] = true;
	SCOPED(vector_release) rate_vector rates = { 0 };
	progress_measure(graph, is_member, ledger->span, &rates);
	if (rates.count)
		finding->progress = rates.items[0];
}

struct trial {
	const struct ledger *ledger;
	const limit_vector *limits;
	struct judgement judgement;
};

static void *judge(void *argument)
{
	struct trial *trial = argument;
	trial->judgement = verdict_judge(trial->ledger, trial->limits);
	return NULL;
}

/* Judging and replaying each go through all that the flow did, so they go side by side. */
static void judge_and_predict(const struct ledger *ledger, const change_vector *changes,
			      struct finding *finding)
{
	struct trial trial = { .ledger = ledger, .limits = &finding->limits };
	struct side_task judging;
	side_task_start(&judging, judge, &trial);
	struct replay replay;
	gain_replay(ledger, changes, finding, &replay);
	side_task_finish(&judging);
	finding->verdict = trial.judgement.verdict;
	finding->looks_paced = trial.judgement.looks_paced;
	gain_predict(ledger, &trial.judgement, changes, &replay, finding);
	wording_describe(ledger->flows, &trial.judgement, finding);
}

static struct error *conclude(struct ledger *ledger, const struct diagnose_options *options,
			      struct finding *finding)
{
	const struct flows *flows = ledger->flows;
	finding->from_ns = ledger->span.from_ns;
	finding->to_ns = ledger->span.to_ns;
	VECTOR_EACH(member, &ledger->flow->members)
		VECTOR_PUSH(&finding->members, *member);
	items_list(ledger, &finding->limits);
	TRY(flow_knot_find(flows, ledger->flow, &options->thresholds, finding));
	waits_list(flows->graph, finding);
	add_counts(flows->graph, finding);
	add_progress(ledger, finding);
	if (ledger->detail) {
		finding->route = ledger->route;
		ledger->route = (struct route){ 0 };
		route_add_strands(&finding->route, ledger,
				  finding->phases > 1 ? finding->phase : 0);
	}

	judge_and_predict(ledger, &options->changes, finding);
	return NULL;
}

static void walk(struct ledger *ledger, enum route_detail detail, struct cursor *cursors)
{
	ledger->detail = detail;
	path_walk(ledger, cursors);
	items_settle(ledger);
}

static int64_t stake_of(const struct finding *finding)
{
	bool can_be_eased = finding->limits.count && finding->verdict != VERDICT_UNSATURATED;
	return can_be_eased ? finding->limits.items[0].time_ns : 0;
}

static int most_at_stake_first(const void *left, const void *right)
{
	const struct finding *a = left, *b = right;
	return COMPARE(stake_of(b), stake_of(a)) ?: COMPARE(a->phase, b->phase);
}

struct error *finding_examine_flow(const struct flows *flows, const struct flow *flow,
				   const struct diagnose_options *options, struct cursor *cursors,
				   finding_vector *findings)
{
	const struct timeline *timeline = flows->graph->timeline;
	SCOPED(ledger_release) struct ledger whole;
	ledger_init(&whole, flows, flow, (struct period){ timeline->from_ns, timeline->to_ns });
	walk(&whole, options->route, cursors);
	SCOPED(vector_release) period_vector phases = { 0 };
	if (!flows->is_idle)
		phases_find(&whole, &phases);
	if (!phases.count) {
		VECTOR_PUSH(findings, (struct finding){ .phase = 1, .phases = 1 });
		TRY(conclude(&whole, options, VECTOR_LAST(findings)));
		notes_add_outlook(flows->graph, VECTOR_LAST(findings));
		return NULL;
	}
	VECTOR_EACH(period, &phases) {
		SCOPED(ledger_release) struct ledger part;
		ledger_init(&part, flows, flow, *period);
		walk(&part, options->route, cursors);
		VECTOR_PUSH(findings, (struct finding){ .phase = period - phases.items + 1,
							.phases = phases.count });
		TRY(conclude(&part, options, VECTOR_LAST(findings)));
	}
	struct finding *first = findings->items + findings->count - phases.count;
	gain_join_phases(first, phases.count, period_ns(whole.span));
	for (size_t i = 0; i < phases.count; i++)
		notes_add_outlook(flows->graph, first + i);
	qsort(first, phases.count, sizeof(struct finding), most_at_stake_first);
	return NULL;
}
