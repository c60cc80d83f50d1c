/* Reads a flow's critical path, and says what kind of answer it is. */
#include "analyzer/findings/finding.h"

static bool is_queueing(const struct graph *graph, const struct activity *wait)
{
	return wait->kind == WAIT_LOCK && actor_is_thread(wait->waker) &&
	       !graph_vertex(graph, actor_index(wait->waker))->in_kernel;
}

static struct queue queue_of(const struct path *path, const struct vertex *group)
{
	const struct graph *graph = path->graph;
	SCOPED(tally_release) struct tally queued = { 0 };
	int64_t life_ns = 0;
	VECTOR_EACH(thread, &group->threads) {
		const struct track *track = &graph->timeline->threads.items[*thread].track;
		for (struct cursor cursor = { 0 }; track_next(track, &cursor);) {
			int64_t length_ns = interval_overlap(path->span, cursor.segment.start_ns,
							     cursor.segment.end_ns);
			life_ns += cursor.segment.state == STATE_UNKNOWN ? 0 : length_ns;
			if (cursor.segment.state == STATE_BLOCKED &&
			    is_queueing(graph, waits_activity(graph->waits, *thread, &cursor)))
				tally_add(&queued, waits_number(graph->waits, *thread, &cursor),
					  length_ns);
		}
	}
	int64_t seen_ns =
		timeline_observed_within(graph->timeline, path->span.start_ns, path->span.end_ns);
	if (!queued.total ||
	    RATIO(queued.total, GREATER(life_ns, seen_ns)) < graph->policy->serialised_share)
		return (struct queue){ 0 };
	return (struct queue){ &graph->waits->activities.items[tally_heaviest(&queued)->key],
			       RATIO(queued.total, seen_ns), .size = RATIO(life_ns, seen_ns) };
}

/* Were they to stop taking turns, they would only queue for that other group instead. */
static bool is_behind_busy_stage(const struct graph *graph, const struct activity *queued,
				 const struct limit *top)
{
	const struct vertex *stage = graph_vertex(graph, top->item.vertex);
	const struct policy *policy = graph->policy;
	return top->item.resource == RESOURCE_CPU && top->share >= policy->dominant_share &&
	       top->item.vertex != queued->group &&
	       actor_of_thread(top->item.vertex) != queued->waker && !stage->is_short_lived &&
	       RATIO(stage->running_ns, stage->life_ns) >= policy->saturated_share;
}

/* Looks through a member's waits for a queue, and for wake-ups in vain. */
static void weigh_waits(const struct path *path, uint32_t group, struct finding *finding)
{
	const struct graph *graph = path->graph;
	const struct policy *policy = graph->policy;
	double queued_ns = 0, wakings = 0, in_vain = 0;
	VECTOR_EACH(index, &graph->waits->of_group[group]) {
		const struct activity *wait = &graph->waits->activities.items[*index];
		queued_ns += is_queueing(graph, wait) ? (double)wait->wait_ns : 0;
		wakings += actor_is_thread(wait->logged_waker) ? (double)wait->count : 0;
		in_vain += actor_is_thread(wait->logged_waker) && wait->kind == WAIT_HANDOFF
				   ? (double)wait->fruitless_count
				   : 0;
	}
	struct queue queue = RATIO(queued_ns, interval_ns(path->span)) >= policy->serialised_share
				     ? queue_of(path, graph_vertex(graph, group))
				     : (struct queue){ 0 };
	if (queue.wait && queue.waiting > finding->queue.waiting &&
	    !is_behind_busy_stage(graph, queue.wait, finding->limits.items))
		finding->queue = queue;
	if (in_vain >= policy->least_repeats &&
	    in_vain / wakings >= GREATER(policy->dominant_share, finding->falsely_woken.share))
		finding->falsely_woken = (struct suspect){ group, in_vain / wakings };
}

static bool leads_outside(const struct graph *graph, const struct limit *limit)
{
	if (limit->item.on == NO_INDEX || limit->item.resource < RESOURCE_DISK)
		return false;
	return graph_vertex(graph, limit->item.on)->roles & ROLE_EXCLUDED ||
	       (limit->wait && limit->wait->kind == WAIT_EXTERNAL &&
		limit->item.resource == RESOURCE_NETWORK);
}

void verdict_judge(const struct path *path, struct finding *finding)
{
	const struct policy *policy = path->graph->policy;
	const struct limit *sleep = NULL;
	double outside = 0, unexplained = 0, asleep = 0;
	VECTOR_EACH(limit, &finding->limits) {
		if (leads_outside(path->graph, limit))
			outside += limit->share;
		else if (limit->item.resource == RESOURCE_UNKNOWN)
			unexplained += limit->share;
		if (limit->item.resource != RESOURCE_TIMER || !limit->wait ||
		    limit->wait->kind != WAIT_SLEEP)
			continue;
		sleep = sleep ?: limit;
		asleep += limit->item.vertex == sleep->item.vertex ? limit->share : 0;
	}
	if (sleep && asleep >= policy->leading_share)
		finding->pacing = pacing_judge(path, sleep);
	VECTOR_EACH(member, &finding->members)
		if (finding->limits.count)
			weigh_waits(path, *member, finding);

	/* A queue shows that work is held up, unless it is idle workers that take turns. */
	bool paces = finding->pacing.paces && (finding->pacing.is_certain || !finding->queue.wait);
	if (!finding->limits.count || unexplained >= policy->dominant_share)
		finding->verdict = VERDICT_UNDECIDED;
	else if (path->flows->is_idle || paces)
		finding->verdict = VERDICT_UNSATURATED;
	else if (finding->queue.wait)
		finding->verdict = VERDICT_SERIALISED;
	else
		finding->verdict =
			outside >= policy->dominant_share ? VERDICT_OUTSIDE : VERDICT_LIMITED;
	finding->pacing.paces = paces;
	if (finding->verdict != VERDICT_SERIALISED)
		finding->queue = (struct queue){ 0 };
}
