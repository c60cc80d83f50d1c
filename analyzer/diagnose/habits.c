#include "analyzer/diagnose/habits.h"

#include <math.h>

#include "analyzer/graph/retries.h"
#include "common/units.h"

/* Handling even a small request takes longer than finding that there is none. */
#define FALSE_WAKING_RUN_NS (30 * MICROSECOND)

struct observer {
	const struct graph *graph;
	const struct links *links;
	uint32_t thread;
	struct retries retries;
	uint32_t previous_waker, previous_flags, previous_site; /* Of its latest wait. */
	int64_t ran_ns, last_alarm_ns, last_period_ns, last_length_ns;
	struct segment sleep; /* Its latest, with the timeouts that were part of it. */
	struct map *wakers;
};

static void spread_add(struct spread *spread, int64_t value)
{
	spread->count++;
	spread->sum += (double)value;
	spread->squares += (double)value * (double)value;
}

double spread_width(const struct spread *spread)
{
	double mean = RATIO(spread->sum, spread->count);
	return sqrt(GREATER(RATIO(spread->squares, spread->count) - mean * mean, 0));
}

static void end_sleep(struct observer *observer, struct habits *habits)
{
	const struct segment *sleep = &observer->sleep;
	if (!segment_ns(sleep) || sleep->flags & SEGMENT_OPEN_START)
		return;
	spread_add(&habits->sleep_lengths, segment_ns(sleep));
	int64_t period_ns = observer->last_alarm_ns ? sleep->end_ns - observer->last_alarm_ns : 0;
	if (period_ns)
		spread_add(&habits->sleep_periods, period_ns);
	int64_t step_ns = period_ns - observer->last_period_ns;
	if (llabs(step_ns) < period_ns / 20) {
		spread_add(&habits->period_sums, period_ns + observer->last_period_ns);
		spread_add(&habits->period_steps, step_ns);
		habits->made_up +=
			llabs(step_ns) < llabs(segment_ns(sleep) - observer->last_length_ns);
	}
	observer->last_alarm_ns = sleep->end_ns;
	observer->last_period_ns = period_ns;
	observer->last_length_ns = segment_ns(sleep);
}

static void observe_sleep(struct observer *observer, const struct segment *wait,
			  struct habits *habits)
{
	bool goes_on = wait->flags & SEGMENT_RETRY && observer->previous_waker == ACTOR_TIMER;
	habits->sleeps++;
	habits->polls += goes_on;
	if (goes_on) {
		observer->sleep.end_ns = wait->end_ns;
		return;
	}
	end_sleep(observer, habits);
	observer->sleep = *wait;
}

static void observe_waking(struct observer *observer, uint32_t waker, struct habits *habits)
{
	habits->wakings++;
	const uint32_t *vertex_of = observer->graph->vertex_of_thread;
	if (vertex_of[waker] == vertex_of[observer->thread] ||
	    map_get(observer->wakers, waker) != NO_INDEX)
		return;
	map_set(observer->wakers, waker, 0);
	ARRAY_EACH(count, observer->graph->timeline->threads.items[waker].waits)
		habits->waker_waits += *count;
}

/*
 * The kernel waits several times within one call, and none of that is the program's doing.
 * Peers that hand work back and forth are not woken in vain either.
 */
static bool was_woken_by_other_group(const struct observer *observer)
{
	if (!actor_is_thread(observer->previous_waker) ||
	    observer->previous_flags & SEGMENT_UNINTERRUPTIBLE)
		return false;
	const struct graph *graph = observer->graph;
	uint32_t waker = graph_vertex_of(graph, observer->previous_waker);
	return waker != graph->vertex_of_thread[observer->thread] &&
	       !graph_vertex(graph, waker)->in_kernel;
}

static void observe_wait(struct observer *observer, const struct cursor *cursor, int64_t length_ns,
			 struct habits *habits)
{
	const struct graph *graph = observer->graph;
	const struct segment *wait = &cursor->segment;
	const struct activity *activity = graph_activity(graph, observer->thread, cursor);
	bool is_at_lock = links_is_lock_timeout(observer->links, activity);
	if (is_at_lock)
		observer->retries = (struct retries){ 0 };
	int64_t retry_ns =
		is_at_lock ? 0
			   : retries_feed(&observer->retries, graph, wait, activity->place.site);
	if (is_at_lock || activity->waker == activity->vertex)
		habits->peer_wait_ns += length_ns + retry_ns;
	else if (wait->other == ACTOR_TIMER)
		observe_sleep(observer, wait, habits);
	if (actor_is_thread(wait->other))
		observe_waking(observer, actor_index(wait->other), habits);
	habits->false_wakings += wait->flags & SEGMENT_RETRY &&
				 was_woken_by_other_group(observer) &&
				 observer->ran_ns < FALSE_WAKING_RUN_NS &&
				 activity->place.site == observer->previous_site;
	observer->previous_waker = wait->other;
	observer->previous_flags = wait->flags;
	observer->previous_site = activity->place.site;
	observer->ran_ns = 0;
}

static void observe(const struct links *links, uint32_t thread, struct period period,
		    struct map *wakers, struct habits *habits)
{
	const struct track *track = &links->graph->timeline->threads.items[thread].track;
	struct observer observer = {
		.graph = links->graph, .links = links, .thread = thread, .wakers = wakers
	};
	struct cursor cursor = { 0 };
	const struct segment *segment = &cursor.segment;
	for (bool more = track_seek(track, &cursor, GREATER(period.from_ns, track->start_ns) + 1);
	     more && segment->start_ns < period.to_ns; more = track_next(track, &cursor)) {
		int64_t length_ns = period_overlap(period, segment->start_ns, segment->end_ns);
		habits->life_ns += segment->state == STATE_UNKNOWN ? 0 : length_ns;
		habits->running_ns += segment->state == STATE_RUNNING ? length_ns : 0;
		observer.ran_ns += segment->state == STATE_RUNNING ? length_ns : 0;
		if (segment->state == STATE_BLOCKED)
			observe_wait(&observer, &cursor, length_ns, habits);
	}
}

struct habits habits_of(const struct links *links, uint32_t vertex, struct period period)
{
	struct habits habits = { 0 };
	SCOPED(map_release) struct map wakers = { 0 };
	VECTOR_EACH(thread, &graph_vertex(links->graph, vertex)->threads)
		observe(links, *thread, period, &wakers, &habits);
	return habits;
}
