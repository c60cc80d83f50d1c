/* Finds the waits that the kernel, a cgroup or a cache imposes, and what stands behind each. */
#include "analyzer/findings/parts.h"
#include "analyzer/graph/affinity.h"
#include "analyzer/graph/cgroup_limits.h"
#include "analyzer/waits/places.h"

#define CAUSE_IO_LIMIT "cgroup.io"
#define CAUSE_RECLAIM "memory.reclaim"
#define CAUSE_LOOKUP "net.name_lookup"

static struct io_limit io_limit_at(const struct parts *parts, uint32_t group,
				   const struct source *disk)
{
	double seconds = to_seconds(parts->census->seen_ns);
	return cgroup_limit_reached(parts->graph, group, RATIO(disk->operations, seconds),
				    RATIO(disk->bytes, seconds));
}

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
	return io_limit_at(parts, limit->item.vertex, disk).limit &&
	       census_busy_share(parts->census, disk) <
		       graph->policy->dominant_share * LESSER(GREATER(waiting, limit->share), 1);
}

/* A writer that is paused does not wait for any one disk. */
static struct io_limit io_limit_behind(const struct parts *parts, const struct fix *fix)
{
	const struct graph *graph = parts->graph;
	const struct source *busiest = NULL;
	if (cause_is(fix->cause, CAUSE_IO_LIMIT) && fix->limit->item.resource == RESOURCE_DISK &&
	    fix->limit->item.on != NO_INDEX)
		busiest = graph_vertex(graph, fix->limit->item.on)->source;
	else
		VECTOR_EACH(source, &graph->timeline->sources)
			if (source->kind == KIND_DISK &&
			    (!busiest || source->bytes > busiest->bytes))
				busiest = source;
	return busiest ? io_limit_at(parts, fix->vertex, busiest) : (struct io_limit){ 0 };
}

static struct reclaims reclaims_of(const struct graph *graph, uint32_t group)
{
	struct reclaims sum = { 0 };
	VECTOR_EACH(thread, &graph_vertex(graph, group)->threads) {
		sum.for_machine += graph->timeline->threads.items[*thread].reclaims.for_machine;
		sum.for_cgroup += graph->timeline->threads.items[*thread].reclaims.for_cgroup;
	}
	return sum;
}

static bool is_short_of_memory(const struct graph *graph, const struct limit *limit)
{
	struct reclaims reclaims = reclaims_of(graph, limit->item.vertex);
	return (double)reclaims.for_machine + reclaims.for_cgroup >= graph->policy->least_repeats;
}

/* A cgroup may have a limit and be far from it, while the whole machine is short. */
static const struct recorded_limit *memory_limit_behind(const struct graph *graph,
							const struct fix *fix)
{
	struct reclaims reclaims = reclaims_of(graph, fix->vertex);
	bool is_reached = input_tells(graph->timeline->facts, FACT_RECLAIM)
				  ? reclaims.for_cgroup > reclaims.for_machine
				  : !PASSES_THROUGH(fix->where.frames, "try_to_free_pages");
	return is_reached ? cgroup_limit_on(graph, fix->vertex, MEMORY_SETTINGS) : NULL;
}

static double reread_share(const struct graph *graph, const struct limit *limit)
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
		if (reread_share(parts->graph, limit) >= parts->graph->policy->core_share &&
		    cause_is(cause, "disk.read") && parts->finding->neighbour.vertex == NO_INDEX)
			return CAUSE_REREAD;
	}
	if (cause_is(cause, "memory.release"))
		return NULL;
	return cause_is(cause, "tcp.") || cause_is(cause, "memory.") ||
			       cause_is(cause, "cgroup.") ||
			       cause_is(cause, "kernel.grace_period") ||
			       cause_is(cause, CAUSE_LOOKUP)
		       ? cause
		       : NULL;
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

static void ground(const struct parts *parts, struct finding *finding, struct fix *fix)
{
	const struct graph *graph = parts->graph;
	int64_t until_ns = 0;
	if (cause_is(fix->cause, "tcp.")) {
		ground_stall(graph, fix);
	} else if (cause_is(fix->cause, CAUSE_NAME_OF_QUOTA)) {
		VECTOR_EACH(thread, &graph_vertex(graph, fix->vertex)->threads)
			fix->grounds.quota =
				fix->grounds.quota
					?: timeline_throttler(
						   graph->timeline,
						   &graph->timeline->threads.items[*thread],
						   finding->span, &until_ns);
		fix->grounds.cgroup = cgroup_limit_on(graph, fix->vertex, CPU_SETTINGS);
	} else if (cause_is(fix->cause, CAUSE_NAME_OF_AFFINITY)) {
		fix->grounds.cgroup = affinity_of(graph, fix->vertex).limit;
	} else if (cause_is(fix->cause, CAUSE_IO_LIMIT) ||
		   cause_is(fix->cause, "memory.writeback")) {
		struct io_limit reached = io_limit_behind(parts, fix);
		fix->grounds.cgroup = reached.limit;
		fix->grounds.line = reached.line;
	} else if (cause_is(fix->cause, "memory.")) {
		fix->grounds.cgroup = memory_limit_behind(graph, fix);
	}
	if (fix->limit->item.resource == RESOURCE_DISK)
		fix->grounds.reread_share = reread_share(graph, fix->limit);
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
		ground(parts, parts->finding, &part->fix);
}
