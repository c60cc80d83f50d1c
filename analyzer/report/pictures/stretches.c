#include "analyzer/report/pictures/stretches.h"

#include "analyzer/report/pictures/profile.h"
#include "common/heap.h"

enum {
	BINS = 1 << 17,
	ROOM_OF_ONE_LANDMARK = ROOM_FOR_SEGMENTS / 6,
	FIRST_MARGIN = 600, /* Room on each side, which every landmark gets before any gets more. */
};

/* The window in equal bins, each with the room that it would take. */
struct bins {
	struct interval window;
	int64_t width_ns, count;
	int64_t room_left;
	uint32_t cost[BINS];
	bool is_taken[BINS];
};

/* The bin that a stretch would take next, on its way in one direction. */
struct front {
	int64_t bin, step;
};

static int64_t bin_of(const struct bins *bins, int64_t time_ns)
{
	int64_t bin = GREATER(time_ns - bins->window.start_ns, 0) / bins->width_ns;
	return LESSER(bin, bins->count - 1);
}

static void count_thread(struct bins *bins, const struct track *track)
{
	if (track->count)
		bins->cost[bin_of(bins, track->start_ns)] += ROOM_OF_THREAD;
	for (struct cursor cursor = { 0 }; track_next(track, &cursor);)
		bins->cost[bin_of(bins, cursor.segment.start_ns)]++;
}

static void count_vertex(struct bins *bins, const struct timeline *timeline,
			 const struct vertex *vertex)
{
	VECTOR_EACH(thread, &vertex->threads)
		count_thread(bins, &timeline->threads.items[*thread].track);
	if (vertex->kind == KIND_DISK)
		VECTOR_EACH(busy, &vertex->source->busy)
			if (interval_overlap(bins->window, busy->start_ns, busy->end_ns))
				bins->cost[bin_of(bins, busy->start_ns)] += ROOM_OF_BUSY_SPELL;
}

static void count_costs(struct bins *bins, const struct result *result, const struct chart *chart)
{
	const struct graph *graph = result->graph;
	for (uint32_t i = 0; i < graph->vertices.count; i++)
		if (chart->row_of[i] != NO_INDEX)
			count_vertex(bins, graph->timeline, graph_vertex(graph, i));
	size_t count;
	const struct finding *phases = profile_path_findings(result, &count);
	struct stay stay;
	for (size_t i = 0; i < count; i++)
		for (struct cursor cursor = { 0 };
		     route_next_stay(&phases[i].route, &cursor, &stay);)
			bins->cost[bin_of(bins, stay.time.start_ns)]++;
}

/* Returns the room that this took; or -1 if there is no such bin, or no room for it. */
static int64_t advance(struct bins *bins, struct front *front)
{
	if (front->bin < 0 || front->bin >= bins->count)
		return -1;
	int64_t cost = bins->is_taken[front->bin] ? 0 : bins->cost[front->bin];
	if (cost > bins->room_left)
		return -1;
	bins->room_left -= cost;
	bins->is_taken[front->bin] = true;
	front->bin += front->step;
	return cost;
}

/* Up to and with the last bin, or until it has had its room. */
static void advance_to(struct bins *bins, struct front *front, int64_t last_bin, int64_t room)
{
	for (int64_t cost = 0; cost >= 0 && room > 0 && (last_bin - front->bin) * front->step >= 0;
	     room -= cost)
		cost = advance(bins, front);
}

/* A period that is too busy to take whole keeps its start and its end. */
static void take_period(struct bins *bins, struct interval period, int64_t room)
{
	int64_t first = bin_of(bins, period.start_ns), last = bin_of(bins, period.end_ns);
	advance_to(bins, &(struct front){ first, 1 }, last, room / 2);
	advance_to(bins, &(struct front){ last, -1 }, first, room / 2);
}

/* Whichever front has had least room goes on. */
static void spread(struct bins *bins, struct front *fronts, size_t count)
{
	SCOPED(vector_release) heap queue = { 0 };
	for (size_t i = 0; i < count; i++)
		heap_push(&queue, 0, i);
	while (queue.count) {
		struct front *front = &fronts[queue.items[0].index];
		int64_t cost = advance(bins, front);
		if (cost < 0)
			heap_pop(&queue);
		else
			heap_rekey_top(&queue, queue.items[0].key + cost);
	}
}

static void take_landmarks(struct bins *bins, const landmark_vector *landmarks)
{
	SCOPED(vector_release) VECTOR(struct front) fronts = { 0 };
	VECTOR_EACH(landmark, landmarks) {
		VECTOR_PUSH(&fronts, (struct front){ bin_of(bins, landmark->time.start_ns), -1 });
		VECTOR_PUSH(&fronts, (struct front){ bin_of(bins, landmark->time.end_ns), 1 });
	}
	VECTOR_EACH(front, &fronts)
		advance_to(bins, front, front->step * BINS, FIRST_MARGIN);
	int64_t even_room = bins->room_left / (int64_t)GREATER(landmarks->count, 1);
	VECTOR_EACH(landmark, landmarks)
		take_period(bins, landmark->time, even_room);
	VECTOR_EACH(landmark, landmarks)
		take_period(bins, landmark->time, ROOM_OF_ONE_LANDMARK);
	spread(bins, fronts.items, fronts.count);
}

interval_vector stretches_choose(const struct result *result, const struct chart *chart,
				 const landmark_vector *landmarks)
{
	const struct timeline *timeline = result->graph->timeline;
	AUTO(free) struct bins *bins = NEW(struct bins);
	bins->window = (struct interval){ timeline->from_ns, timeline->to_ns };
	bins->width_ns = interval_ns(bins->window) / BINS + 1;
	bins->count = interval_ns(bins->window) / bins->width_ns + 1;
	bins->room_left = ROOM_FOR_SEGMENTS;
	count_costs(bins, result, chart);
	take_landmarks(bins, landmarks);
	interval_vector stretches = { 0 };
	for (int64_t bin = 0; bin < bins->count; bin++) {
		if (!bins->is_taken[bin])
			continue;
		int64_t start_ns = timeline->from_ns + bin * bins->width_ns;
		if (!bin || !bins->is_taken[bin - 1])
			VECTOR_PUSH(&stretches, (struct interval){ .start_ns = start_ns });
		VECTOR_LAST(&stretches)->end_ns =
			LESSER(start_ns + bins->width_ns, timeline->to_ns);
	}
	return stretches;
}
