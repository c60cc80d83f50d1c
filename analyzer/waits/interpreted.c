/* Ties the frames that were read from an interpreter to what its threads were doing. */
#include "analyzer/waits/sample_index.h"

/* Further apart, a thread may well be at another job. */
#define FURTHEST_NS (250 * MILLISECOND)
/* The GIL changes hands every 5 ms if its holder lets it. */
#define NEAR_NS (15 * MILLISECOND)

/* A thread that has been woken is still where it waited. One that the recorder displaced is not. */
static void add_sample(struct sample_index *index, const struct task_dump *dump, uint32_t task)
{
	uint32_t thread = index->thread_of_task[task],
		 stack = index->samples->tasks.items[task].stack;
	struct cursor cursor = { 0 };
	if (thread == NO_INDEX || stack == NO_INDEX ||
	    stacks_language(index->samples->stacks, stack) != LANGUAGE_PYTHON ||
	    !track_seek(&index->timeline->threads.items[thread].track, &cursor, dump->start_ns))
		return;
	const struct segment *segment = &cursor.segment;
	bool is_waiting = segment->state == STATE_BLOCKED;
	if (segment->end_ns >= dump->end_ns &&
	    (is_waiting || segment->state == STATE_RUNNING || segment->flags & SEGMENT_PREEMPTED))
		VECTOR_PUSH(
			&index->interpreted,
			(struct interpreted_sample){ thread, stack, dump->start_ns, is_waiting });
}

static int by_thread_and_time(const void *left, const void *right)
{
	const struct interpreted_sample *a = left, *b = right;
	return COMPARE(a->thread, b->thread) ?: COMPARE(a->time_ns, b->time_ns);
}

/*
 * The two kinds of sample are taken apart, so each CPU sample gets the frames nearest in time. Each
 * kind keeps its proportions.
 */
static void join_running(struct sample_index *index)
{
	SCOPED(vector_release) VECTOR(struct interpreted_sample) at_work = { 0 };
	VECTOR_EACH(sample, &index->interpreted)
		if (!sample->is_waiting)
			VECTOR_PUSH(&at_work, *sample);
	size_t next = 0;
	VECTOR_EACH(taken, &index->running) {
		struct interpreted_sample wanted = { taken->thread, .time_ns = taken->time_ns };
		while (next < at_work.count &&
		       by_thread_and_time(&at_work.items[next], &wanted) < 0)
			next++;
		uint32_t stack = NO_INDEX;
		int64_t nearest_ns = FURTHEST_NS;
		for (size_t i = next - (next > 0); i <= next && i < at_work.count; i++) {
			int64_t apart_ns = llabs(at_work.items[i].time_ns - taken->time_ns);
			if (at_work.items[i].thread != taken->thread || apart_ns > nearest_ns)
				continue;
			stack = at_work.items[i].stack;
			nearest_ns = apart_ns;
		}
		if (stack != NO_INDEX)
			taken->stack = stacks_join(index->samples->stacks, taken->stack, stack);
	}
}

uint32_t sample_index_gil_holder(const struct sample_index *index, uint32_t process,
				 int64_t time_ns)
{
	const struct samples *samples = index->samples;
	const struct task_dump *dumps = samples->dumps.items, *nearest = NULL;
	for (size_t i = FIRST_WHERE(at, 0, samples->dumps.count,
				    dumps[at].start_ns >= time_ns - NEAR_NS);
	     i < samples->dumps.count && dumps[i].start_ns <= time_ns + NEAR_NS; i++)
		if (index->process_of_dump[i] == process &&
		    (!nearest ||
		     llabs(dumps[i].start_ns - time_ns) < llabs(nearest->start_ns - time_ns)))
			nearest = &dumps[i];
	for (uint32_t i = nearest ? nearest->first : 0; nearest && i < nearest->end; i++)
		if (samples->tasks.items[i].holds)
			return index->thread_of_task[i];
	return NO_INDEX;
}

void interpreted_fill(struct sample_index *index)
{
	VECTOR_EACH(dump, &index->samples->dumps)
		for (uint32_t i = dump->first; i < dump->end; i++)
			add_sample(index, dump, i);
	VECTOR_SORT(&index->interpreted, by_thread_and_time);
	join_running(index);
}
