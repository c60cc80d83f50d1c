#include "analyzer/report/pictures/histogram.h"

#include "common/units.h"

static void count_wait(struct histogram *histogram, int64_t length_ns)
{
	uint64_t microseconds = length_ns / MICROSECOND;
	int bucket = microseconds ? 64 - __builtin_clzll(microseconds) : 0;
	histogram->counts[LESSER(bucket, HISTOGRAM_BUCKETS - 1)]++;
	histogram->longest_ns = GREATER(histogram->longest_ns, length_ns);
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
		VECTOR_EACH(thread, &graph_vertex(graph, *vertex)->threads) {
			const struct track *track = &graph->timeline->threads.items[*thread].track;
			for (struct cursor cursor = { 0 }; track_next_wait(track, &cursor);) {
				uint32_t waker = graph_vertex_of(graph, cursor.segment.other);
				uint32_t index = map_get(&by_ends, map_pair(*vertex, waker));
				if (index != NO_INDEX)
					count_wait(&histograms[index], segment_ns(&cursor.segment));
			}
		}
	}
	return histograms;
}
