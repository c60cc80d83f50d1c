#include "analyzer/predict/gain.h"

#include "analyzer/graph/idle.h"

#define ASKED MOST_HALVED
#define HALF 0.5
#define MOST_SAVING 0.999

struct question {
	struct costs *costs;
	const change_vector *changes;
};

double gain_of_saving(double saving)
{
	return 1 / (1 - GREATER(LESSER(saving, MOST_SAVING), 0));
}

/* An item is cut wherever it occurs. On the path, an activity may have gone to several. */
static void find_cuts(const struct activity *activity, float *cuts, void *context)
{
	const struct question *question = context;
	struct costs *costs = question->costs;
	int64_t on_path_ns = tally_sum(&costs->origins, activity->first_alike);
	struct step step = walk_step_of(costs->graph, activity, activity->logged_waker);
	struct item own = on_path_ns ? (struct item){ 0 } : costs_item_of(costs, &step);
	double asked = on_path_ns ? 0 : changes_cut(question->changes, costs->graph, &own);
	for (size_t i = 0; i < costs->items.count && (i < ASKED || question->changes->count); i++) {
		const struct cost *cost = &costs->items.items[i];
		double part = RATIO(tally_sum(&cost->origins, activity->first_alike), on_path_ns);
		asked += part * changes_cut(question->changes, costs->graph, &cost->item);
		if (i < ASKED)
			cuts[i] = (float)(HALF *
					  (on_path_ns ? part : items_are_equal(&own, &cost->item)));
	}
	cuts[ASKED] = (float)asked;
}

static void find_flight_cuts(const struct activity *wait, float *cuts, void *context)
{
	const struct question *question = context;
	struct costs *costs = question->costs;
	struct step step = walk_flight_of(costs->graph, wait);
	struct item own = costs_item_of(costs, &step);
	for (size_t i = 0; i < LESSER(costs->items.count, ASKED); i++)
		cuts[i] = (float)(HALF * items_are_equal(&own, &costs->items.items[i].item));
	cuts[ASKED] = (float)changes_cut(question->changes, costs->graph, &own);
}

/* Nothing can be saved in a pause or a loss, so those do not count. */
static int64_t seen_within(const struct timeline *timeline, const struct replay *replay)
{
	return timeline_observed_within(timeline, replay->judged.start_ns, replay->judged.end_ns);
}

/* The share of its time that the flow could save before any host ran out of CPUs. */
static double saving_that_cpus_allow(const struct timeline *timeline, const struct replay *replay,
				     size_t scenario)
{
	int64_t judged_ns = seen_within(timeline, replay);
	double saving = 1;
	VECTOR_EACH(tier, &timeline->tiers) {
		const struct cpu_use *use = &replay->of_tier[tier - timeline->tiers.items];
		double own = RATIO(use->running_ns, judged_ns);
		double others = tier->busy_cpus - own - RATIO(use->spinning_ns, judged_ns);
		double available = GREATER(tier->cpus - GREATER(others, 0), own);
		double left = RATIO(use->running_ns - use->cut_ns[scenario], judged_ns);
		saving = LESSER(saving, 1 - RATIO(left, available));
	}
	return saving;
}

static enum resource main_resource_of(const struct graph *graph, uint32_t group)
{
	int64_t times_ns[RESOURCE_UNKNOWN + 1] = { graph_vertex(graph, group)->running_ns };
	VECTOR_EACH(index, &graph->waits->of_group[group]) {
		const struct activity *wait = &graph->waits->activities.items[*index];
		times_ns[walk_step_of(graph, wait, wait->waker).resource] += wait->wait_ns;
		times_ns[RESOURCE_NETWORK] += wait->trigger == TRIGGER_REPLY ? wait->flight_ns : 0;
	}
	enum resource most = RESOURCE_CPU;
	for (enum resource resource = RESOURCE_DISK; resource < RESOURCE_UNKNOWN; resource++)
		most = times_ns[resource] > times_ns[most] ? resource : most;
	return most;
}

/*
 * path_saving is the share of the path that is cut, which no replay can beat. Full CPUs are no wall
 * where the change is that a rival gives way.
 */
static struct prediction predict(const struct graph *graph, const struct replay *replay,
				 size_t scenario, double path_saving, bool rival_yields)
{
	const struct outcome *outcome = &replay->outcomes[scenario];
	double replayed = RATIO(outcome->saved_ns, seen_within(graph->timeline, replay));
	double by_cpus =
		rival_yields ? 1 : saving_that_cpus_allow(graph->timeline, replay, scenario);
	double saving = LESSER(LESSER(replayed, by_cpus), path_saving);
	struct prediction prediction = {
		.gain = gain_of_saving(saving),
		.phase_gain = gain_of_saving(saving),
		.is_cut_short = GREATER(saving, 0) < (1 - graph->policy->wall_loss) * path_saving,
		.wall = NO_INDEX
	};
	if (prediction.is_cut_short && replayed < by_cpus && outcome->slowest != NO_INDEX) {
		prediction.wall = outcome->slowest;
		prediction.wall_resource = main_resource_of(graph, outcome->slowest);
	}
	return prediction;
}

static bool awaits_rival(const struct item *item)
{
	return item->resource == RESOURCE_RUNQUEUE && item->on != NO_INDEX;
}

/* With nothing else in the way, the wall is whatever is then longest on the same path. */
static void name_longest_left(const struct costs *costs, size_t halved,
			      struct prediction *prediction)
{
	const struct cost *items = costs->items.items;
	size_t rival = halved ? 0 : 1;
	if (rival == costs->items.count || 2 * items[rival].time_ns < items[halved].time_ns)
		rival = halved;
	prediction->wall = items[rival].item.vertex;
	prediction->wall_resource = items[rival].item.resource;
}

/* Two stages that keep step hardly ever wait for each other, so they look like two flows. */
static bool has_busy_partner(const struct flows *flows, const struct flow *flow)
{
	const struct graph *graph = flows->graph;
	graph_await_edges(graph);
	VECTOR_EACH(edge, &graph->edges) {
		bool is_from_us = flows->flow_of[edge->from] == flow->number;
		if (is_from_us == (flows->flow_of[edge->to] == flow->number) ||
		    edge->count < IDLE_LEAST_SHORT_LIVES)
			continue;
		const struct vertex *other =
			graph_vertex(graph, is_from_us ? edge->to : edge->from);
		if (is_program(other) &&
		    RATIO(other->running_ns,
			  GREATER(other->life_ns, graph->timeline->observed_ns)) >=
			    graph->policy->saturated_share)
			return true;
	}
	return false;
}

static enum withheld reason_against(const struct path *path)
{
	VECTOR_EACH(member, &path->flow->members) {
		const struct host *host = graph_host_of(path->graph, *member);
		if (RATIO(host->lost_ns, host->observed_ns) > path->graph->policy->lost_share)
			return WITHHELD_LOST;
	}
	return has_busy_partner(path->flows, path->flow) ? WITHHELD_BUSY_PARTNER : WITHHELD_NOT;
}

void gains_predict(struct path *path, const change_vector *changes, struct gains *gains_out)
{
	struct costs *costs = &path->costs;
	struct replay replay;
	struct question question = { costs, changes };
	replay_run(path, (struct cutter){ find_cuts, find_flight_cuts, &question }, &replay);
	double asked = 0, of_rivals = 0;
	VECTOR_EACH(cost, &costs->items) {
		double cut = RATIO(cost->time_ns, costs->total_ns) *
			     changes_cut(changes, costs->graph, &cost->item);
		asked += cut;
		of_rivals += awaits_rival(&cost->item) ? cut : 0;
	}
	bool rival_yields = of_rivals > (1 - costs->graph->policy->core_share) * asked;
	*gains_out = (struct gains){ .asked = predict(costs->graph, &replay, ASKED, asked,
						      rival_yields) };
	gains_out->asked.withheld = reason_against(path);
	for (size_t i = 0; i < LESSER(costs->items.count, MOST_HALVED); i++) {
		struct prediction *halved = &gains_out->halved[i];
		const struct cost *cost = &costs->items.items[i];
		*halved = predict(costs->graph, &replay, i,
				  HALF * RATIO(cost->time_ns, costs->total_ns),
				  awaits_rival(&cost->item));
		halved->withheld = gains_out->asked.withheld;
		if (!halved->is_cut_short)
			name_longest_left(costs, i, halved);
		gains_out->threads_in[i] =
			RATIO(replay.outcomes[i].cut_ns,
			      HALF * (double)seen_within(costs->graph->timeline, &replay));
	}
	free(replay.of_tier);
}
