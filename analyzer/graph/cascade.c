#include "analyzer/graph/cascade.h"

#include "analyzer/graph/forest.h"
#include "common/heap.h"

struct waiter {
	struct cursor cursor; /* On its current or next wait. */
	uint64_t integral_at_start;
	bool is_waiting, is_linked;
};

struct sweep {
	const struct timeline *timeline;
	struct forest *forest;
	struct waiter *waiters;
	const struct waits *waits;
	int64_t *weights_ns;
};

static void add_weight(struct sweep *sweep, uint32_t thread, int64_t weight_ns)
{
	sweep->weights_ns[waits_number(sweep->waits, thread, &sweep->waiters[thread].cursor)] +=
		weight_ns;
}

/* Moves to the thread's next wait that the forest has to know of, weighing those on the way. */
static bool find_next_wait(struct sweep *sweep, uint32_t index)
{
	const struct thread *thread = &sweep->timeline->threads.items[index];
	struct cursor *cursor = &sweep->waiters[index].cursor;
	while (track_next_wait(&thread->track, cursor)) {
		const struct segment *segment = &cursor->segment;
		if (segment_ns(segment) && (thread->wakes || actor_is_thread(segment->other)))
			return true;
		add_weight(sweep, index, segment_ns(segment));
	}
	return false;
}

static void begin_wait(struct sweep *sweep, uint32_t thread)
{
	struct waiter *waiter = &sweep->waiters[thread];
	const struct segment *segment = &waiter->cursor.segment;
	waiter->integral_at_start = forest_integral(sweep->forest, thread, segment->start_ns);
	/* A packet can arrive after its sender has blocked, so two waits may face each other
	 * briefly. */
	waiter->is_linked =
		actor_is_thread(segment->other) &&
		forest_link(sweep->forest, thread, actor_index(segment->other), segment->start_ns);
}

static void end_wait(struct sweep *sweep, uint32_t thread)
{
	struct waiter *waiter = &sweep->waiters[thread];
	const struct segment *segment = &waiter->cursor.segment;
	if (waiter->is_linked)
		forest_cut(sweep->forest, thread, actor_index(segment->other), segment->end_ns);
	uint64_t integral = forest_integral(sweep->forest, thread, segment->end_ns);
	add_weight(sweep, thread, (int64_t)(integral - waiter->integral_at_start));
}

/* At one instant, waits end before others begin. */
static int64_t next_step(const struct waiter *waiter)
{
	const struct segment *segment = &waiter->cursor.segment;
	return waiter->is_waiting ? 2 * segment->end_ns : 2 * segment->start_ns + 1;
}

int64_t *cascade_weigh(const struct waits *waits)
{
	const struct timeline *timeline = waits->timeline;
	AUTO(forest_free) struct forest *forest = forest_new(timeline->threads.count);
	AUTO(free) struct waiter *waiters = NEW_ARRAY(struct waiter, timeline->threads.count);
	struct sweep sweep = { timeline, forest, waiters, waits,
			       NEW_ARRAY(int64_t, waits->activities.count) };
	SCOPED(vector_release) heap steps = { 0 };
	for (uint32_t thread = 0; thread < timeline->threads.count; thread++)
		if (find_next_wait(&sweep, thread))
			heap_push(&steps, next_step(&waiters[thread]), thread);

	while (steps.count) {
		uint32_t thread = steps.items[0].index;
		struct waiter *waiter = &waiters[thread];
		if (waiter->is_waiting)
			end_wait(&sweep, thread);
		else
			begin_wait(&sweep, thread);
		waiter->is_waiting = !waiter->is_waiting;
		if (waiter->is_waiting || find_next_wait(&sweep, thread))
			heap_rekey_top(&steps, next_step(waiter));
		else
			heap_pop(&steps);
	}
	return sweep.weights_ns;
}
