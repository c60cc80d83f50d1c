/* Gives one cause of slow requests its places in the code, its rhythm and its remedy. */
#include "analyzer/findings/finding.h"
#include "analyzer/findings/grounds.h"
#include "analyzer/findings/parts.h"
#include "analyzer/findings/services.h"
#include "analyzer/waits/places.h"

/* All of them were taken during the stalls, so few tell much. */
enum {
	LEAST_STALL_SAMPLES = 2,
	MOST_STALLS_SEARCHED = 16,
};

typedef VECTOR(int64_t) time_vector;

static int shortest_first(const void *left, const void *right)
{
	return COMPARE(*(const int64_t *)left, *(const int64_t *)right);
}

static int64_t median_of(time_vector *times)
{
	VECTOR_SORT(times, shortest_first);
	return times->count ? times->items[times->count / 2] : 0;
}

/* A long stall often has a few short ones in its wake, so those far below the longest are left out.
 */
static void find_rhythm(const struct tail *tail, struct slow_cause *cause)
{
	SCOPED(vector_release) time_vector lengths = { 0 };
	SCOPED(vector_release) time_vector gaps = { 0 };
	double weighted_ns = 0;
	VECTOR_EACH(index, &cause->facts->stalls)
		weighted_ns += (double)tail->stalls.items[*index].held_ns *
			       RATIO(tail->stalls.items[*index].excess_ns, cause->facts->excess_ns);
	struct interval last = { 0 };
	int64_t unbroken_ns = 0;
	VECTOR_EACH(index, &cause->facts->stalls) {
		const struct stall *stall = &tail->stalls.items[*index];
		if ((double)stall->held_ns < tail->graph->policy->frequent_share * weighted_ns)
			continue;
		VECTOR_PUSH(&lengths, stall->held_ns);
		if (stall->reach_ns - stall->began_ns > 2 * interval_ns(stall->time))
			unbroken_ns += stall->reach_ns - stall->began_ns;
		if (cause->times && stall->time.start_ns <= last.end_ns && cause->facts->queues) {
			last.end_ns = GREATER(last.end_ns, stall->time.end_ns);
			continue;
		}
		if (cause->times++)
			VECTOR_PUSH(&gaps, stall->time.start_ns - last.start_ns);
		else
			cause->first_ns = stall->time.start_ns;
		last = stall->time;
	}
	cause->is_steady = RATIO(unbroken_ns, tail->graph->timeline->observed_ns) >=
			   tail->graph->policy->dominant_share;
	cause->each_ns = median_of(&lengths);
	cause->every_ns = median_of(&gaps);
}

struct waiting waiting_behind(const struct graph *graph, const struct tally *origins)
{
	const struct activity *best = NULL;
	int64_t best_ns = 0, waited_ns = 0;
	VECTOR_EACH(entry, &origins->entries) {
		const struct activity *wait = &graph->waits->activities.items[entry->key];
		if (wait->state != STATE_BLOCKED || !actor_is_thread(wait->waker) ||
		    wait->trigger == TRIGGER_REQUEST ||
		    cause_is(wait->cause.name, "runtime.idle") ||
		    graph_vertex(graph, actor_index(wait->waker))->in_kernel)
			continue;
		waited_ns += entry->sum;
		best = entry->sum > best_ns ? wait : best;
		best_ns = GREATER(best_ns, entry->sum);
	}
	if (!best || RATIO(waited_ns, origins->total) < graph->policy->dominant_share)
		return (struct waiting){ 0 };
	return (struct waiting){ best, location_of_wait(graph, best) };
}

/* What most of the holder's samples are spent on, if that is not its own work. */
static const char *overhead_of(const struct graph *graph, const struct slow_cause *cause)
{
	SCOPED(names_release) struct names names = { 0 };
	SCOPED(tally_release) struct tally times = { 0 };
	const struct tally *stacks = &cause->facts->stacks;
	VECTOR_EACH(entry, &stacks->entries) {
		const char *name =
			cause_is(sample_index_cause(graph->waits->index, entry->key).name,
				 CAUSE_FORK)
				? CAUSE_FORK
				: overheads_cause_of(graph, cause->facts->holder.vertex,
						     entry->key);
		if (!name)
			continue;
		uint32_t number = names_number(&names, span_of(name));
		tally_add(&times, number, entry->sum);
		if (RATIO(tally_sum(&times, number), stacks->total) > graph->policy->dominant_share)
			return name;
	}
	return NULL;
}

/* The requests lay unread while the process that would read them was being started. */
static bool waits_for_new_worker(const struct tail *tail, const struct slow_cause *cause)
{
	const struct timeline *timeline = tail->graph->timeline;
	int64_t excess_ns = 0;
	VECTOR_EACH(index, &cause->facts->stalls) {
		const struct stall *stall = &tail->stalls.items[*index];
		const struct thread *reader = &timeline->threads.items[stall->worst->reader];
		if (reader->born && timeline_pid_of(timeline, reader) == reader->tid &&
		    reader->traffic && reader->traffic->active.start_ns > stall->time.start_ns &&
		    stall->time.start_ns - reader->track.start_ns < stall->held_ns)
			excess_ns += stall->excess_ns;
	}
	return cause->is_unread && cause->facts->holder.hold == HOLD_WORK &&
	       RATIO(excess_ns, cause->facts->excess_ns) >= tail->graph->policy->dominant_share;
}

static void find_setting(const struct tail *tail, struct slow_cause *cause)
{
	struct limit *limit = cause->limits.items;
	if (limit->hot.count)
		limit->cause = overhead_of(tail->graph, cause);
	/* A collector that runs beside the program takes its CPUs. */
	struct holder holder = cause->facts->holder;
	if (holder.hold == HOLD_RIVAL &&
	    graph_process_of(tail->graph, holder.vertex) ==
		    graph_process_of(tail->graph, limit->item.vertex) &&
	    cause_is(overhead_of(tail->graph, cause), CAUSE_GC))
		limit->cause = CAUSE_GC;
	if (!cause_is(limit->cause, CAUSE_FORK) && waits_for_new_worker(tail, cause))
		limit->cause = CAUSE_RESTART;
	if (!cause_has_setting(limit->cause) && !cause_is(limit->cause, CAUSE_GC))
		return;
	cause->setting = (struct fix){ FIX_SETTING,
				       limit->item.vertex,
				       limit,
				       limit->cause,
				       .where = limit->where,
				       .grounds = { .other = NO_INDEX, .opener = NO_INDEX } };
	grounds_fill(tail->graph, tail->typical.period, &cause->setting);
	if (cause_is(limit->cause, CAUSE_GC))
		overheads_ground_collector(tail->graph, &cause->setting);
}

static struct tasks tasks_in_stalls(const struct tail *tail, const struct tail_cause *facts)
{
	SCOPED(vector_release) interval_vector periods = { 0 };
	uint32_t reader = NO_INDEX;
	VECTOR_EACH(index, &facts->stalls) {
		VECTOR_PUSH(&periods, tail->stalls.items[*index].time);
		reader = tail->graph->vertex_of_thread[tail->stalls.items[*index].worst->reader];
	}
	if (reader == NO_INDEX)
		return (struct tasks){ 0 };
	struct tasks tasks = tasks_find(tail->graph, reader, periods.items, periods.count);
	/* A queue that is there between the stalls as well is a background job's. */
	bool is_background =
		tasks.backlog.dumps && !tasks.backlog.has_requests &&
		2 * tasks_find(tail->graph, reader, &tail->typical.period, 1).backlog.waiting >
			tasks.backlog.waiting;
	return is_background ? (struct tasks){ 0 } : tasks;
}

static void add_calls(const struct graph *graph, uint32_t thread, uint32_t callee,
		      struct interval period, struct tally *calls)
{
	const struct track *track = &graph->timeline->threads.items[thread].track;
	struct cursor cursor = { 0 };
	for (bool has_more =
		     track_seek(track, &cursor, GREATER(period.start_ns, track->start_ns) + 1);
	     has_more && cursor.segment.start_ns < period.end_ns;
	     has_more = track_next(track, &cursor)) {
		const struct activity *wait = waits_activity(graph->waits, thread, &cursor);
		if (wait->state == STATE_BLOCKED && wait->trigger != TRIGGER_REQUEST &&
		    actor_is_thread(wait->waker) &&
		    graph_program_of(graph, actor_index(wait->waker)) ==
			    graph_program_of(graph, callee) &&
		    wait->place.stack != NO_INDEX &&
		    !text_starts_with(waits_site(graph->waits, wait)->call ?: "", "epoll_") &&
		    places_reach_own_code(stacks_outline(graph->waits->stacks, wait->place.stack)))
			tally_add(calls, wait->place.stack,
				  interval_overlap(period, cursor.segment.start_ns,
						   cursor.segment.end_ns));
	}
}

/* The code that waits for the holder may be no request's: a job that has their pool, or their loop.
 */
static struct location find_caller(const struct tail *tail, const struct tail_cause *facts)
{
	const struct graph *graph = tail->graph;
	const struct timeline *timeline = graph->timeline;
	SCOPED(tally_release) struct tally calls = { 0 };
	int64_t held_ns = 0;
	for (size_t i = 0; facts->holder.hold == HOLD_WORK &&
			   i < LESSER(facts->stalls.count, MOST_STALLS_SEARCHED);
	     i++) {
		const struct stall *stall = &tail->stalls.items[facts->stalls.items[i]];
		uint32_t process = timeline->threads.items[stall->worst->reader].process;
		held_ns += stall->held_ns;
		for (uint32_t thread = 0;
		     process != graph_process_of(graph, facts->holder.vertex) &&
		     thread < timeline->threads.count;
		     thread++)
			if (timeline->threads.items[thread].process == process &&
			    graph->vertex_of_thread[thread] != NO_INDEX)
				add_calls(graph, thread, facts->holder.vertex, stall->time, &calls);
	}
	const struct tally_entry *most = tally_heaviest(&calls);
	return location_of(graph, NULL,
			   most && RATIO(most->sum, held_ns) >= graph->policy->frequent_share
				   ? most->key
				   : NO_INDEX);
}

/* That a request waits for another host says little, if there it waits for a lock. */
static struct waiting waiting_of(const struct graph *graph, const struct tail_cause *facts)
{
	struct waiting near = waiting_behind(graph, &facts->origins);
	if (!near.wait || !near.wait->wire)
		return near;
	struct waiting far = waiting_behind(graph, &facts->behind);
	return far.wait && far.wait->kind == WAIT_LOCK ? far : near;
}

struct slow_cause slow_cause_make(const struct tail *tail, const struct tail_cause *facts)
{
	const struct graph *graph = tail->graph;
	struct slow_cause cause = { facts, limits_list(&facts->costs, LEAST_STALL_SAMPLES),
				    waiting_of(graph, facts),
				    .is_unread = RATIO(facts->unread_ns, facts->costs.total_ns) >=
						 graph->policy->dominant_share,
				    .share = RATIO(facts->excess_ns, tail->excess_ns) };
	const struct tally_entry *other = tally_heaviest(
		facts->holder.hold == HOLD_RIVAL ? &facts->stacks : &facts->neighbour.stacks);
	cause.other_at = location_of(graph, NULL, other ? other->key : NO_INDEX);
	const struct activity *wait = cause.waiting.wait;
	cause.holds_lock = wait && wait->kind == WAIT_LOCK && facts->holder.hold == HOLD_WORK &&
			   (waker_group(wait) == facts->holder.vertex ||
			    graph_program_of(graph, wait->group) ==
				    graph_program_of(graph, facts->holder.vertex));
	cause.caller = find_caller(tail, facts);
	find_rhythm(tail, &cause);
	find_setting(tail, &cause);
	if (!cause.setting.cause && facts->holder.hold != HOLD_RIVAL)
		cause.tasks = tasks_in_stalls(tail, facts);
	return cause;
}
