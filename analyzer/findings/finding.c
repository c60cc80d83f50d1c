/* Makes the findings of one flow: one for each of its phases. */
#include "analyzer/findings/finding.h"

#include "common/side_task.h"

struct inquiry {
	struct path path;
	const struct result_options *options;
	struct census census;
	struct finding finding;
};

static void inquiry_release(struct inquiry *inquiry)
{
	costs_release(&inquiry->path.costs);
	census_release(&inquiry->census);
	finding_release(&inquiry->finding);
}

static void visit(void *context, const struct step *step)
{
	struct inquiry *inquiry = context;
	costs_add(&inquiry->path.costs, step);
	if (inquiry->options->route)
		route_add(&inquiry->finding.route, inquiry->path.graph, inquiry->options->route,
			  step);
}

static void walk(struct inquiry *inquiry, struct walker *walker, struct interval period)
{
	struct path *path = &inquiry->path;
	inquiry->finding = finding_start(VERDICT_UNDECIDED, period);
	path->costs = costs_start(path->graph, period);
	inquiry->finding.span = path->span =
		walk_flow(walker, path->flow, period, (struct visitor){ visit, inquiry });
	costs_settle(&path->costs);
}

static void add_measurements(const struct path *path, struct finding *finding)
{
	const struct graph *graph = path->graph;
	SCOPED(map_release) struct map counted = { 0 };
	VECTOR_EACH(limit, &finding->limits) {
		uint32_t vertex = limit->item.vertex;
		if (limit->share < graph->policy->core_share || !map_add(&counted, vertex))
			continue;
		struct counter_total totals[COUNTER_COUNT];
		counters_sum(graph, vertex, totals);
		for (enum counter counter = 0; counter < COUNTER_COUNT; counter++)
			if (totals[counter].enabled_ns)
				VECTOR_PUSH(&finding->counts,
					    (struct count){ vertex, counter, totals[counter] });
	}
	if (!path->flow->progress_points)
		return;
	AUTO(free) bool *is_member = NEW_ARRAY(bool, graph->vertices.count);
	VECTOR_EACH(member, &finding->members)
		is_member[*member] = true;
	SCOPED(vector_release) rate_vector rates = { 0 };
	progress_measure(graph, is_member, path->span, &rates);
	if (rates.count)
		finding->progress = rates.items[0];
}

/* The stranger that gives a device most of its work. A kernel thread may be doing the flow's. */
static struct suspect neighbour_at(const struct path *path, uint32_t device)
{
	const struct graph *graph = path->graph;
	SCOPED(tally_release) struct tally bytes = { 0 };
	VECTOR_EACH(work, &graph->timeline->work)
		if (device != NO_INDEX && graph->vertex_of_source[work->source] == device)
			tally_add(&bytes, graph->vertex_of_thread[work->thread],
				  (int64_t)work->bytes);
	const struct tally_entry *most = tally_heaviest(&bytes);
	if (!most || most->key == NO_INDEX || !is_program(graph_vertex(graph, most->key)) ||
	    path->flows->flow_of[most->key] == path->flow->number ||
	    RATIO(most->sum, bytes.total) < graph->policy->dominant_share)
		return NO_SUSPECT;
	return (struct suspect){ most->key, RATIO(most->sum, bytes.total) };
}

/* The members that mostly wait for the others, and have little of the path themselves. */
static void add_victims(const struct path *path, struct finding *finding)
{
	const struct graph *graph = path->graph;
	SCOPED(tally_release) struct tally waited = { 0 };
	VECTOR_EACH(member, &finding->members) {
		/* A runtime's helpers bear the name of the thread that they help. */
		bool is_victim =
			path->flows->dependencies->of[*member].is_active && finding->limits.count &&
			!graph_are_namesakes(graph, *member, finding->limits.items[0].item.vertex);
		VECTOR_EACH(limit, &finding->limits)
			is_victim &= limit->item.vertex != *member ||
				     (limit != finding->limits.items &&
				      limit->share < graph->policy->core_share);
		VECTOR_EACH(index, &graph->waits->of_group[*member]) {
			const struct activity *wait = &graph->waits->activities.items[*index];
			if (is_victim && wait->kind != WAIT_IDLE &&
			    dependencies_follow(path->flows->dependencies, wait))
				tally_add(&waited, *member, wait->wait_ns);
		}
	}
	tally_sort(&waited);
	VECTOR_EACH(group, &waited.entries)
		if (RATIO(group->sum, graph_vertex(graph, group->key)->life_ns) >=
		    graph->policy->dominant_share)
			VECTOR_PUSH(&finding->victims, group->key);
}

/* The path passes through only some of a group's waits, and a call may block several times. */
static void set_rates(const struct graph *graph, struct limit *limit, double threads_in,
		      struct interval span)
{
	if (limit->item.resource < RESOURCE_WAKEUP || !limit->count ||
	    graph_wire_at(graph, limit->item.on))
		return;
	limit->wait_rate = GREATER(threads_in, RATIO(limit->time_ns, interval_ns(span))) /
			   to_seconds(GREATER(limit->time_ns / (int64_t)limit->count, 1));
	bool waits_once = !limit->item.call || limit->wait->kind == WAIT_SLEEP ||
			  limit->wait->kind == WAIT_POLL;
	limit->call_rate = limit->wait_rate * (waits_once ? 1 : limit->calls_a_wait);
}

/* Calls are counted over the whole window, so only without phases can the count replace the
 * estimate. */
static void use_counted_calls(const struct timeline *timeline, struct finding *finding)
{
	int64_t seen_ns =
		timeline_observed_within(timeline, finding->span.start_ns, finding->span.end_ns);
	VECTOR_EACH(limit, &finding->limits)
		if (finding->phases == 1 && seen_ns && limit->wait_rate &&
		    limit->calls_a_wait > 0 && limit->calls_a_wait < 1)
			limit->call_rate = (double)limit->calls / to_seconds(seen_ns);
}

static void weigh_requests(const struct census *census, struct finding *finding)
{
	VECTOR_EACH(limit, &finding->limits) {
		const struct load *load = census_load(census, limit->item.vertex);
		if (load && limit->item.resource == RESOURCE_CPU)
			limit->per_request_ns =
				(int64_t)RATIO(1e9 * load->in[USE_RUNNING], load->request_rate);
	}
}

static void *judge(void *context)
{
	struct inquiry *inquiry = context;
	verdict_judge(&inquiry->path, &inquiry->census, &inquiry->finding);
	return NULL;
}

/* Judging and replaying each go through all that the flow did, so they go side by side. */
static void judge_and_predict(struct inquiry *inquiry)
{
	struct finding *finding = &inquiry->finding;
	struct side_task judging;
	side_task_start(&judging, judge, inquiry);
	struct gains gains;
	gains_predict(&inquiry->path, &inquiry->options->changes, &gains);
	side_task_finish(&judging);
	tasks_judge(&inquiry->census, finding);
	VECTOR_EACH(limit, &finding->limits) {
		size_t index = limit - finding->limits.items;
		limit->prediction = index < MOST_HALVED
					    ? gains.halved[index]
					    : (struct prediction){ .withheld = WITHHELD_MINOR };
		limit->prediction.withheld =
			verdict_withholds(finding->verdict, limit) ?: limit->prediction.withheld;
		set_rates(inquiry->path.graph, limit,
			  index < MOST_HALVED ? gains.threads_in[index] : 0, finding->span);
	}
	finding->is_asked = inquiry->options->changes.count > 0;
	finding->asked = gains.asked;
	finding->asked.withheld = verdict_withholds(finding->verdict, NULL) ?: gains.asked.withheld;
}

static struct error *conclude(struct inquiry *inquiry, uint32_t phase, uint32_t phases,
			      finding_vector *findings)
{
	struct path *path = &inquiry->path;
	struct finding *finding = &inquiry->finding;
	finding->phase = phase;
	finding->phases = phases;
	VECTOR_EACH(member, &path->flow->members)
		VECTOR_PUSH(&finding->members, *member);
	finding->limits = limits_list(&path->costs, LEAST_SAMPLES);
	census_measure(&inquiry->census, path->flows, path->flow, path->span);
	judge_and_predict(inquiry);
	use_counted_calls(path->graph->timeline, finding);
	weigh_requests(&inquiry->census, finding);
	if (finding->queue.wait)
		finding->queue.where = location_of_wait(path->graph, finding->queue.wait);
	if (finding->limits.count)
		finding->neighbour = neighbour_at(path, finding->limits.items[0].item.on);
	add_victims(path, finding);
	fixes_list(path, &inquiry->census, &inquiry->options->staffing, finding);
	fixes_rank(path->graph->policy, 1, finding);
	chain_follow(&inquiry->census, finding);
	TRY(knot_find(path, inquiry->options, finding));
	edges_divide(path->graph, finding);
	add_measurements(path, finding);
	if (inquiry->options->route)
		route_finish(&finding->route, &path->costs);
	VECTOR_PUSH(findings, *finding);
	*finding = (struct finding){ 0 };
	return NULL;
}

static double saving_in(const struct finding *phase, const struct prediction *prediction,
			int64_t run_ns)
{
	return prediction->withheld
		       ? 0
		       : RATIO(interval_ns(phase->span), run_ns) * (1 - 1 / prediction->phase_gain);
}

/* Places are numbered anew for each phase. */
static bool is_same_limit(const struct limit *a, const struct limit *b)
{
	struct item item = b->item;
	item.place = a->item.place;
	return items_are_equal(&a->item, &item) &&
	       (item.resource != RESOURCE_TIMER || a == b || a->where.site == b->where.site);
}

/* An item that is eased is eased in every phase. The knot is the whole run's, too. */
static void join_phases(struct finding *phases, size_t count, int64_t run_ns)
{
	for (struct finding *phase = phases; phase < phases + count; phase++) {
		double asked = 0;
		for (const struct finding *other = phases; other < phases + count; other++) {
			asked += saving_in(other, &other->asked, run_ns);
			phase->knot_disagrees &= other->knot_disagrees;
		}
		phase->asked.gain = gain_of_saving(asked);
		VECTOR_EACH(limit, &phase->limits) {
			double saving = 0;
			for (const struct finding *other = phases; other < phases + count; other++)
				VECTOR_EACH(twin, &other->limits)
					saving += is_same_limit(twin, limit)
							  ? saving_in(other, &twin->prediction,
								      run_ns)
							  : 0;
			limit->prediction.gain = gain_of_saving(saving);
		}
	}
}

static int64_t stake_of(const struct finding *finding)
{
	return finding->limits.count && finding->verdict != VERDICT_UNSATURATED
		       ? finding->limits.items[0].time_ns
		       : 0;
}

static int most_at_stake_first(const void *left, const void *right)
{
	const struct finding *a = left, *b = right;
	return COMPARE(stake_of(b), stake_of(a)) ?: COMPARE(a->phase, b->phase);
}

struct error *findings_of_flow(const struct flows *flows, const struct flow *flow,
			       struct walker *walker, const struct result_options *options,
			       finding_vector *findings)
{
	const struct timeline *timeline = flows->graph->timeline;
	SCOPED(inquiry_release)
	struct inquiry whole = { .path = { flows->graph, flows, .flow = flow },
				 .options = options };
	walk(&whole, walker, (struct interval){ timeline->from_ns, timeline->to_ns });
	SCOPED(vector_release) interval_vector phases = { 0 };
	if (!flows->is_idle)
		phases = phases_find(&whole.path.costs, walker, flow, whole.path.span);
	if (!phases.count)
		return conclude(&whole, 1, 1, findings);
	VECTOR_EACH(period, &phases) {
		SCOPED(inquiry_release)
		struct inquiry part = { .path = { flows->graph, flows, .flow = flow },
					.options = options };
		walk(&part, walker, *period);
		TRY(conclude(&part, period - phases.items + 1, phases.count, findings));
	}
	struct finding *first = findings->items + findings->count - phases.count;
	join_phases(first, phases.count, interval_ns(whole.path.span));
	for (struct finding *phase = first; phase < first + phases.count; phase++)
		fixes_rank(timeline->policy,
			   RATIO(interval_ns(phase->span), interval_ns(whole.path.span)), phase);
	qsort(first, phases.count, sizeof(struct finding), most_at_stake_first);
	return NULL;
}

void finding_release(struct finding *finding)
{
	limits_release(&finding->limits);
	route_release(&finding->route);
	free(finding->members.items);
	free(finding->victims.items);
	free(finding->fixes.items);
	free(finding->chain.items);
	free(finding->knot.items);
	free(finding->edges.items);
	free(finding->waits.items);
	free(finding->counts.items);
	free(finding->stop.stuck.items);
}
