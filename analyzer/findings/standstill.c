#include "analyzer/findings/standstill.h"

#include "analyzer/waits/places.h"

/* The waits that did end at one place in the code. */
struct precedent {
	int64_t longest_ns;
	uint64_t handovers; /* When threads ended them, as an activity's spread. */
};

struct standstill {
	struct interval time;
	bool began_unseen, has_ended;
	const struct activity *wait;
	const struct wait_sample *seen, *blocked; /* The latest, and the latest with a blocker. */
};

struct standstills standstills_start(const struct graph *graph)
{
	const struct policy *policy = graph->policy;
	double window_ns = (double)(graph->timeline->to_ns - graph->timeline->from_ns);
	return (struct standstills){ graph,
				     .least_ns = (int64_t)GREATER(
					     policy->stopped_share * window_ns,
					     policy->least_repeats * policy->least_observed_ns) };
}

void standstills_release(struct standstills *standstills)
{
	map_release(&standstills->by_place);
	free(standstills->precedents.items);
}

/* What it waited for while dying does not count. */
static bool find_last_wait(const struct thread *thread, struct cursor *cursor)
{
	return track_seek(&thread->track, cursor,
			  LESSER(thread->track.end_ns - 1, thread->killed_ns) + 1) &&
	       (cursor->segment.state == STATE_BLOCKED ||
		track_previous_wait(&thread->track, cursor));
}

static void extend(const struct waits *waits, uint32_t thread, const struct cursor *cursor,
		   struct standstill *still)
{
	const struct wait_sample *seen = sample_index_find(waits->index, thread, &cursor->segment);
	still->time.start_ns = cursor->segment.start_ns;
	still->began_unseen = cursor->segment.flags & SEGMENT_OPEN_START;
	if (!still->wait || still->wait->place.stack == NO_INDEX)
		still->wait = waits_activity(waits, thread, cursor);
	still->seen = still->seen ?: seen;
	if (!still->blocked && seen && blocker_is_known(seen->blocker))
		still->blocked = seen;
}

/* False if the thread got some work done in between. Waiting for a CPU is none, however long. */
static bool step_to_previous_wait(const struct waits *waits, const struct thread *thread,
				  struct cursor *cursor)
{
	int64_t worked_ns = 0;
	while (track_previous(&thread->track, cursor)) {
		if (cursor->segment.state == STATE_BLOCKED)
			return (double)worked_ns < waits->timeline->policy->least_observed_ns;
		if (cursor->segment.state != STATE_RUNNABLE)
			worked_ns += segment_ns(&cursor->segment);
	}
	return false;
}

/* A lock may be waited for in slices, as a JVM's monitors are. */
static bool is_retried(const struct waits *waits, uint32_t thread, const struct cursor *earlier,
		       const struct standstill *still)
{
	return earlier->segment.other == ACTOR_TIMER &&
	       waits_activity(waits, thread, earlier)->cause.kind == WAIT_LOCK &&
	       (still->wait->cause.kind == WAIT_LOCK || still->wait->place.stack == NO_INDEX);
}

static bool find_stop(const struct standstills *standstills, uint32_t index,
		      struct standstill *still)
{
	const struct waits *waits = standstills->graph->waits;
	const struct thread *thread = &waits->timeline->threads.items[index];
	struct cursor cursor = { 0 };
	*still = (struct standstill){ 0 };
	if (!find_last_wait(thread, &cursor))
		return false;
	still->time.end_ns = cursor.segment.end_ns;
	extend(waits, index, &cursor, still);
	/* The kernel can throttle a thread for seconds, but that ends by itself. */
	if (!(cursor.segment.flags & SEGMENT_OPEN_END) ||
	    still->wait->cause.kind == WAIT_KERNEL_TIMER)
		return false;
	while (step_to_previous_wait(waits, thread, &cursor) &&
	       is_retried(waits, index, &cursor, still))
		extend(waits, index, &cursor, still);
	return interval_ns(still->time) >= standstills->least_ns;
}

/* A stalled writer gets on in rare bursts, and the recording may end soon after one. */
static bool find_stall(const struct standstills *standstills, uint32_t thread,
		       struct standstill *still)
{
	const struct waits *waits = standstills->graph->waits;
	struct range own = waits->index->waiters_of[thread];
	for (uint32_t i = own.end; waits->index->far_ends.count && i > own.first; i--) {
		const struct wait_sample *seen = &waits->index->waiters.items[i - 1];
		struct cursor cursor = { 0 };
		if (!wait_sample_is_stall(waits->timeline, seen) ||
		    segment_ns(&seen->wait) < standstills->least_ns ||
		    !track_seek(&waits->timeline->threads.items[thread].track, &cursor,
				seen->wait.end_ns - 1))
			continue;
		*still = (struct standstill){ .time.end_ns = seen->wait.end_ns, .has_ended = true };
		extend(waits, thread, &cursor, still);
		return true;
	}
	return false;
}

static bool find(const struct standstills *standstills, uint32_t thread, struct standstill *still)
{
	return find_stop(standstills, thread, still) || find_stall(standstills, thread, still);
}

bool standstill_found(const struct standstills *standstills, uint32_t thread)
{
	struct standstill still;
	return find(standstills, thread, &still);
}

static const frame_vector *frames_of(const struct waits *waits, const struct activity *wait)
{
	return wait && wait->place.stack != NO_INDEX
		       ? stacks_outline(waits->stacks, wait->place.stack)
		       : NULL;
}

static enum snag snag_of(const struct waits *waits, const struct standstill *still,
			 struct blocker blocker)
{
	const struct cause *cause = &still->wait->cause;
	if (cause_is(cause->name, "process.stopped"))
		return SNAG_SUSPENDED;
	if ((cause->kind == WAIT_LOCK && still->seen) || blocker.kind == BLOCKER_MUTEX)
		return SNAG_LOCK;
	if (blocker.kind == BLOCKER_READER || cause_is(cause->name, "pipe.write") ||
	    cause_is(cause->name, "socket.write") || cause_is(cause->name, "terminal.write"))
		return SNAG_FULL;
	if (blocker.kind == BLOCKER_ANSWER || blocker.kind == BLOCKER_UNREAD)
		return blocker.kind == BLOCKER_ANSWER ? SNAG_ANSWER : SNAG_UNREAD;
	if (blocker.kind == BLOCKER_JOIN)
		return SNAG_JOIN;
	if (cause_is(cause->name, "process.child"))
		return SNAG_CHILD;
	const frame_vector *frames = frames_of(waits, still->wait);
	return places_await_task(frames) && places_in_pool(frames) ? SNAG_POOL : SNAG_NONE;
}

/* A thread that goes on is shown where it last ran, if it mostly runs. */
static void place_moving(const struct graph *graph, struct stuck *stuck)
{
	const struct sample_index *index = graph->waits->index;
	const struct thread *thread = &graph->timeline->threads.items[stuck->thread];
	struct range samples = index->running_of[stuck->thread];
	stuck->is_moving = true;
	if (thread->state_ns[STATE_RUNNING] < thread->state_ns[STATE_BLOCKED])
		return;
	stuck->wait = NULL;
	stuck->site = (struct site){ .user_stack = NO_INDEX };
	stuck->stack = samples.end ? index->running.items[samples.end - 1].stack : NO_INDEX;
}

struct stuck standstill_describe(const struct standstills *standstills, uint32_t thread)
{
	const struct waits *waits = standstills->graph->waits;
	struct standstill still;
	bool is_still = find(standstills, thread, &still);
	struct stuck stuck = stuck_start(thread, waits->groups->of[thread]);
	stuck.time = still.time;
	stuck.began_unseen = still.began_unseen;
	stuck.has_ended = still.has_ended;
	stuck.wait = still.wait;
	if (still.wait) {
		stuck.stack = still.wait->place.stack;
		stuck.site = *waits_site(waits, still.wait);
	}
	if (still.seen) {
		stuck.site.futex = still.seen->object.futex;
		stuck.site.symbol = still.seen->object.symbol;
		stuck.site.file = still.seen->object.file;
	}
	if (!is_still || !still.wait) {
		place_moving(standstills->graph, &stuck);
		return stuck;
	}
	struct blocker blocker = still.blocked ? still.blocked->blocker : NO_BLOCKER;
	stuck.snag = snag_of(waits, &still, blocker);
	if (still.blocked && stuck.snag != SNAG_NONE && stuck.snag != SNAG_SUSPENDED) {
		stuck.blocker = blocker;
		stuck.blocker_ns = still.blocked->blocker_ns;
		stuck.holder = still.blocked->holder;
		stuck.far = still.blocked->far;
	}
	return stuck;
}

static void list_precedents(struct standstills *standstills)
{
	const struct waits *waits = standstills->graph->waits;
	VECTOR_EACH(wait, &waits->activities) {
		if (!wait->count || wait->logged_waker == ACTOR_UNKNOWN ||
		    wait->place.stack == NO_INDEX)
			continue;
		struct precedent *precedent =
			MAP_ITEM(&standstills->by_place, &standstills->precedents,
				 stacks_user_part(waits->stacks, wait->place.stack),
				 (struct precedent){ 0 });
		precedent->longest_ns = GREATER(precedent->longest_ns, wait->longest_ns);
		precedent->handovers |= actor_is_thread(wait->logged_waker) ? wait->spread : 0;
	}
}

bool standstill_is_usual(struct standstills *standstills, const struct stuck *stuck)
{
	const struct timeline *timeline = standstills->graph->timeline;
	if (!standstills->precedents.count)
		list_precedents(standstills);
	uint32_t index = stuck->stack == NO_INDEX
				 ? NO_INDEX
				 : map_get(&standstills->by_place,
					   stacks_user_part(standstills->graph->waits->stacks,
							    stuck->stack));
	if (index >= standstills->precedents.count)
		return false;
	const struct precedent *precedent = &standstills->precedents.items[index];
	if (stuck->snag != SNAG_LOCK)
		return 2 * precedent->longest_ns >= interval_ns(stuck->time);
	double slot = 64 * RATIO(stuck->time.end_ns - standstills->least_ns - timeline->from_ns,
				 timeline->to_ns - timeline->from_ns);
	return precedent->handovers >> (int)LESSER(GREATER(slot + 1, 0), 63);
}

bool thread_works_since(const struct graph *graph, uint32_t index, int64_t start_ns)
{
	const struct thread *thread = &graph->timeline->threads.items[index];
	struct interval period = { start_ns, LESSER(thread->track.end_ns, thread->killed_ns) };
	int64_t busy_ns = 0, waits = 0, jobs = 0;
	struct cursor cursor = { 0 };
	for (bool more = track_seek(&thread->track, &cursor, period.end_ns);
	     more && cursor.segment.end_ns > start_ns;
	     more = track_previous(&thread->track, &cursor)) {
		const struct segment *segment = &cursor.segment;
		bool is_wait = segment->state == STATE_BLOCKED && segment->start_ns > start_ns;
		if (segment->state == STATE_RUNNING ||
		    (segment->flags & (SEGMENT_UNINTERRUPTIBLE | SEGMENT_OPEN_END)) ==
			    SEGMENT_UNINTERRUPTIBLE)
			busy_ns += interval_overlap(period, segment->start_ns, segment->end_ns);
		waits += is_wait;
		jobs += is_wait && !(segment->flags & SEGMENT_RETRY);
	}
	return RATIO(busy_ns, graph->timeline->to_ns - start_ns) >= graph->policy->active_share ||
	       (jobs > 1 && RATIO(jobs, waits) >= graph->policy->dominant_share);
}

bool thread_keeps_house(const struct graph *graph, uint32_t thread)
{
	struct cursor cursor = { 0 };
	return find_last_wait(&graph->timeline->threads.items[thread], &cursor) &&
	       places_keep_house(
		       frames_of(graph->waits, waits_activity(graph->waits, thread, &cursor)));
}
