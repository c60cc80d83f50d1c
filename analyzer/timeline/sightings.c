#include "analyzer/timeline/sightings.h"

#include "analyzer/timeline/site_table.h"
#include "common/units.h"

/* How far a sample's stamp may lie from that of its event. Emulated machines need this much. */
#define STAMP_SLACK_NS MILLISECOND
enum {
	INNERMOST_FRAMES = 5
};

struct matcher {
	const struct timeline *timeline;
	struct sightings *sightings;
	struct map latest_by_tid;
	uint32_t *earlier_life; /* For each thread: the one that had its tid before. */
};

static uint32_t life_at(const struct matcher *matcher, int32_t tid, int64_t time_ns)
{
	uint32_t index = map_get(&matcher->latest_by_tid, tid);
	for (; index != NO_INDEX; index = matcher->earlier_life[index]) {
		const struct track *track = &matcher->timeline->threads.items[index].track;
		if (track->count && track->start_ns < time_ns)
			break;
	}
	return index;
}

/* The wait may be over already when the sample is stamped, or not quite begun. */
static bool find_wait_after_switch(const struct track *track, struct cursor *cursor,
				   int64_t time_ns)
{
	const struct segment *segment = &cursor->segment;
	if (segment->state == STATE_RUNNING) {
		if (segment->end_ns - time_ns > time_ns - segment->start_ns ||
		    !track_next(track, cursor))
			return false;
	} else if (segment->state == STATE_RUNNABLE && !(segment->flags & SEGMENT_PREEMPTED)) {
		track_previous(track, cursor);
	}
	return segment->state == STATE_BLOCKED &&
	       llabs(segment->start_ns - time_ns) < STAMP_SLACK_NS;
}

static bool find_wait_at_waking(const struct track *track, struct cursor *cursor, int64_t time_ns)
{
	const struct segment *segment = &cursor->segment;
	if (segment->state == STATE_RUNNABLE)
		track_previous(track, cursor);
	return segment->state == STATE_BLOCKED && llabs(segment->end_ns - time_ns) < STAMP_SLACK_NS;
}

static void match(struct matcher *matcher, const struct sample *sample)
{
	struct sightings *sightings = matcher->sightings;
	int64_t time_ns = sample->time_ns;
	uint32_t thread = life_at(
		matcher, sample->kind == SAMPLE_WAKER ? sample->wakee : sample->tid, time_ns);
	if (thread == NO_INDEX || sample->stack == NO_INDEX)
		return;
	const struct track *track = &matcher->timeline->threads.items[thread].track;
	struct cursor cursor = { 0 };
	if (!track_seek(track, &cursor, time_ns))
		return;
	const struct segment *wait = &cursor.segment;
	if (sample->kind == SAMPLE_CPU && !(wait->flags & SEGMENT_SPIN)) {
		if (!stacks_in_interrupt(sightings->samples->stacks, sample->stack))
			VECTOR_PUSH(&sightings->ticks,
				    (struct tick){ time_ns, thread, sample->stack });
	} else if (sample->kind == SAMPLE_WAKER) {
		/* The thread that an interrupt landed on is not the waker. */
		if (find_wait_at_waking(track, &cursor, time_ns) &&
		    wait->other == actor_of_thread(life_at(matcher, sample->tid, time_ns)))
			VECTOR_PUSH(&sightings->wakers,
				    (struct sighting){ *wait, thread, sample->stack, NO_INDEX,
						       sample });
	} else if (sample->kind == SAMPLE_SWITCH ? find_wait_after_switch(track, &cursor, time_ns)
						 : wait->state == STATE_BLOCKED) {
		VECTOR_PUSH(&sightings->waiters,
			    (struct sighting){ *wait, thread, sample->stack, NO_INDEX, sample });
	}
}

static void match_commands(const struct matcher *matcher)
{
	const struct timeline *timeline = matcher->timeline;
	struct sightings *sightings = matcher->sightings;
	sightings->command_of = NEW_ARRAY(const char *, timeline->processes.count);
	if (!sightings->samples->file)
		return;
	VECTOR_EACH(command, &sightings->samples->file->commands) {
		int64_t time_ns =
			GREATER(command->time_ns - timeline->facts->origin_ns, timeline->from_ns);
		uint32_t thread = life_at(matcher, command->pid, time_ns + STAMP_SLACK_NS);
		if (thread != NO_INDEX && timeline->threads.items[thread].process != NO_INDEX)
			sightings->command_of[timeline->threads.items[thread].process] =
				command->text;
	}
}

/* Of two samples of one wait, that from the switch has all the registers, so it comes first. */
static int by_thread_and_start(const void *left, const void *right)
{
	const struct sighting *a = left, *b = right;
	return COMPARE(a->thread, b->thread)
		       ?: COMPARE(a->wait.start_ns, b->wait.start_ns) ?: COMPARE(a->sample, b->sample);
}

static int by_thread_and_time(const void *left, const void *right)
{
	const struct tick *a = left, *b = right;
	return COMPARE(a->thread, b->thread) ?: COMPARE(a->time_ns, b->time_ns);
}

static void index_by_thread(struct sightings *sightings)
{
	sighting_vector *waiters = &sightings->waiters;
	VECTOR_SORT(waiters, by_thread_and_start);
	uint32_t kept = 0;
	VECTOR_EACH(sighting, waiters) {
		if (kept && waiters->items[kept - 1].thread == sighting->thread &&
		    waiters->items[kept - 1].wait.start_ns == sighting->wait.start_ns)
			continue;
		range_extend(&sightings->waiters_of[sighting->thread], kept);
		waiters->items[kept++] = *sighting;
	}
	waiters->count = kept;
	VECTOR_SORT(&sightings->ticks, by_thread_and_time);
	VECTOR_EACH(tick, &sightings->ticks)
		range_extend(&sightings->ticks_of[tick->thread], tick - sightings->ticks.items);
}

struct sightings *sightings_find(const struct timeline *timeline, const struct samples *samples)
{
	size_t count = timeline->threads.count;
	struct sightings *sightings = NEW(struct sightings);
	sightings->samples = samples;
	sightings->waiters_of = NEW_ARRAY(struct range, count);
	sightings->ticks_of = NEW_ARRAY(struct range, count);
	sightings->tick_hints = NEW_ARRAY(uint32_t, count);
	AUTO(free) uint32_t *earlier_life = NEW_ARRAY(uint32_t, count);
	struct matcher matcher = { timeline, sightings, { 0 }, earlier_life };
	for (uint32_t i = 0; i < count; i++) {
		earlier_life[i] = map_get(&matcher.latest_by_tid, timeline->threads.items[i].tid);
		map_set(&matcher.latest_by_tid, timeline->threads.items[i].tid, i);
	}
	VECTOR_EACH(sample, &samples->all)
		match(&matcher, sample);
	match_commands(&matcher);
	map_release(&matcher.latest_by_tid);
	index_by_thread(sightings);
	site_table_fill(sightings);
	return sightings;
}

void sightings_free(struct sightings *sightings)
{
	if (!sightings)
		return;
	free(sightings->sites.items);
	free(sightings->waiters.items);
	free(sightings->wakers.items);
	free(sightings->ticks.items);
	free(sightings->waiters_of);
	free(sightings->ticks_of);
	free(sightings->tick_hints);
	free(sightings->command_of);
	free(sightings);
}

const struct sighting *sightings_of_wait(const struct sightings *sightings, uint32_t thread,
					 const struct segment *wait)
{
	struct range range = sightings->waiters_of[thread];
	const struct sighting *waiters = sightings->waiters.items;
	uint32_t at =
		FIRST_WHERE(i, range.first, range.end, waiters[i].wait.start_ns >= wait->start_ns);
	return at < range.end && waiters[at].wait.start_ns == wait->start_ns ? &waiters[at] : NULL;
}

struct range sightings_ticks_within(const struct sightings *sightings, uint32_t thread,
				    int64_t start_ns, int64_t end_ns)
{
	struct range all = sightings->ticks_of[thread];
	const struct tick *ticks = sightings->ticks.items;
	uint32_t first = FIRST_WHERE_NEAR(&sightings->tick_hints[thread], i, all.first, all.end,
					  ticks[i].time_ns > start_ns);
	uint32_t end = first;
	while (end < all.end && ticks[end].time_ns <= end_ns)
		end++;
	return (struct range){ first, end };
}

bool sightings_stack_mentions(const struct sightings *sightings, uint32_t stack, const char *text)
{
	size_t seen = 0;
	VECTOR_EACH(frame, stacks_outline(sightings->samples->stacks, stack))
		if (!frame->in_kernel && seen++ < INNERMOST_FRAMES && strstr(frame->function, text))
			return true;
	return false;
}

bool sightings_is_lock_wait(const struct sightings *sightings, const struct sighting *seen)
{
	static const char *const locks[] = { "mutex_lock", "mutex_timedlock", "mutex_clocklock",
					     "rwlock",     "lll_lock_wait",   "lock_contended",
					     "Mutex::lock" };
	bool found = false;
	ARRAY_EACH(name, locks)
		found |= seen->sample->futex &&
			 sightings_stack_mentions(sightings, seen->stack, *name);
	return found;
}
