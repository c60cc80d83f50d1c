#include "analyzer/findings/progress.h"

#include <stdlib.h>
#include <string.h>

#include "common/units.h"

static int most_frequent_first(const void *left, const void *right)
{
	const struct progress_rate *a = left, *b = right;
	return COMPARE(b->count, a->count) ?: strcmp(a->name, b->name);
}

static bool lost_too_many(const struct graph *graph, const bool *is_chosen)
{
	const struct timeline *timeline = graph->timeline;
	SCOPED(tally_release) struct tally kept = { 0 };
	for (uint32_t i = 0; i < timeline->threads.count; i++) {
		const struct thread *thread = &timeline->threads.items[i];
		uint32_t vertex = graph->vertex_of_thread[i];
		if (thread->marks && thread->process != NO_INDEX && vertex != NO_INDEX &&
		    is_chosen[vertex])
			tally_add(&kept, thread->process, (int64_t)thread->marks);
	}
	uint64_t lost = 0;
	VECTOR_EACH(process, &kept.entries)
		lost += timeline->processes.items[process->key].lost_marks;
	return timeline->facts->marks_cut_short ||
	       RATIO(lost, kept.total) > timeline->policy->negligible_share;
}

void progress_measure(const struct graph *graph, const bool *is_chosen, struct interval period,
		      rate_vector *rates)
{
	const struct timeline *timeline = graph->timeline;
	SCOPED(map_release) struct map by_name = { 0 };
	VECTOR_EACH(point, &timeline->progress) {
		uint32_t vertex = graph->vertex_of_thread[point->thread];
		if (vertex != NO_INDEX && is_chosen[vertex] && point->time_ns >= period.start_ns &&
		    point->time_ns <= period.end_ns)
			MAP_ITEM(&by_name, rates, (uintptr_t)point->name,
				 (struct progress_rate){ .name = point->name })
				->count++;
	}
	if (!rates->count)
		return;
	int64_t seen_ns =
		lost_too_many(graph, is_chosen)
			? 0
			: timeline_observed_within(timeline, period.start_ns, period.end_ns);
	VECTOR_EACH(rate, rates)
		rate->per_second = RATIO(rate->count, to_seconds(seen_ns));
	VECTOR_SORT(rates, most_frequent_first);
}
