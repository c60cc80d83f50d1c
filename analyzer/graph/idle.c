#include "analyzer/graph/idle.h"

#include "common/units.h"

static void add_idling(struct graph *graph, uint32_t from, uint32_t thread, double idle_ns,
		       uint64_t count)
{
	uint32_t to = graph->vertex_of_thread[thread];
	if (to == NO_INDEX || to == from || idle_ns < 1)
		return;
	struct edge *edge = graph_add_edge(graph, from, to);
	edge->count += count;
	edge->wait_ns += (int64_t)idle_ns;
	edge->weight_ns += (int64_t)idle_ns;
	edge->idle_ns += (int64_t)idle_ns;
}

static void add_device_edges(struct graph *graph)
{
	const struct timeline *timeline = graph->timeline;
	AUTO(free) struct work *totals = NEW_ARRAY(struct work, timeline->sources.count);
	VECTOR_EACH(work, &timeline->work) {
		totals[work->source].bytes += work->bytes;
		totals[work->source].operations += work->operations;
	}
	VECTOR_EACH(work, &timeline->work) {
		const struct work *total = &totals[work->source];
		double share = total->bytes ? RATIO(work->bytes, total->bytes)
					    : RATIO(work->operations, total->operations);
		int64_t idle_ns =
			timeline->observed_ns - timeline->sources.items[work->source].busy_ns;
		add_idling(graph, graph->vertex_of_source[work->source], work->thread,
			   share * (double)idle_ns, work->operations);
	}
}

static int64_t time_with_any_alive(const struct timeline *timeline, const struct vertex *group)
{
	SCOPED(vector_release) interval_vector lives = { 0 };
	VECTOR_EACH(thread, &group->threads) {
		const struct track *track = &timeline->threads.items[*thread].track;
		VECTOR_PUSH(&lives, (struct interval){ track->start_ns, track->end_ns });
	}
	intervals_unite(&lives);
	int64_t alive_ns = 0;
	VECTOR_EACH(life, &lives)
		alive_ns += life->end_ns - life->start_ns;
	return alive_ns;
}

static void add_creator_edges(struct graph *graph, uint32_t index)
{
	const struct timeline *timeline = graph->timeline;
	const struct vertex *group = graph_vertex(graph, index);
	int64_t absent_ns = timeline->observed_ns - time_with_any_alive(timeline, group);
	VECTOR_EACH(thread, &group->threads) {
		uint32_t creator = timeline->threads.items[*thread].creator;
		if (creator != NO_INDEX)
			add_idling(graph, index, creator, RATIO(absent_ns, group->threads.count),
				   1);
	}
}

void idle_add_edges(struct graph *graph)
{
	add_device_edges(graph);
	for (uint32_t i = 0; i < graph->vertices.count; i++)
		if (graph_vertex(graph, i)->is_stream)
			add_creator_edges(graph, i);
}
