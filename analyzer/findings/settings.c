/* Finds the waits that the kernel, a cgroup or a cache imposes. */
#include "analyzer/findings/grounds.h"
#include "analyzer/findings/parts.h"
#include "analyzer/graph/affinity.h"

#define CAUSE_RECLAIM "memory.reclaim"

/* A request that a limit holds back has not reached the disk, which so seems fast and idle. */
static bool is_held_before_disk(const struct parts *parts, const struct limit *limit)
{
	const struct graph *graph = parts->graph;
	const struct source *disk = graph_vertex(graph, limit->item.on)->source;
	double waiting = 0;
	VECTOR_EACH(index, &graph->waits->of_group[limit->item.vertex]) {
		const struct activity *wait = &graph->waits->activities.items[*index];
		if (wait->kind == WAIT_DEVICE &&
		    graph_vertex_of_waker(graph, wait->waker) == limit->item.on)
			waiting += census_threads(parts->census, wait);
	}
	return grounds_io_limit(graph, parts->finding->span, limit->item.vertex, disk).limit &&
	       census_busy_share(parts->census, disk) <
		       graph->policy->dominant_share * LESSER(GREATER(waiting, limit->share), 1);
}

static bool is_short_of_memory(const struct graph *graph, const struct limit *limit)
{
	struct reclaims reclaims = grounds_reclaims(graph, limit->item.vertex);
	return (double)reclaims.for_machine + reclaims.for_cgroup >= graph->policy->least_repeats;
}

/* NULL for a wait that no setting removes. */
static const char *cause_of_wait(const struct parts *parts, const struct limit *limit)
{
	const char *cause = limit->cause;
	if (limit->item.resource == RESOURCE_DISK && limit->item.on != NO_INDEX) {
		if (is_held_before_disk(parts, limit))
			return CAUSE_IO_LIMIT;
		if ((cause_is(cause, CAUSE_FAULT) || cause_is(cause, "disk.read")) &&
		    is_short_of_memory(parts->graph, limit))
			return CAUSE_RECLAIM;
		if (grounds_reread_share(parts->graph, limit) >= parts->graph->policy->core_share &&
		    cause_is(cause, "disk.read") && parts->finding->neighbour.vertex == NO_INDEX)
			return CAUSE_REREAD;
	}
	return cause_has_setting(cause) ? cause : NULL;
}

/* The path goes on into a name server on this machine, whose own time is nobody's to mend. */
static void add_lookups(struct parts *parts, const struct finding *finding)
{
	VECTOR_EACH(load, &parts->census->loads) {
		const struct activity *call = load->longest[USE_CALL];
		if (!call || !cause_is(call->cause.name, CAUSE_LOOKUP) ||
		    waker_group(call) == NO_INDEX)
			continue;
		struct location where = location_of_wait(parts->graph, call);
		VECTOR_EACH(limit, &finding->limits)
			if (limit->item.vertex == waker_group(call))
				parts_add(parts, CAUSE_LOOKUP, limit, limit->share, &where)
					->fix.vertex = load->vertex;
	}
}

static bool is_throttled(const struct graph *graph, const struct finding *finding)
{
	VECTOR_EACH(limit, &finding->limits)
		if (limit->item.resource == RESOURCE_THROTTLED &&
		    limit->share >= graph->policy->leading_share)
			return true;
	return false;
}

/*
 * Threads queue for the few CPUs that they may use, while others are idle. The path shows that as
 * work where the rival is of the same flow, so all of its time at a CPU shrinks alike.
 */
static void add_confinement(struct parts *parts, const struct finding *finding)
{
	const struct graph *graph = parts->graph;
	if (is_throttled(graph, finding))
		return;
	VECTOR_EACH(limit, &finding->limits) {
		uint32_t group = limit->item.vertex;
		if (limit->item.resource > RESOURCE_RUNQUEUE || !affinity_of(graph, group).limit)
			continue;
		double running = room_confined_with(parts->census, group, USE_RUNNING),
		       queued = room_confined_with(parts->census, group, USE_RUNNABLE),
		       idle = affinity_idle_beyond(graph, group, finding->span),
		       freed = LESSER(queued, idle);
		if (freed < graph->policy->queued_requests)
			continue;
		parts_add(parts, CAUSE_NAME_OF_AFFINITY, limit,
			  limit->share * freed / (running + freed), &limit->where)
			->fix.grounds.idle_cpus = idle;
	}
}

/* Part of each call is the kernel's work. What the program then does with the block may go too. */
static void add_work_of_reading(const struct parts *parts, const struct limit *read,
				struct part *part)
{
	part->running_share += read->share * (1 - RATIO(read->waited_ns, read->time_ns));
	VECTOR_EACH(limit, &parts->finding->limits)
		if (limit->item.vertex == read->item.vertex && limit->item.resource == RESOURCE_CPU)
			part->further_share += limit->share / 2;
}

void settings_find(struct parts *parts)
{
	VECTOR_EACH(limit, &parts->finding->limits) {
		const char *cause = limit->hot.count ? NULL : cause_of_wait(parts, limit);
		if (cause) {
			/* Scripts know a read as disk.read, whatever its reason. */
			limit->cause = cause_is(cause, CAUSE_REREAD) ? limit->cause : cause;
			struct part *part =
				parts_add(parts, cause, limit, limit->share, &limit->where);
			if (cause_is(cause, CAUSE_REREAD))
				add_work_of_reading(parts, limit, part);
		}
	}
	add_lookups(parts, parts->finding);
	add_confinement(parts, parts->finding);
	VECTOR_EACH(part, &parts->all)
		grounds_fill(parts->graph, parts->finding->span, &part->fix);
}
