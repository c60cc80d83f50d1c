/* Goes through the slow requests as they arrived, and finds the stall that each belongs to. */
#include "analyzer/requests/tail.h"

/* Thousands may queue behind one stall. Walks cover each instant at most about this many times. */
enum {
	WALKS_AN_INSTANT = 4
};

/* What one request spent most on, beyond the typical. */
struct delay {
	struct holder holder;
	uint32_t thread; /* The holder's, with the longest step; NO_INDEX if it has no group. */
	struct interval time;
	int64_t held_ns;
	int64_t own_ns; /* Of that, in the request's own threads while they served it. */
};

struct finder {
	struct tail *tail;
	struct journey journey;
	struct map latest; /* The latest stall, by hold and thread. */
	uint32_t queue;    /* Of those that several wait behind, the last to drain; or NO_INDEX. */
	uint32_t previous; /* That of the request before, or NO_INDEX. */
	int64_t walked_ns, drained_ns;
};

static struct holder main_holder(const struct finder *finder)
{
	SCOPED(tally_release) struct tally times = { 0 };
	VECTOR_EACH(step, &finder->journey.steps)
		tally_add(&times, holder_key(holder_of(step)), interval_ns(step->time));
	/* A walk can break off, as at the birth of a thread whose creator is unknown. */
	tally_add(&times, holder_key((struct holder){ HOLD_UNSEEN, NO_INDEX }),
		  request_ns(finder->journey.request) - times.total);
	VECTOR_EACH(entry, &times.entries)
		entry->sum -= tally_sum(&finder->tail->typical_ns, entry->key);
	uint64_t key = tally_heaviest(&times)->key;
	return (struct holder){ key >> 32, (uint32_t)key };
}

static struct delay delay_of(const struct finder *finder)
{
	const struct request *request = finder->journey.request;
	struct delay delay = { main_holder(finder), NO_INDEX,
			       .time = { request->arrived_ns, request->answered_ns } };
	int64_t longest_ns = 0;
	VECTOR_EACH(step, &finder->journey.steps) {
		if (holder_key(holder_of(step)) != holder_key(delay.holder))
			continue;
		int64_t step_ns = interval_ns(step->time);
		delay.time =
			(struct interval){ step->time.start_ns,
					   delay.held_ns ? delay.time.end_ns : step->time.end_ns };
		delay.held_ns += step_ns;
		if (!journey_is_unread(&finder->journey, step) &&
		    (step->thread == request->sender || step->thread == request->reader))
			delay.own_ns += step_ns;
		if (step_ns > longest_ns && delay.holder.hold == HOLD_WORK)
			delay.thread = step->thread;
		longest_ns = GREATER(longest_ns, step_ns);
	}
	return delay;
}

/* Those that come while the queue behind a stall drains wait for ordinary work, but through it. */
static bool is_backlog(const struct finder *finder, const struct delay *delay)
{
	if (finder->queue == NO_INDEX)
		return false;
	const struct request *request = finder->journey.request;
	const struct stall *stall = &finder->tail->stalls.items[finder->queue];
	return request->arrived_ns < stall->drained_ns && delay->held_ns < stall->held_ns &&
	       (delay->holder.hold != HOLD_WORK || delay->own_ns <= finder->tail->slow_ns);
}

static uint32_t place(struct finder *finder, const struct delay *delay)
{
	struct tail *tail = finder->tail;
	uint64_t key = map_pair(delay->holder.hold,
				delay->thread == NO_INDEX ? delay->holder.vertex : delay->thread);
	uint32_t index = map_get(&finder->latest, key);
	if (index == NO_INDEX || delay->time.start_ns >= tail->stalls.items[index].reach_ns) {
		if (is_backlog(finder, delay))
			return finder->queue;
		index = tail->stalls.count;
		map_set(&finder->latest, key, index);
		VECTOR_PUSH(&tail->stalls,
			    (struct stall){ delay->holder, .held_ns = -1,
					    .began_ns = finder->journey.request->arrived_ns,
					    .cause = NO_INDEX });
	}
	struct stall *stall = &tail->stalls.items[index];
	stall->reach_ns = GREATER(stall->reach_ns, delay->time.end_ns);
	if (delay->held_ns > stall->held_ns) {
		stall->worst = finder->journey.request;
		stall->time = delay->time;
		stall->held_ns = delay->held_ns;
	}
	return index;
}

static void join(struct finder *finder, struct slow_request *slow, bool was_walked)
{
	struct stall *stalls = finder->tail->stalls.items, *stall = &stalls[finder->previous];
	slow->stall = finder->previous;
	stall->excess_ns += request_ns(slow->request) - finder->tail->p50_ns;
	if (!was_walked && stall->held_up < 2) {
		stall->like_it++;
		return;
	}
	stall->held_up++;
	stall->drained_ns = GREATER(stall->drained_ns, slow->request->answered_ns);
	if (stall->held_up > 1 &&
	    (finder->queue == NO_INDEX || stall->drained_ns > stalls[finder->queue].drained_ns))
		finder->queue = finder->previous;
}

static bool may_walk(const struct finder *finder, const struct slow_request *slow)
{
	const struct timeline *timeline = finder->tail->graph->timeline;
	return finder->walked_ns <= WALKS_AN_INSTANT * (slow->request->arrived_ns -
							timeline->from_ns + timeline->observed_ns);
}

void stalls_find(struct tail *tail, struct walker *walker)
{
	struct finder finder = { tail, .queue = NO_INDEX, .previous = NO_INDEX };
	size_t run = 0;
	VECTOR_EACH(slow, &tail->slow) {
		run = slow->request->arrived_ns >= finder.drained_ns ? 1 : run + 1;
		/* It takes two to tell whether one waits behind the other. */
		bool walks = run <= 2 || may_walk(&finder, slow);
		if (walks) {
			journey_walk(&finder.journey, walker, slow->request);
			finder.walked_ns += request_ns(slow->request);
			struct delay delay = delay_of(&finder);
			finder.previous = place(&finder, &delay);
		}
		join(&finder, slow, walks);
		tail->troubled_ns +=
			GREATER(slow->request->answered_ns -
					GREATER(finder.drained_ns, slow->request->arrived_ns),
				0);
		finder.drained_ns = GREATER(finder.drained_ns, slow->request->answered_ns);
	}
	journey_release(&finder.journey);
	map_release(&finder.latest);
}
