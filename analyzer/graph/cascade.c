#include "analyzer/graph/cascade.h"

#include "analyzer/graph/forest.h"
#include "common/heap.h"

struct waiter {
	struct cursor cursor; /* On its current or next wait. */
	uint64_t integral_at_start;
	int64_t sent_ns; /* From when it waits for the wire; its end if never. */
	bool is_waiting, is_linked, is_for_wire;
};

struct sweep {
	const struct timeline *timeline;
	struct forest *forest;
	struct waiter *waiters;
	const struct waits *waits;
	struct weights *weights;
};

static void add_weight(struct sweep *sweep, uint32_t thread, int64_t weight_ns)
{
	const struct waiter *waiter = &sweep->waiters[thread];
	struct weights *weights =
		&sweep->weights[waits_number(sweep->waits, thread, &waiter->cursor)];
	*(waiter->is_for_wire ? &weights->wire_ns : &weights->waker_ns) += weight_ns;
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
	const struct flight *flight =
		thread_flight(&sweep->timeline->threads.items[thread], &waiter->cursor);
	waiter->sent_ns = flight ? flight->sent_ns : segment->end_ns;
	waiter->is_for_wire = waiter->sent_ns <= segment->start_ns;
	waiter->is_waiting = true;
	/* A packet can arrive after its sender has blocked, so two waits may face each other
	 * briefly. */
	waiter->is_linked =
		actor_is_thread(segment->other) && !waiter->is_for_wire &&
		forest_link(sweep->forest, thread, actor_index(segment->other), segment->start_ns);
}

static int64_t end_of_part(const struct waiter *waiter)
{
	return waiter->is_for_wire ? waiter->cursor.segment.end_ns : waiter->sent_ns;
}

/* A wait for another host has two parts: until its message is sent, and until that arrives. */
static void end_part(struct sweep *sweep, uint32_t thread)
{
	struct waiter *waiter = &sweep->waiters[thread];
	const struct segment *segment = &waiter->cursor.segment;
	int64_t end_ns = end_of_part(waiter);
	if (waiter->is_linked)
		forest_cut(sweep->forest, thread, actor_index(segment->other), end_ns);
	uint64_t integral = forest_integral(sweep->forest, thread, end_ns);
	add_weight(sweep, thread, (int64_t)(integral - waiter->integral_at_start));
	waiter->integral_at_start = integral;
	waiter->is_linked = false;
	waiter->is_waiting = waiter->is_for_wire = end_ns < segment->end_ns;
}

/* At one instant, waits end before others begin. */
static int64_t next_step(const struct waiter *waiter)
{
	return waiter->is_waiting ? 2 * end_of_part(waiter)
				  : 2 * waiter->cursor.segment.start_ns + 1;
}

struct weights *cascade_weigh(const struct waits *waits)
{
	const struct timeline *timeline = waits->timeline;
	AUTO(forest_free) struct forest *forest = forest_new(timeline->threads.count);
	AUTO(free) struct waiter *waiters = NEW_ARRAY(struct waiter, timeline->threads.count);
	struct sweep sweep = { timeline, forest, waiters, waits,
			       NEW_ARRAY(struct weights, waits->activities.count) };
	SCOPED(vector_release) heap steps = { 0 };
	for (uint32_t thread = 0; thread < timeline->threads.count; thread++)
		if (find_next_wait(&sweep, thread))
			heap_push(&steps, next_step(&waiters[thread]), thread);

	while (steps.count) {
		uint32_t thread = steps.items[0].index;
		struct waiter *waiter = &waiters[thread];
		if (waiter->is_waiting)
			end_part(&sweep, thread);
		else
			begin_wait(&sweep, thread);
		if (waiter->is_waiting || find_next_wait(&sweep, thread))
			heap_rekey_top(&steps, next_step(waiter));
		else
			heap_pop(&steps);
	}
	return sweep.weights;
}
