#include "analyzer/report/pictures/histogram.h"

#include "common/units.h"

static void count_wait(struct histogram *histograms, uint32_t edge, int64_t length_ns)
{
	if (edge == NO_INDEX)
		return;
	struct histogram *histogram = &histograms[edge];
	uint64_t microseconds = length_ns / MICROSECOND;
	int bucket = microseconds ? 64 - __builtin_clzll(microseconds) : 0;
	histogram->counts[LESSER(bucket, HISTOGRAM_BUCKETS - 1)]++;
	histogram->longest_ns = GREATER(histogram->longest_ns, length_ns);
}

/* A wait for another host is partly one for the wire, as in the graph. */
static void count_waits(const struct graph *graph, uint32_t index, const struct map *by_ends,
			struct histogram *histograms)
{
	const struct thread *thread = &graph->timeline->threads.items[index];
	uint32_t group = graph->vertex_of_thread[index];
	for (struct cursor cursor = { 0 }; track_next_wait(&thread->track, &cursor);) {
		const struct segment *wait = &cursor.segment;
		const struct flight *flight = thread_flight(thread, &cursor);
		int64_t sent_ns = flight ? GREATER(flight->sent_ns, wait->start_ns) : wait->end_ns;
		count_wait(histograms,
			   map_get(by_ends, map_pair(group, graph_vertex_of(graph, wait->other))),
			   sent_ns - wait->start_ns);
		if (!flight)
			continue;
		uint32_t wire =
			graph->vertex_of_source[graph->timeline->wires.items[flight->wire].source];
		count_wait(histograms, map_get(by_ends, map_pair(group, wire)),
			   wait->end_ns - sent_ns);
	}
}

struct histogram *histograms_make(const struct graph *graph, const struct drawing *drawing)
{
	struct histogram *histograms = NEW_ARRAY(struct histogram, drawing->edges.count);
	SCOPED(map_release) struct map by_ends = { 0 };
	for (uint32_t i = 0; i < drawing->edges.count; i++) {
		const struct edge *edge = &graph->edges.items[drawing->edges.items[i]];
		map_set(&by_ends, map_pair(edge->from, edge->to), i);
	}
	VECTOR_EACH(vertex, &drawing->vertices) {
		VECTOR_EACH(thread, &graph_vertex(graph, *vertex)->threads)
			count_waits(graph, *thread, &by_ends, histograms);
	}
	return histograms;
}
