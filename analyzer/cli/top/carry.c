#include "analyzer/cli/top/carry.h"

/* Finds the wait that the thread was in when the window began. */
static bool first_wait(const struct thread *thread, struct cursor *cursor)
{
	return track_next_wait(&thread->track, cursor) && cursor->segment.start_ns == 0 &&
	       cursor->segment.flags & SEGMENT_OPEN_START;
}

/* Finds the wait that the thread was in when the window ended. */
static bool last_wait(const struct timeline *timeline, const struct thread *thread,
		      struct segment *wait_out)
{
	struct cursor cursor = { 0 };
	if (!track_seek(&thread->track, &cursor, timeline->to_ns))
		return false;
	*wait_out = cursor.segment;
	return wait_out->state == STATE_BLOCKED && wait_out->flags & SEGMENT_OPEN_END;
}

/* The wait with what came of it before this window. */
static struct carried_wait whole_of(const struct carry *carry, int32_t tid,
				    const struct segment *wait)
{
	struct carried_wait whole = { segment_ns(wait), wait->flags & SEGMENT_OPEN_START };
	uint32_t index = map_get(&carry->wait_by_tid, tid);
	if (index != NO_INDEX && whole.start_is_unseen && wait->start_ns == 0) {
		whole.length_ns += carry->waits.items[index].length_ns;
		whole.start_is_unseen = carry->waits.items[index].start_is_unseen;
	}
	return whole;
}

static void raise_maximum(struct latency_row *row, const struct latency_row *wait)
{
	if (wait->max_ns <= row->max_ns)
		return;
	row->max_ns = wait->max_ns;
	row->max_is_open = wait->max_is_open;
}

static void raise_among(latency_row_vector *rows, const struct latency_row *wait)
{
	VECTOR_EACH(row, rows)
		if (row->is_idle == wait->is_idle && strcmp(row->cause, wait->cause) == 0)
			raise_maximum(row, wait);
}

static struct map index_by_pid(const struct latency *latency)
{
	struct map by_pid = { 0 };
	for (uint32_t i = 0; i < latency->processes.count; i++)
		map_intern(&by_pid, latency->processes.items[i].pid, i);
	return by_pid;
}

static void raise_maxima(const struct carry *carry, const struct graph *graph, const bool *in_scope,
			 struct latency *latency)
{
	const struct timeline *timeline = graph->timeline;
	SCOPED(map_release) struct map process_by_pid = index_by_pid(latency);
	for (uint32_t i = 0; i < timeline->threads.count; i++) {
		const struct thread *thread = &timeline->threads.items[i];
		uint32_t index = map_get(&process_by_pid, timeline_pid_of(timeline, thread));
		struct cursor cursor = { 0 };
		if (index == NO_INDEX || !first_wait(thread, &cursor) ||
		    !in_scope[graph->vertex_of_thread[i]])
			continue;
		struct carried_wait whole = whole_of(carry, thread->tid, &cursor.segment);
		struct cause cause = waits_activity(graph->waits, i, &cursor)->cause;
		struct latency_row row = { cause.words, cause.is_idle, .max_ns = whole.length_ns,
					   .max_is_open = whole.start_is_unseen ||
							  cursor.segment.flags & SEGMENT_OPEN_END };
		struct latency_process *process = &latency->processes.items[index];
		raise_among(&latency->rows, &row);
		raise_among(&process->rows, &row);
		if (!row.is_idle)
			raise_maximum(&process->overall, &row);
	}
}

static struct carry waits_left_open(const struct carry *earlier, const struct timeline *timeline)
{
	struct carry carry = { .end_ns = timeline->facts->origin_ns + timeline->to_ns };
	VECTOR_EACH(thread, &timeline->threads) {
		struct segment wait;
		if (!last_wait(timeline, thread, &wait))
			continue;
		map_set(&carry.wait_by_tid, thread->tid, carry.waits.count);
		VECTOR_PUSH(&carry.waits, whole_of(earlier, thread->tid, &wait));
	}
	return carry;
}

void carry_over(struct carry *carry, const struct graph *graph, const bool *in_scope,
		struct latency *latency)
{
	const struct timeline *timeline = graph->timeline;
	/* In a window that we skipped, any of the waits may have ended. */
	if (carry->end_ns != timeline->facts->origin_ns)
		carry_release(carry);
	raise_maxima(carry, graph, in_scope, latency);
	struct carry next = waits_left_open(carry, timeline);
	carry_release(carry);
	*carry = next;
}

void carry_release(struct carry *carry)
{
	free(carry->waits.items);
	map_release(&carry->wait_by_tid);
	*carry = (struct carry){ 0 };
}
