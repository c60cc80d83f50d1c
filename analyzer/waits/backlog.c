#include "analyzer/waits/backlog.h"

#include "analyzer/waits/places.h"
#include "common/tally.h"

/* A running task's stack cannot be read, so its thread's CPU sample this near stands in. */
#define NEAR_NS (15 * MILLISECOND)

enum {
	LEAST_DUMPS = 3,
	MOST_HOLDERS_WEIGHED = 64,
	COMPUTING = TASK_STATE_COUNT, /* Beside the states. */
};

/* Tasks in one state at one place in the program's own code. */
struct wait_place {
	enum task_state state;
	int64_t count, in_request, dumps, served_dumps;
	const struct task_dump *latest, *latest_served;
	struct tally stacks;
	struct tally holders, holder_stacks; /* By what they do; and by that and their stack. */
	int64_t presumed, queued_holders;
};

struct survey {
	const struct sample_index *index;
	struct keys keys, doings;
	VECTOR(struct wait_place) places;
	int64_t dumps, in_request;
	enum language language;
	bool is_partial;
};

static void survey_release(struct survey *survey)
{
	VECTOR_EACH(place, &survey->places) {
		tally_release(&place->stacks);
		tally_release(&place->holders);
		tally_release(&place->holder_stacks);
	}
	free(survey->places.items);
	keys_release(&survey->keys);
	keys_release(&survey->doings);
}

static bool is_queue(enum task_state state)
{
	return state >= TASK_LOCK && state <= TASK_POOL;
}

static struct frame own_frame_of(const struct survey *survey, uint32_t stack)
{
	const struct frame *frame =
		stack == NO_INDEX
			? NULL
			: places_own_frame(stacks_outline(survey->index->samples->stacks, stack));
	return frame ? *frame : (struct frame){ 0 };
}

static bool is_computing(const struct sample_index *index, const struct task_dump *dump,
			 uint32_t task)
{
	uint32_t thread = index->thread_of_task[task];
	enum task_state state = index->samples->tasks.items[task].state;
	struct cursor cursor = { 0 };
	return state == TASK_RUNNABLE || (state == TASK_ON_THREAD && thread != NO_INDEX &&
					  track_seek(&index->timeline->threads.items[thread].track,
						     &cursor, dump->start_ns) &&
					  cursor.segment.state != STATE_BLOCKED);
}

static uint32_t stack_of(const struct sample_index *index, const struct task_dump *dump,
			 uint32_t task)
{
	uint32_t thread = index->thread_of_task[task],
		 stack = index->samples->tasks.items[task].stack;
	if (stack != NO_INDEX || thread == NO_INDEX || !is_computing(index, dump, task))
		return stack;
	struct range near = sample_index_running(index, thread, dump->start_ns - NEAR_NS,
						 dump->start_ns + NEAR_NS);
	return near.first < near.end ? index->running.items[(near.first + near.end - 1) / 2].stack
				     : NO_INDEX;
}

/* Each holder counts as often as there are tasks behind it. */
static void add_holder(struct survey *survey, const struct task_dump *dump, uint32_t number,
		       int64_t waiters, struct wait_place *place)
{
	const struct task_sample *holder = &survey->index->samples->tasks.items[number];
	uint32_t stack = stack_of(survey->index, dump, number);
	uint32_t state = is_computing(survey->index, dump, number) ? COMPUTING : holder->state;
	uint32_t doing = keys_number(&survey->doings,
				     KEY(state, (uintptr_t)own_frame_of(survey, stack).function));
	int64_t weight = waiters * holder->count;
	tally_add(&place->holders, map_pair(state, doing), weight);
	tally_add(&place->holder_stacks, map_pair(doing, stack), weight);
	place->presumed += holder->flags & TASK_IS_PRESUMED ? weight : 0;
	place->queued_holders += holder->queue ? weight : 0;
	place->served_dumps += place->latest_served != dump;
	place->latest_served = dump;
}

static void add_waiter(struct survey *survey, const struct task_dump *dump,
		       const struct task_sample *task, const index_vector *holders)
{
	struct frame own = own_frame_of(survey, task->stack);
	struct wait_place *place = KEYED_ITEM(&survey->keys, &survey->places,
					      KEY(task->state, (uintptr_t)own.function, own.line),
					      (struct wait_place){ .state = task->state });
	place->count += task->count;
	place->in_request += task->flags & TASK_IN_REQUEST ? task->count : 0;
	place->dumps += place->latest != dump;
	place->latest = dump;
	tally_add(&place->stacks, task->stack, task->count);
	VECTOR_EACH(holder, holders)
		if (survey->index->samples->tasks.items[*holder].holds == task->queue)
			add_holder(survey, dump, *holder, task->count, place);
}

static void add_dump(struct survey *survey, const struct task_dump *dump)
{
	const struct samples *samples = survey->index->samples;
	SCOPED(vector_release) index_vector holders = { 0 };
	for (uint32_t i = dump->first; i < dump->end && holders.count < MOST_HOLDERS_WEIGHED; i++)
		if (samples->tasks.items[i].holds)
			VECTOR_PUSH(&holders, i);
	survey->dumps++;
	survey->is_partial |= dump->is_partial;
	for (uint32_t i = dump->first; i < dump->end; i++) {
		const struct task_sample *task = &samples->tasks.items[i];
		survey->in_request += task->flags & TASK_IN_REQUEST ? task->count : 0;
		if (!survey->language && task->stack != NO_INDEX)
			survey->language = stacks_language(samples->stacks, task->stack);
		if (task->state > TASK_RUNNABLE)
			add_waiter(survey, dump, task, &holders);
	}
}

/*
 * Idle workers wait at channels too, and a generator waits to send. What holds work up either has
 * requests in it or, in a program that serves none, has someone busy at its other end.
 */
static int64_t stake_of(const struct survey *survey, const struct wait_place *place)
{
	const struct policy *policy = survey->index->timeline->policy;
	if (RATIO(survey->in_request, survey->dumps) >= policy->queued_requests)
		return RATIO(place->in_request, survey->in_request) >= policy->serialised_share
			       ? place->in_request
			       : 0;
	bool is_served = RATIO(place->served_dumps, place->dumps) >= policy->dominant_share;
	return is_served && place->state != TASK_RECEIVE &&
			       RATIO(place->queued_holders, place->holders.total) <
				       policy->dominant_share
		       ? place->count
		       : 0;
}

static struct serving serving_at(const struct survey *survey, const struct wait_place *place)
{
	const struct tally_entry *most = tally_heaviest(&place->holders), *best = NULL;
	if (!most || RATIO(place->served_dumps, place->dumps) <
			     survey->index->timeline->policy->frequent_share)
		return (struct serving){ .stack = NO_INDEX };
	VECTOR_EACH(entry, &place->holder_stacks.entries)
		if (entry->key >> 32 == (uint32_t)most->key && (!best || entry->sum > best->sum))
			best = entry;
	uint32_t state = most->key >> 32;
	double served = RATIO(place->count * place->served_dumps, place->dumps);
	return (struct serving){ RATIO(place->holders.total, served),
				 state == COMPUTING ? TASK_ON_THREAD : state, state == COMPUTING,
				 place->presumed > 0, best ? (uint32_t)best->key : NO_INDEX };
}

static struct backlog conclude(const struct survey *survey, uint32_t process)
{
	const struct wait_place *best = NULL;
	VECTOR_EACH(place, &survey->places)
		if (stake_of(survey, place) > (best ? stake_of(survey, best) : 0))
			best = place;
	if (!best || survey->dumps < LEAST_DUMPS ||
	    RATIO(stake_of(survey, best), survey->dumps) <
		    survey->index->timeline->policy->queued_requests)
		return (struct backlog){ 0 };
	struct backlog backlog = { survey->dumps,
				   process,
				   survey->language,
				   best->state,
				   tally_heaviest(&best->stacks)->key,
				   RATIO(stake_of(survey, best), survey->dumps),
				   RATIO(best->dumps, survey->dumps),
				   .is_partial = survey->is_partial,
				   .serving = serving_at(survey, best) };
	/* A select that nobody is seen to serve may be a long poll, or a wait for a timer. */
	backlog.is_queue =
		is_queue(best->state) && (best->state != TASK_RECEIVE || backlog.serving.count > 0);
	return backlog;
}

struct backlog backlog_find(const struct sample_index *index, uint32_t process,
			    const struct interval *periods, size_t count)
{
	const struct task_dump *dumps = index->samples->dumps.items;
	size_t total = index->samples->dumps.count, next = 0;
	SCOPED(survey_release) struct survey survey = { .index = index };
	for (size_t i = 0; process != NO_INDEX && i < count; i++) {
		next = FIRST_WHERE(at, next, total, dumps[at].start_ns >= periods[i].start_ns);
		for (; next < total && dumps[next].start_ns < periods[i].end_ns; next++)
			if (index->process_of_dump[next] == process)
				add_dump(&survey, &dumps[next]);
	}
	return conclude(&survey, process);
}
