#include "analyzer/findings/grounds.h"

#include "analyzer/graph/affinity.h"
#include "analyzer/waits/places.h"

struct io_limit grounds_io_limit(const struct graph *graph, struct interval span, uint32_t group,
				 const struct source *disk)
{
	double seconds =
		to_seconds(timeline_observed_within(graph->timeline, span.start_ns, span.end_ns));
	return cgroup_limit_reached(graph, group, RATIO(disk->operations, seconds),
				    RATIO(disk->bytes, seconds));
}

/* A writer that is paused does not wait for any one disk. */
static struct io_limit io_limit_behind(const struct graph *graph, struct interval span,
				       const struct fix *fix)
{
	const struct source *busiest = NULL;
	if (cause_is(fix->cause, CAUSE_IO_LIMIT) && fix->limit->item.resource == RESOURCE_DISK &&
	    fix->limit->item.on != NO_INDEX)
		busiest = graph_vertex(graph, fix->limit->item.on)->source;
	else
		VECTOR_EACH(source, &graph->timeline->sources)
			if (source->kind == KIND_DISK &&
			    source->host == graph_vertex(graph, fix->vertex)->host &&
			    (!busiest || source->bytes > busiest->bytes))
				busiest = source;
	return busiest ? grounds_io_limit(graph, span, fix->vertex, busiest)
		       : (struct io_limit){ 0 };
}

struct reclaims grounds_reclaims(const struct graph *graph, uint32_t group)
{
	struct reclaims sum = { 0 };
	VECTOR_EACH(thread, &graph_vertex(graph, group)->threads) {
		sum.for_machine += graph->timeline->threads.items[*thread].reclaims.for_machine;
		sum.for_cgroup += graph->timeline->threads.items[*thread].reclaims.for_cgroup;
	}
	return sum;
}

/* A cgroup may have a limit and be far from it, while the whole machine is short. */
static const struct recorded_limit *memory_limit_behind(const struct graph *graph,
							const struct fix *fix)
{
	struct reclaims reclaims = grounds_reclaims(graph, fix->vertex);
	bool is_reached = input_tells(graph->timeline->facts, FACT_RECLAIM)
				  ? reclaims.for_cgroup > reclaims.for_machine
				  : !PASSES_THROUGH(fix->where.frames, "try_to_free_pages");
	return is_reached ? cgroup_limit_on(graph, fix->vertex, MEMORY_SETTINGS) : NULL;
}

double grounds_reread_share(const struct graph *graph, const struct limit *limit)
{
	uint64_t operations = 0, rereads = 0;
	VECTOR_EACH(work, &graph->timeline->work) {
		if (graph->vertex_of_source[work->source] != limit->item.on ||
		    graph->vertex_of_thread[work->thread] != limit->item.vertex)
			continue;
		operations += work->operations;
		rereads += work->rereads;
	}
	return (double)rereads < graph->policy->least_repeats ? 0 : RATIO(rereads, operations);
}

/* Without sockets, the sender is likely whoever else wakes the waiter most. */
static void ground_stall(const struct graph *graph, struct fix *fix)
{
	const struct activity *wait = fix->limit->wait;
	VECTOR_EACH(stall, &graph->timeline->tcp_stalls)
		if (stall->trigger == wait->trigger &&
		    graph->vertex_of_thread[stall->thread] == wait->group &&
		    (!fix->grounds.stall || stall->sender != NO_INDEX))
			fix->grounds.stall = stall;
	if (fix->grounds.stall && fix->grounds.stall->sender != NO_INDEX) {
		fix->grounds.other = graph->vertex_of_thread[fix->grounds.stall->sender];
		return;
	}
	SCOPED(tally_release) struct tally wakers = { 0 };
	VECTOR_EACH(index, &graph->waits->of_group[wait->group]) {
		const struct activity *other = &graph->waits->activities.items[*index];
		if (other->place.site == wait->place.site && waker_group(other) != NO_INDEX)
			tally_add(&wakers, waker_group(other), (int64_t)other->count);
	}
	fix->grounds.other = wakers.total ? tally_heaviest(&wakers)->key : NO_INDEX;
}

void grounds_fill(const struct graph *graph, struct interval span, struct fix *fix)
{
	int64_t until_ns = 0;
	if (cause_is(fix->cause, "tcp.")) {
		ground_stall(graph, fix);
	} else if (cause_is(fix->cause, CAUSE_NAME_OF_QUOTA)) {
		VECTOR_EACH(thread, &graph_vertex(graph, fix->vertex)->threads)
			fix->grounds.quota =
				fix->grounds.quota
					?: timeline_throttler(
						   graph->timeline,
						   &graph->timeline->threads.items[*thread], span,
						   &until_ns);
		fix->grounds.cgroup = cgroup_limit_on(graph, fix->vertex, CPU_SETTINGS);
	} else if (cause_is(fix->cause, CAUSE_NAME_OF_AFFINITY)) {
		fix->grounds.cgroup = affinity_of(graph, fix->vertex).limit;
	} else if (cause_is(fix->cause, CAUSE_IO_LIMIT) ||
		   cause_is(fix->cause, "memory.writeback")) {
		struct io_limit reached = io_limit_behind(graph, span, fix);
		fix->grounds.cgroup = reached.limit;
		fix->grounds.line = reached.line;
	} else if (cause_is(fix->cause, "memory.")) {
		fix->grounds.cgroup = memory_limit_behind(graph, fix);
	}
	if (fix->limit->item.resource == RESOURCE_DISK)
		fix->grounds.reread_share = grounds_reread_share(graph, fix->limit);
}

bool cause_has_setting(const char *cause)
{
	return cause_is(cause, "tcp.") || cause_is(cause, "cgroup.") ||
	       (cause_is(cause, "memory.") && !cause_is(cause, "memory.release")) ||
	       cause_is(cause, "kernel.grace_period") || cause_is(cause, CAUSE_LOOKUP);
}
