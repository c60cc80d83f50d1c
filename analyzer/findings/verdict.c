/* Reads a flow's critical path, and says what kind of answer it is. */
#include "analyzer/findings/finding.h"

static struct queue queue_of(const struct census *census, uint32_t group)
{
	const struct graph *graph = census->flows->graph;
	const struct load *load = census_load(census, group);
	if (!load->longest[USE_QUEUE] ||
	    load->in[USE_QUEUE] / GREATER(load->size, 1) < graph->policy->serialised_share)
		return (struct queue){ 0 };
	return (struct queue){ load->longest[USE_QUEUE], load->in[USE_QUEUE], load->size,
			       .holds_requests = load->serving >= graph->policy->saturated_share *
									  load_taken(load) };
}

static bool wakes_from_same_place(const struct waits *waits, uint32_t waker,
				  const struct activity *queued)
{
	uint64_t count = 0;
	VECTOR_EACH(index, &waits->of_group[queued->group]) {
		const struct activity *wait = &waits->activities.items[*index];
		if (waker_group(wait) == waker && wait->place.site != NO_INDEX &&
		    waits_site(waits, wait)->user_stack == waits_site(waits, queued)->user_stack)
			count += wait->count;
	}
	return (double)count >= waits->timeline->policy->least_repeats;
}

/* Were they to stop taking turns, they would only queue for that other group instead. */
static bool is_behind_busy_stage(const struct graph *graph, const struct activity *queued,
				 const struct limit *top)
{
	const struct vertex *stage = graph_vertex(graph, top->item.vertex);
	const struct policy *policy = graph->policy;
	return top->item.resource == RESOURCE_CPU && top->share >= policy->dominant_share &&
	       top->item.vertex != queued->group &&
	       actor_of_thread(top->item.vertex) != queued->waker &&
	       !wakes_from_same_place(graph->waits, top->item.vertex, queued) &&
	       !stage->is_short_lived &&
	       RATIO(stage->running_ns, stage->life_ns) >= policy->saturated_share;
}

/* Looks through a member's waits for a queue, and for wake-ups in vain. */
static void weigh_waits(const struct census *census, uint32_t group, struct finding *finding)
{
	const struct graph *graph = census->flows->graph;
	const struct policy *policy = graph->policy;
	double wakings = 0, in_vain = 0;
	VECTOR_EACH(index, &graph->waits->of_group[group]) {
		const struct activity *wait = &graph->waits->activities.items[*index];
		wakings += actor_is_thread(wait->logged_waker) ? (double)wait->count : 0;
		in_vain += actor_is_thread(wait->logged_waker) && wait->kind == WAIT_HANDOFF
				   ? (double)wait->fruitless_count
				   : 0;
	}
	struct queue queue = queue_of(census, group);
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

/* The longest sleep, if those of its group or, for a caller, of its process lead; or NULL. */
static const struct limit *leading_sleep(const struct census *census, const struct finding *finding,
					 bool of_caller)
{
	const struct graph *graph = census->flows->graph;
	const struct limit *sleep = NULL;
	double asleep = 0;
	VECTOR_EACH(limit, &finding->limits) {
		const struct load *load = census_load(census, limit->item.vertex);
		if (limit->item.resource != RESOURCE_TIMER || !limit->wait ||
		    limit->wait->kind != WAIT_SLEEP ||
		    (of_caller && (!load || !load->calls || load->requests)))
			continue;
		sleep = sleep ?: limit;
		if (of_caller ? graph_process_of(graph, limit->item.vertex) ==
					graph_process_of(graph, sleep->item.vertex)
			      : limit->item.vertex == sleep->item.vertex)
			asleep += limit->share;
	}
	return asleep >= graph->policy->leading_share ? sleep : NULL;
}

/* A server may sleep for longer in each request than the client that sets the pace does. */
static struct pacing judge_sleeps(const struct path *path, const struct census *census,
				  const struct finding *finding)
{
	const struct limit *sleep = leading_sleep(census, finding, false),
			   *pause = leading_sleep(census, finding, true);
	if (pause && pause != sleep && (!sleep || pacing_is_within_requests(census, sleep))) {
		struct pacing pacing = pacing_judge(path, census, pause);
		if (pacing.paces)
			return pacing;
	}
	return sleep ? pacing_judge(path, census, sleep) : (struct pacing){ 0 };
}

void verdict_judge(const struct path *path, const struct census *census, struct finding *finding)
{
	const struct policy *policy = path->graph->policy;
	double outside = 0, unexplained = 0;
	VECTOR_EACH(limit, &finding->limits) {
		if (leads_outside(path->graph, limit))
			outside += limit->share;
		else if (limit->item.resource == RESOURCE_UNKNOWN)
			unexplained += limit->share;
	}
	finding->pacing = judge_sleeps(path, census, finding);
	VECTOR_EACH(member, &finding->members)
		if (finding->limits.count)
			weigh_waits(census, *member, finding);

	/* A queue shows that work is held up, unless it is idle workers that take turns. */
	bool paces = finding->pacing.paces && (finding->pacing.is_certain || !finding->queue.wait);
	if (census_has_queue(census)) {
		paces = false;
		finding->pacing.is_certain = true;
	}
	if (!finding->limits.count || unexplained >= policy->dominant_share)
		finding->verdict = VERDICT_UNDECIDED;
	else if (path->flows->is_idle || paces)
		finding->verdict = VERDICT_UNSATURATED;
	else if (finding->queue.wait)
		finding->verdict = VERDICT_SERIALISED;
	else
		finding->verdict = outside >= policy->dominant_share ||
						   limit_awaits_clients(finding->limits.items)
					   ? VERDICT_OUTSIDE
					   : VERDICT_LIMITED;
	finding->pacing.paces = paces;
	if (finding->verdict != VERDICT_SERIALISED)
		finding->queue = (struct queue){ 0 };
}

enum withheld verdict_withholds(enum verdict verdict, const struct limit *limit)
{
	if (verdict == VERDICT_UNSATURATED || verdict == VERDICT_OUTSIDE)
		return verdict == VERDICT_OUTSIDE ? WITHHELD_OUTSIDE : WITHHELD_PACED;
	if (verdict == VERDICT_UNDECIDED)
		return WITHHELD_UNDECIDED;
	if (limit && limit->item.resource == RESOURCE_UNKNOWN)
		return WITHHELD_UNEXPLAINED;
	return limit && limit->wait && limit->wait->kind == WAIT_POLL ? WITHHELD_POLLING
								      : WITHHELD_NOT;
}
