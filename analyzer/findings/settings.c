/* Finds the causes that one setting or one change of habit removes, and what stands behind each. */
#include "analyzer/findings/finding.h"
#include "analyzer/graph/affinity.h"
#include "analyzer/graph/cgroup_limits.h"
#include "analyzer/waits/places.h"

#define CAUSE_IO_LIMIT "cgroup.io"
#define CAUSE_RECLAIM "memory.reclaim"
#define CAUSE_FAULT "memory.fault"
#define CAUSE_FORK "process.fork"
#define CAUSE_START "process.start"
#define CAUSE_LOOKUP "net.name_lookup"

/* The part of the path that has one cause. */
struct part {
	struct fix fix;
	double largest;       /* The share of the piece that gave it its limit and its place. */
	double running_share; /* The part of its share that is CPU time. */
	index_vector groups;
};

struct search {
	const struct path *path;
	const struct graph *graph;
	const struct census *census;
	VECTOR(struct part) parts;
	double forking_share; /* In the call itself. */
};

static const struct thread *member_of(const struct graph *graph, uint32_t group)
{
	return &graph->timeline->threads.items[graph->waits->groups->first[group]];
}

static void locate(struct part *part, double weight, const struct limit *limit,
		   const struct location *where)
{
	part->largest = weight;
	part->fix.limit = limit;
	part->fix.vertex = limit->item.vertex;
	part->fix.where = *where;
}

static struct part *add_piece(struct search *search, const char *cause, const struct limit *limit,
			      double share, const struct location *where)
{
	struct part *part = NULL;
	VECTOR_EACH(known, &search->parts)
		part = cause_is(cause, known->fix.cause) ? known : part;
	if (!part) {
		VECTOR_PUSH(&search->parts,
			    (struct part){ .fix = { FIX_SETTING, .cause = cause } });
		part = VECTOR_LAST(&search->parts);
	}
	part->fix.share += share;
	if (!part->groups.count || *VECTOR_LAST(&part->groups) != limit->item.vertex)
		VECTOR_PUSH(&part->groups, limit->item.vertex);
	if (share > part->largest)
		locate(part, share, limit, where);
	return part;
}

static struct io_limit io_limit_at(const struct search *search, uint32_t group,
				   const struct source *disk)
{
	double seconds = to_seconds(search->census->seen_ns);
	return cgroup_limit_reached(search->graph, group, RATIO(disk->operations, seconds),
				    RATIO(disk->bytes, seconds));
}

/* A request that a limit holds back has not reached the disk, which so seems fast and idle. */
static bool is_held_before_disk(const struct search *search, const struct limit *limit)
{
	const struct graph *graph = search->graph;
	const struct source *disk = graph_vertex(graph, limit->item.on)->source;
	double waiting = 0;
	VECTOR_EACH(index, &graph->waits->of_group[limit->item.vertex]) {
		const struct activity *wait = &graph->waits->activities.items[*index];
		if (wait->kind == WAIT_DEVICE &&
		    graph_vertex_of_waker(graph, wait->waker) == limit->item.on)
			waiting += census_threads(search->census, wait);
	}
	return io_limit_at(search, limit->item.vertex, disk).limit &&
	       census_busy_share(search->census, disk) <
		       graph->policy->dominant_share * LESSER(GREATER(waiting, limit->share), 1);
}

/* A writer that is paused does not wait for any one disk. */
static struct io_limit io_limit_behind(const struct search *search, const struct fix *fix)
{
	const struct graph *graph = search->graph;
	const struct source *busiest = NULL;
	if (cause_is(fix->cause, CAUSE_IO_LIMIT) && fix->limit->item.resource == RESOURCE_DISK &&
	    fix->limit->item.on != NO_INDEX)
		busiest = graph_vertex(graph, fix->limit->item.on)->source;
	else
		VECTOR_EACH(source, &graph->timeline->sources)
			if (source->kind == KIND_DISK &&
			    (!busiest || source->bytes > busiest->bytes))
				busiest = source;
	return busiest ? io_limit_at(search, fix->vertex, busiest) : (struct io_limit){ 0 };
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

/* NULL for a wait that no setting removes. */
static const char *cause_of_wait(const struct search *search, const struct limit *limit)
{
	const char *cause = limit->cause;
	if (limit->item.resource == RESOURCE_DISK && limit->item.on != NO_INDEX) {
		if (is_held_before_disk(search, limit))
			return CAUSE_IO_LIMIT;
		if ((cause_is(cause, CAUSE_FAULT) || cause_is(cause, "disk.read")) &&
		    is_short_of_memory(search->graph, limit))
			return CAUSE_RECLAIM;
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

/* A process that has just begun faults most of its pages in. */
static const char *cause_of_work(const struct search *search, uint32_t group, uint32_t stack)
{
	const char *cause = sample_index_cause(search->graph->waits->index, stack).name;
	bool is_fault = cause_is(cause, CAUSE_FAULT) || cause_is(cause, "memory.release");
	if (cause_is(cause, "process.") ||
	    (is_fault && graph_vertex(search->graph, group)->is_stream))
		return CAUSE_START;
	if (cause_is(cause, CAUSE_RECLAIM) || cause_is(cause, "memory.swap") ||
	    cause_is(cause, "memory.compaction"))
		return cause;
	return is_fault ? CAUSE_FAULT : NULL;
}

static void add_work(struct search *search, const struct cost *cost, struct limit *limit)
{
	const struct graph *graph = search->graph;
	SCOPED(tally_release) struct tally by_cause = { 0 }; /* By its address. */
	VECTOR_EACH(entry, &cost->cpu_samples.entries) {
		const char *cause = cause_of_work(search, limit->item.vertex, entry->key);
		double share = limit->share * RATIO(entry->sum, cost->cpu_samples.total);
		if (!cause)
			continue;
		struct location where = location_of(graph, NULL, entry->key);
		bool forks = cause_is(sample_index_cause(graph->waits->index, entry->key).name,
				      CAUSE_FORK);
		search->forking_share += forks ? share : 0;
		struct part *part = add_piece(search, cause, limit, share, &where);
		part->running_share += share;
		/* Whoever starts the processes is the one to change. */
		if (forks && 1 + share > part->largest)
			locate(part, 1 + share, limit, &where);
		tally_add(&by_cause, (uintptr_t)part->fix.cause, entry->sum);
	}
	const struct tally_entry *most = tally_heaviest(&by_cause);
	if (!most || RATIO(most->sum, cost->cpu_samples.total) < graph->policy->dominant_share)
		return;
	VECTOR_EACH(part, &search->parts)
		if ((uintptr_t)part->fix.cause == most->key)
			limit->cause = part->fix.cause;
}

/* The path goes on into a name server on this machine, whose own time is nobody's to mend. */
static void add_lookups(struct search *search, const struct finding *finding)
{
	VECTOR_EACH(load, &search->census->loads) {
		const struct activity *call = load->longest[USE_CALL];
		if (!call || !cause_is(call->cause.name, CAUSE_LOOKUP) ||
		    waker_group(call) == NO_INDEX)
			continue;
		struct location where = location_of_wait(search->graph, call);
		VECTOR_EACH(limit, &finding->limits)
			if (limit->item.vertex == waker_group(call))
				add_piece(search, CAUSE_LOOKUP, limit, limit->share, &where)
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
static void add_confinement(struct search *search, const struct finding *finding)
{
	const struct graph *graph = search->graph;
	if (is_throttled(graph, finding))
		return;
	VECTOR_EACH(limit, &finding->limits) {
		uint32_t group = limit->item.vertex;
		if (limit->item.resource > RESOURCE_RUNQUEUE || !affinity_of(graph, group).limit)
			continue;
		double running = room_confined_with(search->census, group, USE_RUNNING),
		       queued = room_confined_with(search->census, group, USE_RUNNABLE),
		       idle = affinity_idle_beyond(graph, group, finding->span),
		       freed = LESSER(queued, idle);
		if (freed < graph->policy->queued_requests)
			continue;
		add_piece(search, CAUSE_NAME_OF_AFFINITY, limit,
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
		fix->grounds.sender = graph->vertex_of_thread[fix->grounds.stall->sender];
		return;
	}
	SCOPED(tally_release) struct tally wakers = { 0 };
	VECTOR_EACH(index, &graph->waits->of_group[wait->group]) {
		const struct activity *other = &graph->waits->activities.items[*index];
		if (other->place.site == wait->place.site && waker_group(other) != NO_INDEX)
			tally_add(&wakers, waker_group(other), (int64_t)other->count);
	}
	fix->grounds.sender = wakers.total ? tally_heaviest(&wakers)->key : NO_INDEX;
}

static void ground_starts(const struct search *search, struct finding *finding, struct fix *fix)
{
	const struct graph *graph = search->graph;
	double starts[2] = { 0 };
	VECTOR_EACH(member, &finding->members)
		VECTOR_EACH(index, &graph_vertex(graph, *member)->threads) {
			const struct thread *thread = &graph->timeline->threads.items[*index];
			starts[timeline_pid_of(graph->timeline, thread) == thread->tid] +=
				thread->born && thread->track.start_ns >= finding->span.start_ns &&
				thread->track.start_ns < finding->span.end_ns;
		}
	fix->grounds.starts_threads = starts[true] < graph->policy->core_share * starts[false];
	double count = starts[!fix->grounds.starts_threads],
	       span_ns = (double)interval_ns(finding->span);
	fix->grounds.starts_a_second = RATIO(count * 1e9, span_ns);
	fix->grounds.started = NO_INDEX;
	VECTOR_EACH(limit, &finding->limits)
		if (fix->grounds.started == NO_INDEX &&
		    graph_vertex(graph, limit->item.vertex)->is_stream)
			fix->grounds.started = limit->item.vertex;
	uint32_t creator = member_of(graph, fix->vertex)->creator;
	if (fix->vertex == fix->grounds.started && creator != NO_INDEX &&
	    graph->vertex_of_thread[creator] != NO_INDEX)
		fix->vertex = graph->vertex_of_thread[creator];
	/* One program's start-up is no habit. */
	if (2 * count < graph->policy->least_repeats)
		fix->share = 0;
	if (RATIO(search->forking_share * span_ns, count) < graph->policy->big_fork_ns ||
	    RATIO(search->forking_share, fix->share) < graph->policy->leading_share)
		return;
	fix->cause = CAUSE_FORK;
	VECTOR_EACH(limit, &finding->limits)
		limit->cause = cause_is(limit->cause, CAUSE_START) ? CAUSE_FORK : limit->cause;
}

static void ground(const struct search *search, struct finding *finding, struct fix *fix)
{
	const struct graph *graph = search->graph;
	fix->grounds.sender = NO_INDEX;
	int64_t until_ns = 0;
	if (cause_is(fix->cause, "tcp.")) {
		ground_stall(graph, fix);
	} else if (cause_is(fix->cause, CAUSE_START)) {
		ground_starts(search, finding, fix);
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
		struct io_limit reached = io_limit_behind(search, fix);
		fix->grounds.cgroup = reached.limit;
		fix->grounds.line = reached.line;
	} else if (cause_is(fix->cause, "memory.")) {
		fix->grounds.cgroup = memory_limit_behind(graph, fix);
	}
}

static void estimate(const struct search *search, struct part *part)
{
	struct fix *fix = &part->fix;
	bool is_in_memory = cause_is(fix->cause, "memory.");
	double running = 0, running_share = 0;
	VECTOR_EACH(load, &search->census->loads)
		running += load->in[USE_RUNNING];
	VECTOR_EACH(cost, &search->path->costs.items)
		running_share += cost->item.resource == RESOURCE_CPU
					 ? RATIO(cost->time_ns, search->path->costs.total_ns)
					 : 0;
	struct relief relief = { NO_INDEX, .cause = fix->cause,
				 .device = is_in_memory ? fix->limit->item.on : NO_INDEX,
				 .cpus = running * RATIO(part->running_share, running_share),
				 .eased = part->groups };
	struct room room = room_find(search->census, &relief);
	/* Some of what is read from the disk may be read for the first time. */
	fix->estimate =
		estimate_within(room, gain_of_saving(fix->share), relief.device != NO_INDEX);
	if (cause_is(fix->cause, "memory.writeback"))
		fix->withheld = WITHHELD_DISK_SPEED;
	else if (fix->limit->prediction.withheld == WITHHELD_LOST)
		fix->withheld = WITHHELD_LOST;
}

void settings_find(const struct path *path, const struct census *census, struct finding *finding)
{
	struct search search = { path, path->graph, .census = census };
	VECTOR_EACH(limit, &finding->limits) {
		const char *cause = cause_of_wait(&search, limit);
		if (cause) {
			limit->cause = cause;
			add_piece(&search, cause, limit, limit->share, &limit->where);
		} else if (limit->hot.count) {
			add_work(&search, &path->costs.items.items[limit - finding->limits.items],
				 limit);
		}
	}
	add_lookups(&search, finding);
	add_confinement(&search, finding);
	VECTOR_EACH(part, &search.parts) {
		ground(&search, finding, &part->fix);
		if (part->fix.share >= path->graph->policy->leading_share) {
			estimate(&search, part);
			VECTOR_PUSH(&finding->fixes, part->fix);
		}
		free(part->groups.items);
	}
	free(search.parts.items);
}
