#include "analyzer/diagnose/gain.h"

#include "analyzer/diagnose/charge.h"
#include "analyzer/diagnose/items.h"
#include "analyzer/diagnose/replay.h"
#include "common/units.h"

/* The last scenario is the user's. */
enum {
	ASKED = MOST_SCENARIOS - 1,
	LEAST_MEETINGS = 3
};
#define HALF 0.5
#define MOST_SAVING 0.999
/* Something else is in the way once it takes this much of the saving. */
#define WALL_LOSS 0.2
#define MOST_LOST_SHARE 0.1
#define BUSY_PARTNER_SHARE 0.8

struct question {
	const struct ledger *ledger;
	const struct graph *graph;
	const change_vector *changes;
	size_t limits;
};

/* The item that an activity would go to, had the path passed through it. */
static struct item item_off_path(const struct graph *graph, const struct activity *activity)
{
	if (activity->state != STATE_BLOCKED)
		return item_of(activity->vertex,
			       activity->state == STATE_RUNNING ? RESOURCE_CPU : RESOURCE_UNKNOWN,
			       NO_INDEX);
	return charge_item_of(graph, activity);
}

static bool is_same_item(const struct item *a, const struct item *b)
{
	return a->vertex == b->vertex && a->resource == b->resource && a->on == b->on &&
	       a->site == b->site && a->call == b->call && a->scope == b->scope &&
	       a->is_interrupts == b->is_interrupts;
}

static void find_cuts(const struct activity *activity, float *cuts, void *context)
{
	const struct question *question = context;
	const struct ledger *ledger = question->ledger;
	uint64_t key = activity->kind;
	int64_t on_path_ns = tally_sum(&ledger->activities, key);
	struct item own = item_off_path(question->graph, activity);
	for (size_t i = 0; i < question->limits; i++) {
		const struct account *account = &ledger->accounts.items[i];
		cuts[i] = (float)(HALF * (on_path_ns ? RATIO(tally_sum(&account->activities, key),
							     on_path_ns)
						     : is_same_item(&own, &account->item)));
	}
	if (!question->changes->count)
		return;
	double asked = on_path_ns ? 0 : changes_cut(question->changes, question->graph, &own);
	VECTOR_EACH(account, &ledger->accounts)
		asked += RATIO(tally_sum(&account->activities, key), on_path_ns) *
			 changes_cut(question->changes, question->graph, &account->item);
	cuts[ASKED] = (float)asked;
}

/* The share of its time that the flow could save before it ran out of CPUs. */
static double saving_that_cores_allow(const struct timeline *timeline, const struct replay *replay,
				      const struct outcome *outcome)
{
	double own = RATIO(replay->running_ns, period_ns(replay->judged));
	double spinning = RATIO(replay->spinning_ns, period_ns(replay->judged));
	double others =
		GREATER(RATIO(timeline->cpu_busy_ns, timeline->observed_ns) - own - spinning, 0);
	double available = GREATER(timeline->facts->cpus - others, own);
	double needed =
		RATIO(replay->running_ns - outcome->cut_running_ns, period_ns(replay->judged));
	return 1 - RATIO(needed, available);
}

static enum resource main_resource_of(const struct graph *graph, uint32_t vertex)
{
	const struct vertex *group = graph_vertex(graph, vertex);
	enum resource resource = RESOURCE_CPU;
	int64_t most_ns = group->running_ns;
	for (enum kind kind = KIND_DISK; kind <= KIND_TIMER; kind++) {
		int64_t time_ns = 0;
		VECTOR_EACH(thread, &group->threads)
			time_ns += graph->timeline->threads.items[*thread].wait_ns[kind];
		resource = time_ns > most_ns ? charge_resource_of(kind) : resource;
		most_ns = GREATER(most_ns, time_ns);
	}
	return resource;
}

/* path_saving is the share of the path that is cut, which no replay can beat. */
static struct prediction predict(const struct question *question, const struct replay *replay,
				 size_t scenario, double path_saving)
{
	const struct outcome *outcome = &replay->outcomes[scenario];
	double replayed = RATIO(outcome->saved_ns, period_ns(replay->judged));
	double cores = saving_that_cores_allow(question->graph->timeline, replay, outcome);
	double saving =
		GREATER(LESSER(LESSER(replayed, cores), LESSER(path_saving, MOST_SAVING)), 0);
	struct prediction prediction = NO_PREDICTION;
	prediction.gain = prediction.phase_gain = 1 / (1 - saving);
	prediction.is_cut_short = saving < (1 - WALL_LOSS) * path_saving;
	if (prediction.is_cut_short && replayed < cores && outcome->laggard != NO_INDEX) {
		prediction.wall = outcome->laggard;
		prediction.wall_resource = main_resource_of(question->graph, outcome->laggard);
	}
	return prediction;
}

/* With nothing else in the way, the wall is whatever is then longest on the same path. */
static void name_longest_left(const limit_vector *limits, struct limit *halved)
{
	const struct limit *rival = halved == limits->items ? halved + 1 : limits->items;
	if (rival == limits->items + limits->count || rival->share < HALF * halved->share)
		rival = halved;
	halved->prediction.wall = rival->vertex;
	halved->prediction.wall_resource = rival->resource;
}

/* Two stages that keep step hardly ever wait for each other, so they look like two flows. */
static bool has_busy_partner(const struct flows *flows, const struct flow *flow)
{
	const struct graph *graph = flows->graph;
	VECTOR_EACH(edge, &graph->edges) {
		bool is_from_us = flows->flow_of[edge->from] == flow->number;
		if (is_from_us == (flows->flow_of[edge->to] == flow->number) ||
		    edge->count < LEAST_MEETINGS)
			continue;
		const struct vertex *other =
			graph_vertex(graph, is_from_us ? edge->to : edge->from);
		if (links_admit(other) &&
		    RATIO(other->running_ns, graph->timeline->observed_ns) >= BUSY_PARTNER_SHARE &&
		    RATIO(other->running_ns, other->life_ns) >= BUSY_PARTNER_SHARE)
			return true;
	}
	return false;
}

static const char *reason_against_any(const struct ledger *ledger, enum verdict verdict)
{
	const struct timeline *timeline = ledger->flows->graph->timeline;
	if (verdict == VERDICT_UNSATURATED)
		return "the load sets the pace, so nothing would go faster";
	if (verdict == VERDICT_UNDECIDED)
		return "the trace does not show what ends the waits";
	if (verdict == VERDICT_OUTSIDE)
		return "it depends on the other side, which is not in the trace";
	if (RATIO(timeline->lost_ns, timeline->observed_ns) > MOST_LOST_SHARE)
		return "too many events were lost";
	if (has_busy_partner(ledger->flows, ledger->flow))
		return "it meets another busy thread now and then, which may be a wall right "
		       "behind it";
	return NULL;
}

static const char *reason_against(const struct judgement *judgement, const struct limit *limit)
{
	if (limit->resource == RESOURCE_UNKNOWN)
		return "the trace does not show what ends these waits";
	if (limit->resource == RESOURCE_TIMER && limit->vertex == judgement->poller)
		return "this looks like polling, and shorter sleeps would only poll more often";
	return NULL;
}

static void set_rate(const struct replay *replay, size_t index, struct limit *limit)
{
	if (limit->resource < RESOURCE_WAKEUP || !limit->count)
		return;
	/* The path passes through only some of a group's operations. */
	double everywhere =
		RATIO(replay->outcomes[index].cut_ns, HALF * (double)period_ns(replay->judged));
	limit->rate = GREATER(
		limit->rate,
		everywhere / to_seconds(GREATER(limit->time_ns / (int64_t)limit->count, 1)));
}

static struct question question_of(const struct ledger *ledger, const change_vector *changes,
				   const struct finding *finding)
{
	return (struct question){ ledger, ledger->flows->graph, changes,
				  LESSER(finding->limits.count, ASKED) };
}

void gain_replay(const struct ledger *ledger, const change_vector *changes,
		 const struct finding *finding, struct replay *replay_out)
{
	struct question question = question_of(ledger, changes, finding);
	replay_run(ledger, find_cuts, &question, replay_out);
}

void gain_predict(const struct ledger *ledger, const struct judgement *judgement,
		  const change_vector *changes, const struct replay *replay,
		  struct finding *finding)
{
	const struct graph *graph = ledger->flows->graph;
	struct question question = question_of(ledger, changes, finding);
	const char *against_any = reason_against_any(ledger, judgement->verdict);
	VECTOR_EACH(limit, &finding->limits) {
		size_t index = limit - finding->limits.items;
		limit->rate = limit->resource < RESOURCE_WAKEUP
				      ? 0
				      : RATIO(limit->count, to_seconds(period_ns(ledger->span)));
		limit->prediction.withheld = against_any ?: reason_against(judgement, limit);
		if (index >= question.limits) {
			limit->prediction.withheld =
				"only the leading items are replayed; ask with --what-if";
			continue;
		}
		set_rate(replay, index, limit);
		if (limit->prediction.withheld)
			continue;
		limit->prediction = predict(&question, replay, index, HALF * limit->share);
		if (!limit->prediction.is_cut_short)
			name_longest_left(&finding->limits, limit);
	}
	finding->is_asked = changes->count > 0;
	finding->asked.withheld = against_any;
	double cut_ns = 0;
	VECTOR_EACH(account, &ledger->accounts)
		cut_ns += (double)account->time_ns * changes_cut(changes, graph, &account->item);
	if (finding->is_asked && !against_any)
		finding->asked =
			predict(&question, replay, ASKED, RATIO(cut_ns, items_total_ns(ledger)));
}

static bool is_same_limit(const struct limit *a, const struct limit *b)
{
	return a->vertex == b->vertex && a->resource == b->resource && a->on == b->on &&
	       a->is_interrupts == b->is_interrupts && a->scope == b->scope &&
	       (a->resource != RESOURCE_TIMER || a->where.site == b->where.site) &&
	       (a->resource < RESOURCE_DISK || a->where.call == b->where.call);
}

static double run_saving(const struct finding *phase, const struct prediction *prediction,
			 int64_t run_ns)
{
	return prediction->withheld ? 0
				    : RATIO(phase->to_ns - phase->from_ns, run_ns) *
					      (1 - 1 / prediction->phase_gain);
}

void gain_join_phases(struct finding *phases, size_t count, int64_t run_ns)
{
	double asked = 0;
	for (const struct finding *phase = phases; phase < phases + count; phase++)
		asked += phase->is_asked ? run_saving(phase, &phase->asked, run_ns) : 0;
	for (struct finding *phase = phases; phase < phases + count; phase++) {
		phase->asked.gain = 1 / (1 - LESSER(asked, MOST_SAVING));
		VECTOR_EACH(limit, &phase->limits) {
			double saving = 0;
			for (const struct finding *other = phases; other < phases + count; other++)
				VECTOR_EACH(twin, &other->limits)
					if (other == phase ? twin == limit
							   : is_same_limit(twin, limit))
						saving += run_saving(other, &twin->prediction,
								     run_ns);
			limit->prediction.gain = 1 / (1 - LESSER(saving, MOST_SAVING));
		}
	}
}
