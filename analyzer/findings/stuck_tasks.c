/* Goroutines that are stuck. The kernel sees only idle threads, so these come from dumps. */
#include "analyzer/findings/standstill.h"

#define STILL_NS (TASK_STILL_MS * MILLISECOND)

struct history {
	const struct samples *samples;
	index_vector dumps; /* Those of one process that have tasks, in time order. */
};

/* A generator waits to send for as long as nobody needs it. */
static bool stands_still(const struct task_sample *task)
{
	return task->flags & TASK_STANDS_STILL &&
	       (task->state == TASK_LOCK || task->flags & TASK_IN_REQUEST);
}

static const struct task_dump *dump_at(const struct history *history, size_t at)
{
	return &history->samples->dumps.items[history->dumps.items[at]];
}

static uint64_t count_still(const struct history *history, size_t at, uint32_t stack)
{
	uint64_t count = 0;
	for (uint32_t i = dump_at(history, at)->first; i < dump_at(history, at)->end; i++) {
		const struct task_sample *task = &history->samples->tasks.items[i];
		count += task->stack == stack && stands_still(task) ? task->count : 0;
	}
	return count;
}

/* From that dump on, tasks only ever joined those that stand still at the stack. */
static size_t first_of_standstill(const struct history *history, uint32_t stack)
{
	size_t at = history->dumps.count - 1;
	for (uint64_t later = count_still(history, at, stack), earlier;
	     at && (earlier = count_still(history, at - 1, stack)) && earlier <= later; at--)
		later = earlier;
	return at;
}

/* Having stood still there before, and gone on, it is only slow. */
static bool has_precedent(const struct history *history, size_t first, uint32_t stack)
{
	while (first--)
		if (count_still(history, first, stack))
			return true;
	return false;
}

static struct stuck describe(const struct standstills *standstills, const struct history *history,
			     const struct task_sample *task, uint32_t leader)
{
	const struct timeline *timeline = standstills->graph->timeline;
	struct stuck stuck = stuck_start(NO_INDEX, standstills->graph->vertex_of_thread[leader]);
	stuck.task = task;
	stuck.stack = task->stack;
	stuck.is_moving = !stands_still(task);
	if (stuck.is_moving)
		return stuck;
	size_t first = first_of_standstill(history, task->stack);
	int64_t start_ns = dump_at(history, first)->start_ns - STILL_NS;
	stuck.began_unseen = !timeline->threads.items[leader].born &&
			     start_ns < dump_at(history, 0)->start_ns + STILL_NS;
	stuck.time = (struct interval){
		stuck.began_unseen ? timeline->from_ns : GREATER(start_ns, timeline->from_ns),
		LESSER(timeline->to_ns, timeline->threads.items[leader].track.end_ns)
	};
	stuck.snag = task->state == TASK_LOCK ? SNAG_LOCK : SNAG_QUEUE;
	stuck.is_stuck = interval_ns(stuck.time) >= standstills->least_ns &&
			 !has_precedent(history, first, task->stack);
	return stuck;
}

/* A holder that runs is the program's limit, which the flow's finding tells. */
static void link_holders(struct stuck *first, const struct stuck *end, uint32_t first_number)
{
	for (struct stuck *waiter = first; waiter < end; waiter++) {
		for (const struct stuck *holder = first; holder < end; holder++) {
			if (!waiter->snag || !waiter->task->queue ||
			    holder->task->holds != waiter->task->queue)
				continue;
			waiter->next = first_number + (holder - first);
			waiter->is_presumed = true;
			waiter->is_stuck &=
				holder->task->state > TASK_RUNNABLE || holder->stack != NO_INDEX;
		}
	}
}

void stuck_tasks_find(const struct standstills *standstills, uint32_t process, stuck_vector *all)
{
	const struct sample_index *index = standstills->graph->waits->index;
	const struct timeline *timeline = index->timeline;
	struct history history = { .samples = index->samples };
	VECTOR_EACH(dump, &index->samples->dumps) {
		uint32_t number = dump - index->samples->dumps.items;
		if (index->process_of_dump[number] == process && dump->first < dump->end &&
		    dump->start_ns >= timeline->from_ns && dump->start_ns <= timeline->to_ns)
			VECTOR_PUSH(&history.dumps, number);
	}
	if (!history.dumps.count)
		return;
	const struct task_dump *last = dump_at(&history, history.dumps.count - 1);
	size_t first = all->count;
	for (uint32_t i = last->first; i < last->end; i++) {
		const struct task_sample *task = &index->samples->tasks.items[i];
		if (stands_still(task) || task->holds)
			VECTOR_PUSH(all, describe(standstills, &history, task,
						  timeline->processes.items[process].leader));
	}
	if (all->count > first)
		link_holders(all->items + first, all->items + all->count, first);
	free(history.dumps.items);
}
