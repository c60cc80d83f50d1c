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

/* Requests that overlap in time. Those that are not walked are taken to be like the one before. */
struct run {
	size_t length;
	uint32_t first, previous; /* Stalls. */
	int64_t walked_ns, drained_ns;
};

struct finder {
	struct tail *tail;
	struct journey journey;
	struct map latest; /* The latest stall, by hold and thread. */
	uint32_t queue;    /* Of those that several wait behind, the last to drain; or NO_INDEX. */
	/* Long polls overlap with everything, so what waits for nothing visible runs apart. */
	struct run held, parked;
	int64_t shortest_parked_ns;
};

/* Before the first slow request nothing queued, so whoever held that up first set the rest off. */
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
	const struct policy *policy = finder->tail->graph->policy;
	const struct tally_entry *most = tally_heaviest(&times);
	uint64_t key = most->key;
	if (finder->journey.request->arrived_ns >= finder->held.drained_ns &&
	    key >> 32 != HOLD_UNSEEN)
		VECTOR_EACH(step, &finder->journey.steps) {
			uint64_t earlier = holder_key(holder_of(step));
			if (earlier >> 32 != HOLD_UNSEEN &&
			    (double)interval_ns(step->time) >= policy->least_stall_ns &&
			    RATIO(tally_sum(&times, earlier), most->sum) >= policy->frequent_share)
				key = earlier;
		}
	return (struct holder){ key >> 32, (uint32_t)key };
}

static struct delay delay_of(const struct finder *finder)
{
	const struct request *request = finder->journey.request;
	struct delay delay = { main_holder(finder), NO_INDEX,
			       .time = { request->arrived_ns, request->answered_ns } };
	int64_t longest_ns = 0;
	VECTOR_EACH(step, &finder->journey.steps) {
		if (!holder_has_step(delay.holder, step))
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
	       (delay->holder.hold != HOLD_WORK ||
		(delay->own_ns <= finder->tail->slow_ns &&
		 tally_sum(&finder->tail->typical_ns, holder_key(delay->holder))));
}

/* The walk of one request may lose a trail that the walk of its neighbour could follow. */
static bool is_within_known_stall(const struct finder *finder, const struct delay *delay)
{
	if (delay->holder.hold != HOLD_UNSEEN || !finder->held.length)
		return false;
	struct interval known = finder->tail->stalls.items[finder->held.previous].time;
	return RATIO(interval_overlap(known, delay->time.start_ns, delay->time.end_ns),
		     interval_ns(delay->time)) >= finder->tail->graph->policy->saturated_share;
}

static uint32_t place(struct finder *finder, const struct delay *delay)
{
	struct tail *tail = finder->tail;
	if (is_within_known_stall(finder, delay))
		return finder->held.previous;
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
					    .root = index, .cause = NO_INDEX });
	}
	struct stall *stall = &tail->stalls.items[index];
	stall->reach_ns = GREATER(stall->reach_ns, delay->time.end_ns);
	VECTOR_EACH(step, &finder->journey.steps)
		if (holder_has_step(delay->holder, step))
			tally_add(&tail->origins, map_pair(index, step->origin->first_alike),
				  interval_ns(step->time));
	if (delay->held_ns > stall->held_ns) {
		stall->worst = finder->journey.request;
		stall->time = delay->time;
		stall->held_ns = delay->held_ns;
	}
	return index;
}

static void join(struct finder *finder, struct run *run, struct slow_request *slow, bool was_walked)
{
	struct tail *tail = finder->tail;
	const struct request *request = slow->request;
	struct stall *stalls = tail->stalls.items, *stall = &stalls[run->previous];
	if (request->arrived_ns >= run->drained_ns)
		*run = (struct run){ 0, run->previous, run->previous, run->walked_ns,
				     request->arrived_ns };
	run->length++;
	tail->troubled_ns +=
		run == &finder->held ? GREATER(request->answered_ns - run->drained_ns, 0) : 0;
	run->drained_ns = GREATER(run->drained_ns, request->answered_ns);
	slow->stall = run->previous;
	stall->root = stall->held_up ? stall->root : run->first;
	stall->excess_ns += request_ns(request) - tail->p50_ns;
	if (!was_walked && stall->held_up < 2) {
		stall->like_it++;
		return;
	}
	stall->held_up++;
	stall->drained_ns = GREATER(stall->drained_ns, request->answered_ns);
	if (stall->held_up > 1 && run == &finder->held &&
	    (finder->queue == NO_INDEX || stall->drained_ns > stalls[finder->queue].drained_ns))
		finder->queue = run->previous;
}

/* It takes two to tell whether one waits behind the other. */
static bool may_walk(const struct timeline *timeline, const struct run *run,
		     const struct request *request)
{
	return request->arrived_ns >= run->drained_ns || run->length < 2 ||
	       run->walked_ns <= WALKS_AN_INSTANT * (request->arrived_ns - timeline->from_ns +
						     timeline->observed_ns);
}

/* Returns the run that it turns out to belong to. */
static struct run *walk(struct finder *finder, struct walker *walker, const struct request *request)
{
	journey_walk(&finder->journey, walker, request);
	struct delay delay = delay_of(finder);
	uint32_t index = place(finder, &delay);
	struct run *run = &finder->held;
	if (finder->tail->stalls.items[index].holder.hold == HOLD_UNSEEN) {
		run = &finder->parked;
		if (request->arrived_ns >= run->drained_ns ||
		    request_ns(request) < finder->shortest_parked_ns)
			finder->shortest_parked_ns = request_ns(request);
	}
	run->previous = index;
	return run;
}

void stalls_find(struct tail *tail, struct walker *walker)
{
	struct finder finder = { tail, .queue = NO_INDEX };
	VECTOR_EACH(slow, &tail->slow) {
		const struct request *request = slow->request;
		struct run *run =
			request->arrived_ns < finder.parked.drained_ns &&
					2 * request_ns(request) >= finder.shortest_parked_ns
				? &finder.parked
				: &finder.held;
		bool walks = may_walk(tail->graph->timeline, run, request);
		run->walked_ns += walks ? request_ns(request) : 0;
		join(&finder, walks ? walk(&finder, walker, request) : run, slow, walks);
	}
	journey_release(&finder.journey);
	map_release(&finder.latest);
}
