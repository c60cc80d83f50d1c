#include "analyzer/requests/tail.h"

enum {
	TYPICAL_WALKS = 1000,
	FIRST_QUARTERS = 7
};

/* If the stalls touch more than all but this share of the requests, the rest tell nothing. */
#define LEAST_LEFT 0.1

static void walk_typical(struct tail *tail, struct walker *walker, int64_t most_ns)
{
	SCOPED(journey_release) struct journey journey = { 0 };
	int64_t walks = 0, allowance_ns = tail->graph->timeline->observed_ns;
	size_t stride = tail->count / TYPICAL_WALKS | 1;
	for (size_t i = 0; i < tail->count && allowance_ns > 0; i += stride) {
		if (request_ns(&tail->requests[i]) > most_ns)
			continue;
		journey_walk(&journey, walker, &tail->requests[i]);
		allowance_ns -= request_ns(&tail->requests[i]);
		walks++;
		VECTOR_EACH(step, &journey.steps) {
			costs_add(&tail->typical, step);
			tally_add(&tail->typical_ns, holder_key(holder_of(step)),
				  interval_ns(step->time));
		}
	}
	costs_settle(&tail->typical);
	VECTOR_EACH(entry, &tail->typical_ns.entries)
		entry->sum /= GREATER(walks, 1);
}

static int by_arrival(const void *left, const void *right)
{
	const struct request *a = ((const struct slow_request *)left)->request,
			     *b = ((const struct slow_request *)right)->request;
	return COMPARE(a->arrived_ns, b->arrived_ns) ?: COMPARE(a, b);
}

static void explain(struct tail *tail, struct walker *walker)
{
	for (const struct request *at = tail->requests; at && at < tail->requests + tail->count;
	     at++) {
		if (request_ns(at) <= tail->slow_ns)
			continue;
		VECTOR_PUSH(&tail->slow, (struct slow_request){ at, NO_INDEX });
		tail->excess_ns += request_ns(at) - tail->p50_ns;
	}
	VECTOR_SORT(&tail->slow, by_arrival);
	stalls_find(tail, walker);
	causes_find(tail, walker);
	for (size_t i = 0; i < tail->reported; i++)
		neighbour_find(tail, walker, &tail->causes.items[i]);
}

/* The latest of the cause's stalls to begin before that time, or NULL. */
static const struct stall *stall_before(const struct tail *tail, const struct tail_cause *cause,
					int64_t time_ns)
{
	const struct stall *stalls = tail->stalls.items;
	size_t after = FIRST_WHERE(i, 0, cause->stalls.count,
				   stalls[cause->stalls.items[i]].time.start_ns >= time_ns);
	return after ? &stalls[cause->stalls.items[after - 1]] : NULL;
}

/* Which quarter of the stall the request was answered in, by the same thread; as a bit, or 0. */
static uint8_t quarter_of(const struct request *request, const struct stall *stall)
{
	double part = RATIO(request->answered_ns - stall->time.start_ns, interval_ns(stall->time));
	return request->sender == stall->worst->reader && part < 1 ? 1 << (int)(4 * part) : 0;
}

/* The end of a wait is spent on those that queued ahead, whatever the cause, so it tells nothing.
 */
static bool is_burst(const struct tail *tail, const struct tail_cause *cause,
		     const uint8_t *quarters, uint64_t answers)
{
	int64_t stalled_ns = 0, answering_ns = 0;
	VECTOR_EACH(index, &cause->stalls) {
		int64_t time_ns = interval_ns(tail->stalls.items[*index].time);
		stalled_ns += time_ns;
		answering_ns += (quarters[*index] & FIRST_QUARTERS) == FIRST_QUARTERS ? time_ns : 0;
	}
	return cause->holder.hold == HOLD_WORK && stalled_ns <= (int64_t)answers * tail->slow_ns &&
	       RATIO(answering_ns, stalled_ns) >= tail->graph->policy->dominant_share;
}

static bool is_behind(const struct request *request, const struct stall *stall)
{
	return stall && request->arrived_ns < stall->drained_ns;
}

/* A long poll spans the stalls, and would be as long without them. */
static void add_long_polls(const struct tail *tail, const struct tail_cause *cause,
			   struct percentiles *others)
{
	VECTOR_EACH(slow, &tail->slow) {
		const struct request *request = slow->request;
		const struct stall *stall = stall_before(tail, cause, request->answered_ns);
		if (cause->holder.hold != HOLD_UNSEEN &&
		    tail->stalls.items[slow->stall].holder.hold == HOLD_UNSEEN &&
		    is_behind(request, stall) && request->arrived_ns < stall->began_ns)
			percentiles_add(others, request_ns(request));
	}
}

static void weigh_queueing(const struct tail *tail, struct tail_cause *cause)
{
	AUTO(free) struct percentiles *others = NEW(struct percentiles);
	AUTO(free) uint8_t *quarters = NEW_ARRAY(uint8_t, tail->stalls.count);
	uint64_t answers = 0;
	for (const struct request *at = tail->requests; at && at < tail->requests + tail->count;
	     at++) {
		const struct stall *stall = stall_before(tail, cause, at->answered_ns);
		if (!is_behind(at, stall)) {
			percentiles_add(others, request_ns(at));
			continue;
		}
		quarters[stall - tail->stalls.items] |= quarter_of(at, stall);
		answers += quarter_of(at, stall) != 0;
	}
	add_long_polls(tail, cause, others);
	cause->is_burst = is_burst(tail, cause, quarters, answers);
	if (RATIO(others->count, tail->count) >= LEAST_LEFT)
		cause->p99_without_ns = LESSER(percentiles_at(others, 0.99), tail->p99_ns);
}

static void predict(const struct tail *tail, const struct percentiles *all,
		    struct tail_cause *cause)
{
	AUTO(free) struct percentiles *others = memcpy(NEW(struct percentiles), all, sizeof(*all));
	VECTOR_EACH(slow, &tail->slow)
		if (tail->stalls.items[slow->stall].cause == cause - tail->causes.items)
			percentiles_remove(others, request_ns(slow->request));
	cause->p99_without_ns = percentiles_at(others, 0.99);
	if (cause->queues || cause->brought_ns)
		weigh_queueing(tail, cause);
}

static struct tail start(const struct graph *graph, const struct request *requests, size_t count)
{
	const struct timeline *timeline = graph->timeline;
	return (struct tail){ graph, requests, count,
			      .typical = costs_start(graph, (struct interval){ timeline->from_ns,
									       timeline->to_ns }) };
}

void tail_of_requests(struct tail *tail, struct walker *walker, const struct graph *graph,
		      const struct request *requests, size_t count)
{
	AUTO(free) struct percentiles *all = NEW(struct percentiles);
	for (size_t i = 0; i < count; i++)
		percentiles_add(all, request_ns(&requests[i]));
	*tail = start(graph, requests, count);
	tail->p50_ns = percentiles_at(all, 0.5);
	tail->p99_ns = percentiles_at(all, 0.99);
	tail->slow_ns = (int64_t)GREATER(graph->policy->slow_factor * (double)tail->p50_ns,
					 (double)tail->p50_ns + graph->policy->slow_margin_ns);
	tail->max_ns = percentiles_at(all, 1);
	if (!walker)
		return;
	walk_typical(tail, walker, LESSER(percentiles_at(all, 0.75), tail->slow_ns));
	explain(tail, walker);
	for (size_t i = 0; i < tail->reported; i++)
		predict(tail, all, &tail->causes.items[i]);
}

void tail_of_turns(struct tail *tail, struct walker *walker, const struct graph *graph,
		   const struct request *turns, size_t count)
{
	*tail = start(graph, turns, count);
	explain(tail, walker);
}

void tail_release(struct tail *tail)
{
	costs_release(&tail->typical);
	tally_release(&tail->typical_ns);
	tally_release(&tail->origins);
	VECTOR_EACH(cause, &tail->causes)
		cause_release(cause);
	free(tail->causes.items);
	free(tail->stalls.items);
	free(tail->slow.items);
}
