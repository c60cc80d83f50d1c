#include "analyzer/report/pictures/lanes.h"

#include "analyzer/report/pictures/profile.h"

/* The stretches were chosen without the waits that reach into them from outside. */
enum {
	ROOM_FOR_LANES = ROOM_FOR_SEGMENTS + ROOM_FOR_SEGMENTS / 4
};

static size_t room_of_thread(const struct track *track, const interval_vector *stretches)
{
	size_t room = 0;
	int64_t reached_ns = track->start_ns;
	for (struct cursor cursor = { 0 }; stretches_next_segment(stretches, track, &cursor);) {
		room += 1 + (cursor.segment.start_ns != reached_ns);
		reached_ns = cursor.segment.end_ns;
	}
	return room ? room + ROOM_OF_THREAD : 0;
}

static size_t room_of_disk(const struct source *disk, const interval_vector *stretches)
{
	size_t room = 0;
	VECTOR_EACH(busy, &disk->busy)
		room += stretches_meet(stretches, *busy) ? ROOM_OF_BUSY_SPELL : 0;
	return disk->busy.count ? room + ROOM_OF_THREAD : 0;
}

static void add_lanes_of(struct lanes *lanes, const struct timeline *timeline,
			 const struct vertex *vertex, uint32_t row,
			 const interval_vector *stretches)
{
	VECTOR_EACH(thread, &vertex->threads) {
		size_t room = room_of_thread(&timeline->threads.items[*thread].track, stretches);
		if (room)
			VECTOR_PUSH(&lanes->all,
				    (struct lane){ actor_of_thread(*thread), row, .room = room });
	}
	size_t room = vertex->kind == KIND_DISK ? room_of_disk(vertex->source, stretches) : 0;
	if (room)
		VECTOR_PUSH(&lanes->all, (struct lane){ actor_of_source(vertex->source -
									timeline->sources.items),
							row, .room = room });
}

static int by_actor(const void *left, const void *right)
{
	return COMPARE(((const struct lane *)left)->actor, ((const struct lane *)right)->actor);
}

static void add_path(struct lanes *lanes, const struct route *route,
		     const interval_vector *stretches)
{
	struct stay stay;
	for (struct cursor cursor = { 0 };
	     lanes->all.count && route_next_stay(route, &cursor, &stay);) {
		struct lane *lane =
			stretches_meet(stretches, stay.time)
				? bsearch(&(struct lane){ .actor = stay.actor }, lanes->all.items,
					  lanes->all.count, sizeof(*lane), by_actor)
				: NULL;
		if (lane) {
			VECTOR_PUSH(&lane->on_path, stay.time);
			lane->room++;
		}
	}
}

static int by_row_then_busiest(const void *left, const void *right)
{
	const struct lane *a = left, *b = right;
	return COMPARE(a->row, b->row) ?: COMPARE(b->on_path.count, a->on_path.count) ?: COMPARE(b->room, a->room) ?: by_actor(a, b);
}

static int by_place(const void *left, const void *right)
{
	const struct lane *a = left, *b = right;
	return COMPARE(a->place, b->place) ?: COMPARE(a->row, b->row);
}

/* The rows take turns, so that a large pool cannot crowd out the one thread that it waits for. */
static void keep_what_fits(struct lanes *lanes)
{
	VECTOR_SORT(&lanes->all, by_row_then_busiest);
	VECTOR_EACH(lane, &lanes->all)
		if (lane != lanes->all.items && lane[-1].row == lane->row)
			lane->place = lane[-1].place + 1;
	VECTOR_SORT(&lanes->all, by_place);
	size_t kept = 0, room = 0;
	VECTOR_EACH(lane, &lanes->all) {
		if (room + lane->room > ROOM_FOR_LANES) {
			free(lane->on_path.items);
			continue;
		}
		room += lane->room;
		intervals_unite(&lane->on_path);
		lanes->all.items[kept++] = *lane;
	}
	lanes->left_out = lanes->all.count - kept;
	lanes->all.count = kept;
	VECTOR_SORT(&lanes->all, by_actor);
}

struct lanes lanes_choose(const struct result *result, const struct chart *chart,
			  const interval_vector *stretches)
{
	const struct graph *graph = result->graph;
	struct lanes lanes = { 0 };
	for (uint32_t i = 0; i < graph->vertices.count; i++)
		if (chart->row_of[i] != NO_INDEX)
			add_lanes_of(&lanes, graph->timeline, graph_vertex(graph, i),
				     chart->row_of[i], stretches);
	VECTOR_SORT(&lanes.all, by_actor);
	size_t count;
	const struct finding *phases = profile_path_findings(result, &count);
	for (size_t i = 0; i < count; i++)
		add_path(&lanes, &phases[i].route, stretches);
	keep_what_fits(&lanes);
	return lanes;
}

void lanes_release(struct lanes *lanes)
{
	VECTOR_EACH(lane, &lanes->all)
		free(lane->on_path.items);
	free(lanes->all.items);
}
