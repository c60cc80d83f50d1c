/* Lists the changes that a person can make, and ranks them by their gains. */
#include <math.h>

#include "analyzer/findings/parts.h"

enum {
	MOST_SHORTENED = 3
};

static bool is_settled(const struct finding *finding, const struct limit *limit)
{
	VECTOR_EACH(fix, &finding->fixes)
		if (fix->kind == FIX_SETTING
			    ? cause_is(limit->cause, fix->cause) ||
				      (fix->limit == limit && 2 * fix->share > limit->share &&
				       !cause_is(fix->cause, CAUSE_ROUND_TRIPS) &&
				       !cause_is(fix->cause, CAUSE_HANDOFFS))
			    : cause_is(fix->cause, "lock.kernel") && finding->crew.spinning &&
				      fix->limit == limit)
			return true;
	return false;
}

static void add_shortenings(const struct policy *policy, struct finding *finding)
{
	for (size_t i = 0; i < LESSER(finding->limits.count, MOST_SHORTENED); i++) {
		const struct limit *limit = &finding->limits.items[i];
		if (limit->share < (i ? policy->leading_share : policy->core_share) ||
		    limit->item.resource == RESOURCE_UNKNOWN || limit_awaits_clients(limit) ||
		    is_settled(finding, limit))
			continue;
		double gain = limit->prediction.phase_gain;
		VECTOR_PUSH(&finding->fixes,
			    (struct fix){ FIX_SHORTEN, limit->item.vertex, limit, limit->cause,
					  limit->share, limit->where,
					  .withheld = limit->prediction.withheld,
					  .estimate = { .gain = gain, .at_most = gain } });
	}
}

/* Where the workers, or the holder of their lock, spend the time. */
static struct location location_of_job(const struct graph *graph, const struct finding *finding)
{
	const struct crew *crew = &finding->crew;
	const struct limit *top = finding->holding.limit;
	if (crew->is_of_tasks)
		return finding->tasks.serving.own_frame ? finding->tasks.serving
							: finding->tasks.waiting;
	if (crew->spin_stack != NO_INDEX && 2 * crew->spinning > crew->queued)
		return location_of(graph, NULL, crew->spin_stack);
	if (crew->queue && cause_is(crew->queue->cause.name, "lock.kernel"))
		return location_of_wait(graph, crew->queue);
	if (top != finding->limits.items && top->item.vertex != crew->vertex &&
	    (!crew->wait || waker_group(crew->wait) != top->item.vertex))
		return top->where;
	bool is_held_by_another = finding->holding.holder != crew->vertex;
	/* A holder that waits for its client seems idle, so its own longest wait is another. */
	bool waits_elsewhere = crew->queue && crew->wait && crew->wait->kind == WAIT_DEVICE &&
			       top->item.resource != RESOURCE_DISK;
	if (crew->wait && crew->waiting_share >= graph->policy->leading_share &&
	    !is_held_by_another && top->item.vertex != crew->vertex)
		return location_of_wait(graph, waits_elsewhere ? crew->queue : crew->wait);
	return crew->shortage == SHORTAGE_CALLS ? (struct location){ 0 } : top->where;
}

/* workers is infinite for doing without the lock. */
static struct fix fix_for_crew(const struct census *census, const struct finding *finding,
			       double workers)
{
	const struct graph *graph = census->flows->graph;
	const struct crew *crew = &finding->crew;
	struct fix fix = { isinf(workers) ? FIX_NARROW_LOCK : FIX_MORE_WORKERS,
			   crew->vertex,
			   finding->holding.limit,
			   .share = crew->path_share,
			   .where = location_of_job(graph, finding),
			   .workers_before = crew->workers,
			   .workers = workers,
			   .deepens_pipeline = crew->shortage == SHORTAGE_SERIAL && crew->pipelines,
			   .estimate = crew_estimate(census, crew, workers) };
	if (crew->shortage == SHORTAGE_LOCK && crew->is_of_tasks)
		fix.cause = "lock.user";
	else if (crew->shortage == SHORTAGE_LOCK)
		fix.cause = 2 * crew->spinning > crew->queued
				    ? sample_index_cause(graph->waits->index, crew->spin_stack).name
				    : crew->queue->cause.name;
	if (fix.limit->prediction.withheld == WITHHELD_LOST)
		fix.withheld = WITHHELD_LOST;
	return fix;
}

static bool is_sync(const struct limit *limit)
{
	return cause_is(limit->cause, "disk.sync") || cause_is(limit->cause, "disk.journal");
}

/* More workers only lengthen the queue at a sync, or at a limit that the kernel imposes. */
static bool would_queue_elsewhere(const struct policy *policy, const struct finding *finding)
{
	VECTOR_EACH(fix, &finding->fixes)
		if (fix->kind == FIX_SETTING && fix->share >= policy->serialised_share &&
		    !cause_is(fix->cause, CAUSE_ROUND_TRIPS) &&
		    !cause_is(fix->cause, CAUSE_REREAD) && !cause_is(fix->cause, CAUSE_CONNECT) &&
		    ((finding->crew.shortage != SHORTAGE_LOOP && !finding->crew.is_of_tasks) ||
		     !cause_is(fix->cause, "net.name_lookup")))
			return true;
	const struct limit *top = finding->limits.items;
	return top->item.resource == RESOURCE_RUNQUEUE ||
	       top->item.resource == RESOURCE_THROTTLED || is_sync(top) ||
	       (top->wait && top->wait->kind == WAIT_POLL);
}

static void add_crew_fix(const struct census *census, struct finding *finding)
{
	const struct policy *policy = census->flows->graph->policy;
	struct crew *crew = &finding->crew;
	bool is_lock = crew->shortage == SHORTAGE_LOCK;
	if (!is_lock && would_queue_elsewhere(policy, finding))
		crew->shortage = SHORTAGE_NONE;
	/* Bystanders queue for the kernel's locks while it does a large piece of work. */
	if (is_lock && finding->fixes.count &&
	    cause_is(finding->fixes.items[0].cause, "process.") &&
	    finding->fixes.items[0].share >= policy->dominant_share)
		crew->shortage = SHORTAGE_NONE;
	if (!crew->shortage)
		return;
	struct fix fix = fix_for_crew(census, finding,
				      crew_takes_turns(crew) ? INFINITY : 2 * crew->workers);
	if (fix.estimate.gain >= policy->least_gain || (is_lock && finding->queue.wait) ||
	    crew->is_of_tasks)
		VECTOR_PUSH(&finding->fixes, fix);
}

/* Any other group gains nothing from more workers, and loses once it has fewer than are taken. */
static void answer_staffing(const struct census *census, const struct staffing *staffing,
			    struct finding *finding)
{
	const struct graph *graph = census->flows->graph;
	const struct crew *crew = &finding->crew;
	bool unlocks = isinf(staffing->workers);
	finding->is_staffed = true;
	if (crew->shortage &&
	    glob_names_group(graph, staffing->group, graph_vertex(graph, crew->vertex)) &&
	    (unlocks ? crew->shortage >= SHORTAGE_CALLS : crew->shortage != SHORTAGE_LOCK)) {
		finding->staffed = fix_for_crew(census, finding, staffing->workers);
		return;
	}
	const struct load *asked = NULL;
	VECTOR_EACH(load, &census->loads)
		if (glob_names_group(graph, staffing->group, graph_vertex(graph, load->vertex)) &&
		    (!asked || load_taken(load) > load_taken(asked)))
			asked = load;
	double needed =
		asked ? load_taken(asked) - asked->in[USE_QUEUE] - asked->in[USE_RUNNABLE] : 0;
	double gain = staffing->workers < needed ? staffing->workers / needed : 1;
	finding->staffed =
		(struct fix){ unlocks ? FIX_NARROW_LOCK : FIX_MORE_WORKERS,
			      asked ? asked->vertex : NO_INDEX, .workers = staffing->workers,
			      .withheld = asked ? verdict_withholds(finding->verdict, NULL)
						: WITHHELD_OTHER_FLOW,
			      .estimate = { .gain = gain, .at_most = gain } };
	if (!asked || unlocks || staffing->workers <= asked->size || !finding->limits.count ||
	    RATIO(load_taken(asked), asked->size) < graph->policy->saturated_share)
		return;
	if (is_sync(finding->limits.items)) {
		finding->staffed.withheld = finding->staffed.withheld ?: WITHHELD_BATCHING;
		return;
	}
	/* Nothing shows that work waits for it, but a group that is never free may make its own. */
	if (!asked->requests && (double)asked->waits[USE_FREE] < graph->policy->least_repeats &&
	    !would_queue_elsewhere(graph->policy, finding)) {
		struct crew own = { SHORTAGE_WORKERS, asked->vertex, asked->size,
				    GREATER(round(asked->size), 1), .most_gain = INFINITY };
		finding->staffed.workers_before = own.workers;
		finding->staffed.estimate = crew_estimate(census, &own, staffing->workers);
	}
}

void fixes_list(const struct path *path, const struct census *census,
		const struct staffing *staffing, struct finding *finding)
{
	if (finding->limits.count && finding->verdict <= VERDICT_OUTSIDE) {
		struct parts parts = { path, path->graph, census, .finding = finding };
		overheads_find(&parts);
		restarts_find(&parts);
		settings_find(&parts);
		exchanges_find(&parts);
		parts_conclude(&parts);
		const struct tasks *tasks = &finding->tasks;
		finding->crew = tasks->is_limit ? crew_of_tasks(&tasks->backlog, tasks->vertex)
						: crew_find(path, census, finding->queue.wait);
		holding_find(path, finding);
		add_crew_fix(census, finding);
	}
	if (finding->verdict <= VERDICT_SERIALISED)
		add_shortenings(path->graph->policy, finding);
	if (staffing->group)
		answer_staffing(census, staffing, finding);
}

static int greatest_gain_first(const void *left, const void *right)
{
	const struct fix *a = left, *b = right;
	return COMPARE(b->withheld ? 0 : b->gain, a->withheld ? 0 : a->gain)
		       ?: COMPARE(b->kind, a->kind) ?: COMPARE(b->share, a->share);
}

/* A callee that only lets time pass could do so for many calls at once. */
static bool waits_for_idle_callee(const struct finding *finding, const struct fix *fix)
{
	const struct limit *top = finding->limits.items;
	return top->wait && (top->wait->kind == WAIT_EXTERNAL ||
			     (top->wait->kind == WAIT_SLEEP && top->item.vertex != fix->vertex));
}

/* A named cause says more than an item that may be worth no more. Workers that compute are best
 * described by what they compute. */
static bool explains(const struct policy *policy, const struct finding *finding,
		     const struct fix *fix)
{
	if (fix->kind == FIX_SETTING)
		return fix->share >= policy->serialised_share ||
		       cause_is(finding->limits.items[0].cause, fix->cause) ||
		       fix->estimate.at_most >= finding->fixes.items[0].estimate.gain;
	if (fix->kind == FIX_MORE_WORKERS && !finding->crew.is_of_tasks)
		return (finding->crew.shortage != SHORTAGE_SERIAL ||
			waits_for_idle_callee(finding, fix)) &&
		       !fix->estimate.room.busy_disk &&
		       finding->crew.waiting_share >= policy->dominant_share;
	return fix->kind != FIX_SHORTEN;
}

static void spread_over_run(struct fix *fix, double share)
{
	fix->gain = fix->estimate.gain;
	if (share < 1)
		fix->gain = fix->kind == FIX_SHORTEN ? fix->limit->prediction.gain
						     : 1 / (1 - share + share / fix->estimate.gain);
}

void fixes_rank(const struct policy *policy, double share, struct finding *finding)
{
	VECTOR_EACH(fix, &finding->fixes)
		spread_over_run(fix, share);
	if (finding->is_staffed)
		spread_over_run(&finding->staffed, share);
	VECTOR_SORT(&finding->fixes, greatest_gain_first);
	finding->lead = NULL;
	VECTOR_EACH(fix, &finding->fixes)
		if (!finding->lead && explains(policy, finding, fix))
			finding->lead = fix;
}
