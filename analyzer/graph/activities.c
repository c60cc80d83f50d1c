#include "analyzer/graph/activities.h"

#include <stdlib.h>

#include "analyzer/graph/graph.h"
#include "analyzer/graph/retries.h"
#include "common/units.h"

struct sorter {
	struct graph *graph;
	struct keys keys, kinds;
	index_vector first_of_kind;
	uint32_t first_wait; /* The activities before it are not waits. */
	double slots_a_ns;
};

static struct activity *activity_for(struct sorter *sorter, uint32_t thread,
				     const struct segment *wait)
{
	struct graph *graph = sorter->graph;
	uint32_t vertex = graph->vertex_of_thread[thread],
		 waker = graph_vertex_of(graph, wait->other);
	if (waker == NO_INDEX)
		waker = graph_add_source(graph, actor_index(wait->other));
	struct placement place;
	sites_place(graph->sites, thread, wait, &place);
	struct activities *activities = &graph->activities;
	uint32_t index = sorter->first_wait +
			 keys_number(&sorter->keys,
				     KEY(map_pair(vertex, waker), map_pair(place.site, place.stack),
					 (uintptr_t)place.scope, place.is_sampled));
	if (index < activities->all.count)
		return &activities->all.items[index];
	uint32_t kind = *KEYED_ITEM(&sorter->kinds, &sorter->first_of_kind,
				    KEY(vertex, waker, place.site, (uintptr_t)place.scope), index);
	VECTOR_PUSH(&activities->all, (struct activity){ .vertex = vertex,
							 .state = STATE_BLOCKED,
							 .waker = waker,
							 .kind = kind,
							 .place = place });
	return VECTOR_LAST(&activities->all);
}

static void sort_waits(struct sorter *sorter, uint32_t thread)
{
	struct graph *graph = sorter->graph;
	const struct track *track = &graph->timeline->threads.items[thread].track;
	uint32_t *numbers = graph->activities.of_wait + graph->activities.first_wait[thread];
	struct retries retries = { 0 };
	for (struct cursor cursor = { 0 }; track_next_wait(track, &cursor);) {
		const struct segment *wait = &cursor.segment;
		struct activity *activity = activity_for(sorter, thread, wait);
		numbers[cursor.waits_before] = activity - graph->activities.all.items;
		activity->count++;
		activity->open_count +=
			(wait->flags & (SEGMENT_OPEN_START | SEGMENT_OPEN_END)) != 0;
		activity->wait_ns += segment_ns(wait);
		activity->spin_ns += wait->flags & SEGMENT_SPIN ? segment_ns(wait) : 0;
		activity->retry_ns += retries_feed(&retries, graph, wait, activity->place.site);
		int slot = (int)(sorter->slots_a_ns *
				 (double)(wait->end_ns - graph->timeline->from_ns));
		activity->spread |= UINT64_C(1) << LESSER(slot, 63);
	}
}

void activities_sort(struct graph *graph)
{
	const struct timeline *timeline = graph->timeline;
	struct activities *activities = &graph->activities;
	for (uint32_t i = 0; i < graph->vertices.count * STATE_COUNT; i++)
		VECTOR_PUSH(&activities->all, (struct activity){ .vertex = i / STATE_COUNT,
								 .state = i % STATE_COUNT,
								 .waker = NO_INDEX,
								 .kind = i,
								 .place = NOWHERE });
	activities->first_wait = NEW_ARRAY(size_t, timeline->threads.count);
	size_t waits = 0;
	for (uint32_t i = 0; i < timeline->threads.count; i++) {
		activities->first_wait[i] = waits;
		waits += timeline->threads.items[i].track.waits;
	}
	activities->of_wait = NEW_ARRAY(uint32_t, waits);
	struct sorter sorter = { .graph = graph,
				 .first_wait = activities->all.count,
				 .slots_a_ns = RATIO(64, timeline->to_ns - timeline->from_ns) };
	for (uint32_t i = 0; i < timeline->threads.count; i++)
		sort_waits(&sorter, i);
	keys_release(&sorter.keys);
	keys_release(&sorter.kinds);
	free(sorter.first_of_kind.items);
}

void activities_release(struct activities *activities)
{
	free(activities->all.items);
	free(activities->of_wait);
	free(activities->first_wait);
}
