#include "analyzer/graph/affinity.h"

#include "common/cpu_list.h"
#include "common/format.h"

static const struct recorded_limit *limit_on(const struct graph *graph, uint32_t process)
{
	struct recorded_limits limits = sample_index_limits(graph->waits->index, process);
	VECTOR_EACH(limit, &limits)
		if (strcmp(limit->setting, FORMAT_AFFINITY_SETTING) == 0)
			return limit;
	return NULL;
}

/* Servers often give each worker a CPU of its own, and then the group as a whole is free. */
static const struct recorded_limit *gather(const struct graph *graph, uint32_t group,
					   struct map *allowed)
{
	const struct recorded_limit *latest = NULL;
	VECTOR_EACH(thread, &graph_vertex(graph, group)->threads) {
		const struct recorded_limit *limit =
			limit_on(graph, graph->timeline->threads.items[*thread].process);
		if (!limit)
			return NULL;
		if (limit == latest)
			continue;
		latest = limit;
		SCOPED(vector_release) index_vector cpus = { 0 };
		cpu_list_parse(limit->value, &cpus);
		VECTOR_EACH(cpu, &cpus)
			map_set(allowed, *cpu, 0);
	}
	return allowed->count && allowed->count < graph_host_of(graph, group)->facts->cpus ? latest
											   : NULL;
}

struct affinity affinity_of(const struct graph *graph, uint32_t group)
{
	SCOPED(map_release) struct map allowed = { 0 };
	const struct recorded_limit *limit = gather(graph, group, &allowed);
	return (struct affinity){ limit, (double)allowed.count * graph_count_hosts(graph, group) };
}

double affinity_idle_beyond(const struct graph *graph, uint32_t group, struct interval span)
{
	const struct timeline *timeline = graph->timeline;
	SCOPED(map_release) struct map allowed = { 0 };
	if (!gather(graph, group, &allowed))
		return 0;
	int64_t busy_ns = 0;
	const struct host *host = graph_host_of(graph, group);
	for (uint32_t cpu = host->first_cpu; cpu < host->end_cpu; cpu++) {
		if (map_get(&allowed, cpu - host->first_cpu) != NO_INDEX)
			continue;
		const struct track *track = &timeline->cpus.items[cpu];
		for (struct cursor cursor = { 0 }; track_next(track, &cursor);)
			if (cursor.segment.state == STATE_RUNNING &&
			    !timeline->threads.items[cursor.segment.other].is_recorder)
				busy_ns += interval_overlap(span, cursor.segment.start_ns,
							    cursor.segment.end_ns);
	}
	return (double)(host->facts->cpus - allowed.count) -
	       RATIO(busy_ns, timeline_observed_within(timeline, span.start_ns, span.end_ns));
}
