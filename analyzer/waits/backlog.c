#include "analyzer/waits/backlog.h"

#include "analyzer/waits/places.h"
#include "common/tally.h"

/* A running task's stack cannot be read, so a CPU sample this near may stand in. */
#define NEAR_NS (15 * MILLISECOND)

enum {
	LEAST_DUMPS = 3,
	MOST_HOLDERS_WEIGHED = 64,    /* Of one queue. */
	COMPUTING = TASK_STATE_COUNT, /* Beside the states. */
};

/* Tasks in one state at one place in the program's own code. */
struct wait_place {
	enum task_state state;
	int64_t count, in_request, dumps, served_dumps;
	const struct task_dump *latest, *latest_served;
	struct tally stacks;
	/* By their state; by that and their function; and by that and their stack. */
	struct tally holders, holder_functions, holder_stacks;
	int64_t presumed, queued_holders;
};

struct survey {
	const struct sample_index *index;
	struct keys keys, doings;
	VECTOR(struct wait_place) places;
	int64_t dumps, in_request;
	enum language language;
	bool is_partial;
	const struct task_dump *previous; /* Or NULL. */
};

static void survey_release(struct survey *survey)
{
	VECTOR_EACH(place, &survey->places) {
		tally_release(&place->stacks);
		tally_release(&place->holders);
		tally_release(&place->holder_functions);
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
	struct cursor cursor = { 0 };
	return index->samples->tasks.items[task].state == TASK_ON_THREAD && thread != NO_INDEX &&
	       track_seek(&index->timeline->threads.items[thread].track, &cursor, dump->start_ns) &&
	       cursor.segment.state != STATE_BLOCKED;
}

static bool held_in_previous_dump(const struct survey *survey, uint32_t thread)
{
	const struct sample_index *index = survey->index;
	for (uint32_t i = survey->previous ? survey->previous->first : 0;
	     survey->previous && i < survey->previous->end; i++)
		if (index->thread_of_task[i] == thread && index->samples->tasks.items[i].holds)
			return true;
	return false;
}

/*
 * A thread runs many tasks. Its CPU sample is the holder's if it is within the function that the
 * waiters are in, or if the thread had the holder both before and after it.
 */
static uint32_t stack_of_running(const struct survey *survey, const struct task_dump *dump,
				 uint32_t thread, const char *waiters_function)
{
	const struct sample_index *index = survey->index;
	struct range near = sample_index_running(index, thread, dump->start_ns - NEAR_NS,
						 dump->start_ns + NEAR_NS);
	bool is_long = held_in_previous_dump(survey, thread);
	for (uint32_t i = near.first; i < near.end; i++) {
		const struct cpu_sample *taken = &index->running.items[i];
		if (is_long && taken->time_ns > survey->previous->start_ns &&
		    taken->time_ns <= dump->start_ns)
			return taken->stack;
		VECTOR_EACH(frame, stacks_outline(index->samples->stacks, taken->stack))
			if (frame->function == waiters_function)
				return taken->stack;
	}
	return NO_INDEX;
}

/* Each holder counts as often as there are tasks behind it. */
static void add_holder(struct survey *survey, const struct task_dump *dump, uint32_t number,
		       const struct task_sample *waiters, struct wait_place *place)
{
	const struct task_sample *holder = &survey->index->samples->tasks.items[number];
	uint32_t state = is_computing(survey->index, dump, number) ? COMPUTING : holder->state;
	uint32_t stack =
		holder->stack == NO_INDEX && state == COMPUTING
			? stack_of_running(survey, dump, survey->index->thread_of_task[number],
					   own_frame_of(survey, waiters->stack).function)
			: holder->stack;
	int64_t weight = (int64_t)waiters->count * holder->count;
	tally_add(&place->holders, state, weight);
	place->presumed += holder->flags & TASK_IS_PRESUMED ? weight : 0;
	place->queued_holders += holder->queue ? weight : 0;
	place->served_dumps += place->latest_served != dump;
	place->latest_served = dump;
	if (stack == NO_INDEX)
		return;
	uint32_t doing = keys_number(&survey->doings,
				     KEY(state, (uintptr_t)own_frame_of(survey, stack).function));
	tally_add(&place->holder_functions, map_pair(state, doing), weight);
	tally_add(&place->holder_stacks, map_pair(doing, stack), weight);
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
	size_t weighed = 0;
	for (size_t i = 0; task->queue && i < holders->count && weighed < MOST_HOLDERS_WEIGHED;
	     i++) {
		if (survey->index->samples->tasks.items[holders->items[i]].holds != task->queue)
			continue;
		add_holder(survey, dump, holders->items[i], task, place);
		weighed++;
	}
}

static void add_dump(struct survey *survey, const struct task_dump *dump)
{
	const struct samples *samples = survey->index->samples;
	SCOPED(vector_release) index_vector holders = { 0 };
	for (uint32_t i = dump->first; i < dump->end; i++)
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
	survey->previous = dump;
}

static bool is_served(const struct policy *policy, const struct wait_place *place)
{
	return RATIO(place->served_dumps, place->dumps) >= policy->frequent_share;
}

/* A select that nobody is seen to serve may be a long poll, or a wait for a timer. */
static bool may_be_parked(const struct policy *policy, const struct wait_place *place)
{
	return (place->state == TASK_RECEIVE && !is_served(policy, place)) ||
	       place->state == TASK_OTHER;
}

/* The place with most requests, if it has a good part of those that are not merely parked. */
static const struct wait_place *busiest_with_requests(const struct survey *survey)
{
	const struct policy *policy = survey->index->timeline->policy;
	const struct wait_place *best[2] = { NULL, NULL };
	int64_t at_work = survey->in_request;
	VECTOR_EACH(place, &survey->places) {
		bool is_parked = may_be_parked(policy, place);
		at_work -= is_parked ? place->in_request : 0;
		if (!best[is_parked] || place->in_request > best[is_parked]->in_request)
			best[is_parked] = place;
	}
	if (best[false] && RATIO(best[false]->in_request, at_work) >= policy->serialised_share &&
	    RATIO(best[false]->in_request, survey->dumps) >= policy->queued_requests)
		return best[false];
	return best[true] && RATIO(best[true]->in_request, survey->in_request) >=
				       policy->serialised_share
		       ? best[true]
		       : NULL;
}

/* Idle workers wait at channels too, and a generator waits to send. A queue has someone busy. */
static const struct wait_place *busiest_without_requests(const struct survey *survey)
{
	const struct policy *policy = survey->index->timeline->policy;
	const struct wait_place *best = NULL;
	VECTOR_EACH(place, &survey->places)
		if (RATIO(place->served_dumps, place->dumps) >= policy->dominant_share &&
		    place->state != TASK_RECEIVE &&
		    RATIO(place->queued_holders, place->holders.total) < policy->dominant_share &&
		    (!best || place->count > best->count))
			best = place;
	return best;
}

/* Of the entries whose keys have that upper half; or NULL. */
static const struct tally_entry *heaviest_within(const struct tally *tally, uint32_t upper)
{
	const struct tally_entry *best = NULL;
	VECTOR_EACH(entry, &tally->entries)
		if (entry->key >> 32 == upper && (!best || entry->sum > best->sum))
			best = entry;
	return best;
}

static struct serving serving_at(const struct survey *survey, const struct wait_place *place)
{
	if (!place->served_dumps || !is_served(survey->index->timeline->policy, place))
		return (struct serving){ .stack = NO_INDEX };
	uint32_t state = tally_heaviest(&place->holders)->key;
	const struct tally_entry *function = heaviest_within(&place->holder_functions, state),
				 *stack = function ? heaviest_within(&place->holder_stacks,
								     function->key)
						   : NULL;
	double served = (double)place->count * RATIO(place->served_dumps, place->dumps);
	return (struct serving){ RATIO(place->holders.total, served),
				 state == COMPUTING ? TASK_ON_THREAD : state, state == COMPUTING,
				 place->presumed > 0, stack ? (uint32_t)stack->key : NO_INDEX };
}

static const struct wait_place *runner_up(const struct survey *survey,
					  const struct wait_place *best)
{
	const struct wait_place *second = NULL;
	VECTOR_EACH(place, &survey->places)
		if (place != best && (!second || place->in_request > second->in_request))
			second = place;
	return second && RATIO(second->in_request, survey->dumps) >=
				       survey->index->timeline->policy->queued_requests
		       ? second
		       : NULL;
}

static struct backlog conclude(const struct survey *survey, uint32_t process)
{
	const struct policy *policy = survey->index->timeline->policy;
	bool has_requests = RATIO(survey->in_request, survey->dumps) >= policy->queued_requests;
	const struct wait_place *best =
		has_requests ? busiest_with_requests(survey) : busiest_without_requests(survey);
	double waiting =
		best ? RATIO(has_requests ? best->in_request : best->count, survey->dumps) : 0;
	if (!best || survey->dumps < LEAST_DUMPS || waiting < policy->queued_requests)
		return (struct backlog){ 0 };
	const struct wait_place *second = runner_up(survey, best);
	return (struct backlog){ survey->dumps,
				 process,
				 survey->language,
				 best->state,
				 tally_heaviest(&best->stacks)->key,
				 waiting,
				 RATIO(best->dumps, survey->dumps),
				 .is_queue = is_queue(best->state) && !may_be_parked(policy, best),
				 .has_requests = has_requests,
				 .is_partial = survey->is_partial,
				 .serving = serving_at(survey, best),
				 .other_stack =
					 second ? tally_heaviest(&second->stacks)->key : NO_INDEX,
				 .others = second ? RATIO(second->in_request, survey->dumps) : 0 };
}

struct backlog backlog_find(const struct sample_index *index, uint32_t process,
			    const struct interval *periods, size_t count)
{
	const struct task_dump *dumps = index->samples->dumps.items;
	size_t total = index->samples->dumps.count, next = 0;
	SCOPED(survey_release) struct survey survey = { .index = index };
	for (size_t i = 0; process != NO_INDEX && i < count; i++) {
		survey.previous = NULL;
		next = FIRST_WHERE(at, next, total, dumps[at].start_ns >= periods[i].start_ns);
		for (; next < total && dumps[next].start_ns < periods[i].end_ns; next++)
			if (index->process_of_dump[next] == process)
				add_dump(&survey, &dumps[next]);
	}
	return conclude(&survey, process);
}
