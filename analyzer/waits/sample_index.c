#include "analyzer/waits/sample_index.h"

#include "common/units.h"

/* How far a sample's stamp may lie from that of its event. Emulated machines need this much. */
#define STAMP_SLACK_NS MILLISECOND
struct matcher {
	const struct timeline *timeline;
	struct sample_index *index;
	struct lives lives;
};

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

/*
 * glibc waits for a timed, robust or inheriting mutex in functions that only its debug file names.
 * Other libraries reach a futex through syscall(), which always has a name.
 */
static bool is_unnamed_in_c_library(const struct sample_index *index, uint32_t stack)
{
	VECTOR_EACH(frame, stacks_outline(index->samples->stacks, stack))
		if (!frame->in_kernel)
			return frame->in_runtime && !frame->is_named;
	return false;
}

/* The recorder goes by the memory at a futex, which may only look like that of a lock. */
static bool blocker_fits(const struct sample_index *index, const struct sample *sample)
{
	enum blocker_kind kind = sample->blocker.kind;
	if (kind != BLOCKER_MUTEX && kind != BLOCKER_ABANDONED && kind != BLOCKER_JOIN)
		return blocker_is_known(sample->blocker);
	const char *cause = sample_index_cause(index, sample->stack).name;
	if (cause_is(cause, "sync.futex"))
		return kind == BLOCKER_JOIN ||
		       (kind == BLOCKER_MUTEX && is_unnamed_in_c_library(index, sample->stack));
	return cause_is(cause, kind == BLOCKER_JOIN ? "sync.join" : "lock.user");
}

static void match(struct matcher *matcher, const struct sample *sample)
{
	struct sample_index *index = matcher->index;
	int64_t time_ns = sample->time_ns;
	uint32_t thread =
		lives_find(&matcher->lives, sample->host,
			   sample->kind == SAMPLE_WAKER ? sample->wakee : sample->tid, time_ns);
	if (thread == NO_INDEX || sample->stack == NO_INDEX)
		return;
	const struct track *track = &matcher->timeline->threads.items[thread].track;
	struct cursor cursor = { 0 };
	if (!track_seek(track, &cursor, time_ns))
		return;
	const struct segment *wait = &cursor.segment;
	if (sample->kind == SAMPLE_CPU && !(wait->flags & SEGMENT_SPIN)) {
		if (!stacks_in_interrupt(index->samples->stacks, sample->stack))
			VECTOR_PUSH(&index->running,
				    (struct cpu_sample){ time_ns, thread, sample->stack });
	} else if (sample->kind == SAMPLE_WAKER) {
		/* The thread that an interrupt landed on is not the waker. */
		if (find_wait_at_waking(track, &cursor, time_ns) &&
		    wait->other == actor_of_thread(lives_find(&matcher->lives, sample->host,
							      sample->tid, time_ns)))
			VECTOR_PUSH(&index->wakers,
				    (struct wait_sample){ *wait, thread, sample->stack, NO_INDEX,
							  .sample = sample });
	} else if (sample->kind == SAMPLE_SWITCH ? find_wait_after_switch(track, &cursor, time_ns)
						 : wait->state == STATE_BLOCKED) {
		struct wait_facts facts =
			thread_wait_facts(&matcher->timeline->threads.items[thread], &cursor);
		struct wait_sample seen = { *wait,
					    thread,
					    sample->stack,
					    NO_INDEX,
					    sample,
					    .spot = facts.spot_ordinal - 1U,
					    .holder = NO_INDEX };
		if (blocker_fits(index, sample)) {
			seen.blocker = sample->blocker;
			seen.blocker_ns = blocker_is_known(sample->blocker) ? time_ns : 0;
			if (seen.blocker.id && seen.blocker.kind != BLOCKER_ABANDONED)
				seen.holder = lives_find(&matcher->lives, sample->host,
							 seen.blocker.id, time_ns);
		}
		VECTOR_PUSH(&index->waiters, seen);
	}
}

/* Who is stuck is judged by the waits that never ended, so these are listed if their key tells. */
static void match_last_waits(struct sample_index *index, const struct map *stack_by_key)
{
	const struct timeline *timeline = index->timeline;
	VECTOR_EACH(thread, &timeline->threads) {
		struct cursor last = { 0 };
		if (!thread->wait_facts.count || !track_previous_wait(&thread->track, &last))
			continue;
		/* A kill may have ended the one before. */
		while (!(last.segment.flags & SEGMENT_OPEN_END) &&
		       last.segment.start_ns > thread->killed_ns &&
		       track_previous_wait(&thread->track, &last))
			continue;
		uint32_t ordinal = thread_wait_facts(thread, &last).spot_ordinal;
		uint32_t stack =
			ordinal && last.segment.flags & SEGMENT_OPEN_END
				? map_get(stack_by_key, timeline->spots.items[ordinal - 1].key)
				: NO_INDEX;
		if (stack != NO_INDEX)
			VECTOR_PUSH(&index->waiters,
				    (struct wait_sample){
					    last.segment, thread - timeline->threads.items, stack,
					    NO_INDEX, .spot = ordinal - 1, .holder = NO_INDEX });
	}
}

static uint32_t process_at(const struct matcher *matcher, uint32_t host, int32_t pid,
			   int64_t stamp_ns)
{
	const struct timeline *timeline = matcher->timeline;
	int64_t time_ns = GREATER(host_time_of_stamp(&timeline->hosts.items[host], stamp_ns),
				  timeline->from_ns);
	uint32_t thread = lives_find(&matcher->lives, host, pid, time_ns + STAMP_SLACK_NS);
	return thread == NO_INDEX ? NO_INDEX : timeline->threads.items[thread].process;
}

static void match_dumps(const struct matcher *matcher)
{
	struct sample_index *index = matcher->index;
	const struct samples *samples = index->samples;
	index->process_of_dump = NEW_ARRAY(uint32_t, samples->dumps.count);
	index->thread_of_task = NEW_ARRAY(uint32_t, samples->tasks.count);
	VECTOR_EACH(dump, &samples->dumps) {
		uint32_t leader =
			lives_find(&matcher->lives, dump->host, dump->pid, dump->start_ns);
		index->process_of_dump[dump - samples->dumps.items] =
			leader == NO_INDEX ? NO_INDEX
					   : matcher->timeline->threads.items[leader].process;
		for (uint32_t i = dump->first; i < dump->end; i++) {
			int32_t tid = samples->tasks.items[i].tid;
			index->thread_of_task[i] =
				tid ? lives_find(&matcher->lives, dump->host, tid, dump->start_ns)
				    : NO_INDEX;
		}
	}
}

static bool were_read_together(const struct recorded_limit *a, const struct recorded_limit *b)
{
	return a->pid == b->pid && a->time_ns == b->time_ns;
}

static void match_unread(const struct matcher *matcher, uint32_t host,
			 const struct samples_file *file)
{
	const struct timeline *timeline = matcher->timeline;
	const struct host *clock = &timeline->hosts.items[host];
	SCOPED(map_release) struct map by_listener = { 0 };
	struct sample_index *index = matcher->index;
	VECTOR_EACH(seen, &file->unread) {
		struct unread_connections unread = {
			process_at(matcher, host, seen->pid, seen->time_ns),
			seen->connections,
			seen->port,
			{ GREATER(host_time_of_stamp(clock, seen->since_ns), timeline->from_ns),
			  host_time_of_stamp(clock, seen->time_ns) }
		};
		if (unread.process == NO_INDEX || unread.time.end_ns > timeline->to_ns ||
		    unread.time.start_ns >= unread.time.end_ns)
			continue;
		*MAP_ITEM(&by_listener, &index->unread, map_pair(seen->pid, seen->port), unread) =
			unread;
	}
}

static void match_processes(const struct matcher *matcher, uint32_t host)
{
	struct sample_index *index = matcher->index;
	const struct samples_file *file = samples_of_host(index->samples, host)->file;
	if (!file)
		return;
	match_unread(matcher, host, file);
	VECTOR_EACH(command, &file->commands) {
		uint32_t process = process_at(matcher, host, command->pid, command->time_ns);
		if (process != NO_INDEX)
			index->command_of[process] = command->text;
	}
	VECTOR_EACH(limit, &file->limits)
		if (limit == file->limits.items || !were_read_together(limit, limit - 1))
			map_set(&index->limits_of,
				process_at(matcher, host, limit->pid, limit->time_ns),
				limit - file->limits.items);
}

/* A child that has not run a program of its own has no entry, and is where its parent is. */
struct recorded_limits sample_index_limits(const struct sample_index *index, uint32_t process)
{
	uint32_t first = NO_INDEX, host = 0;
	for (int up = 0; first == NO_INDEX && process != NO_INDEX && up < MOST_CGROUP_DEPTH; up++) {
		first = map_get(&index->limits_of, process);
		const struct process *child = &index->timeline->processes.items[process];
		const struct thread *leader = &index->timeline->threads.items[child->leader];
		host = leader->host;
		process = leader->born ? child->parent : NO_INDEX;
	}
	if (first == NO_INDEX)
		return (struct recorded_limits){ 0 };
	const struct samples_file *file = samples_of_host(index->samples, host)->file;
	struct recorded_limits limits = { file->limits.items + first, 0 };
	while (first + limits.count < file->limits.count &&
	       were_read_together(limits.items + limits.count, limits.items))
		limits.count++;
	return limits;
}

/* Of two samples of one wait, that from the switch has all the registers, so it comes first. */
static int by_thread_and_start(const void *left, const void *right)
{
	const struct wait_sample *a = left, *b = right;
	return COMPARE(a->thread, b->thread)
		       ?: COMPARE(a->wait.start_ns, b->wait.start_ns) ?: COMPARE(!a->sample, !b->sample) ?: COMPARE(a->sample, b->sample);
}

static int by_thread_and_time(const void *left, const void *right)
{
	const struct cpu_sample *a = left, *b = right;
	return COMPARE(a->thread, b->thread) ?: COMPARE(a->time_ns, b->time_ns);
}

static void index_by_thread(struct sample_index *index)
{
	wait_sample_vector *waiters = &index->waiters;
	VECTOR_SORT(waiters, by_thread_and_start);
	uint32_t kept = 0;
	VECTOR_EACH(seen, waiters) {
		struct wait_sample *same = kept ? &waiters->items[kept - 1] : NULL;
		if (same && same->thread == seen->thread &&
		    same->wait.start_ns == seen->wait.start_ns) {
			if (blocker_is_known(seen->blocker) &&
			    seen->blocker_ns >= same->blocker_ns) {
				same->blocker_ns = seen->blocker_ns;
				same->blocker = seen->blocker;
				same->holder = seen->holder;
			}
			continue;
		}
		range_extend(&index->waiters_of[seen->thread], kept);
		waiters->items[kept++] = *seen;
	}
	waiters->count = kept;
	VECTOR_SORT(&index->running, by_thread_and_time);
	VECTOR_EACH(taken, &index->running)
		range_extend(&index->running_of[taken->thread], taken - index->running.items);
}

struct sample_index *sample_index_make(const struct timeline *timeline,
				       const struct samples *samples, struct causes *causes)
{
	size_t count = timeline->threads.count;
	struct sample_index *index = NEW(struct sample_index);
	*index = (struct sample_index){ timeline, samples, .causes = causes };
	index->waiters_of = NEW_ARRAY(struct range, count);
	index->running_of = NEW_ARRAY(struct range, count);
	index->hints = NEW_ARRAY(uint32_t, count + 1);
	index->command_of = NEW_ARRAY(const char *, timeline->processes.count);
	struct matcher matcher = { timeline, index, lives_list(timeline) };
	VECTOR_EACH(sample, &samples->all)
		match(&matcher, sample);
	for (uint32_t host = 0; host < timeline->hosts.count; host++)
		match_processes(&matcher, host);
	match_dumps(&matcher);
	SCOPED(map_release) struct map stack_by_key = visits_stacks_by_key(samples);
	match_last_waits(index, &stack_by_key);
	index_by_thread(index);
	far_ends_fill(index, &matcher.lives);
	lives_release(&matcher.lives);
	visits_fill(index, &stack_by_key);
	sites_fill(index);
	interpreted_fill(index);
	return index;
}

void sample_index_free(struct sample_index *index)
{
	if (!index)
		return;
	free(index->sites.items);
	free(index->waiters.items);
	free(index->wakers.items);
	free(index->running.items);
	free(index->visits.items);
	free(index->visits_of);
	free(index->visit_of_spot);
	names_release(&index->paths);
	free(index->waiters_of);
	free(index->running_of);
	free(index->hints);
	free(index->process_of_dump);
	free(index->thread_of_task);
	free(index->interpreted.items);
	free(index->unread.items);
	free(index->far_ends.items);
	free(index->command_of);
	map_release(&index->limits_of);
	free(index);
}

const struct wait_sample *sample_index_find(const struct sample_index *index, uint32_t thread,
					    const struct segment *wait)
{
	struct range range = index->waiters_of[thread];
	const struct wait_sample *waiters = index->waiters.items;
	uint32_t at =
		FIRST_WHERE_NEAR(&index->hints[index->timeline->threads.count], i, range.first,
				 range.end, waiters[i].wait.start_ns >= wait->start_ns);
	return at < range.end && waiters[at].wait.start_ns == wait->start_ns ? &waiters[at] : NULL;
}

struct range sample_index_running(const struct sample_index *index, uint32_t thread,
				  int64_t start_ns, int64_t end_ns)
{
	struct range all = index->running_of[thread];
	const struct cpu_sample *running = index->running.items;
	uint32_t first = FIRST_WHERE_NEAR(&index->hints[thread], i, all.first, all.end,
					  running[i].time_ns > start_ns);
	uint32_t end = first;
	while (end < all.end && running[end].time_ns <= end_ns)
		end++;
	return (struct range){ first, end };
}
