#include "analyzer/predict/room.h"

#include <fnmatch.h>
#include <math.h>

#include "analyzer/graph/affinity.h"
#include "analyzer/graph/cgroup_limits.h"
#include "analyzer/graph/labels.h"
#include "analyzer/waits/places.h"

/*
 * On an idle machine, much of each job's CPU time goes on waking up with cold caches. That shrinks
 * as the load grows, so a wall of CPU time stands further off than it seems.
 */
void room_narrow(struct room *room, double gain, enum wall wall, uint32_t vertex)
{
	gain = GREATER(gain, 1);
	bool is_soft = wall == WALL_CPUS || wall == WALL_ONE_CPU || wall == WALL_QUOTA ||
		       wall == WALL_AFFINITY;
	room->at_most = LESSER(room->at_most, is_soft ? gain * gain : gain);
	if (gain >= room->gain)
		return;
	room->gain = gain;
	room->wall = wall;
	room->vertex = vertex;
}

static void narrow_by_use(struct room *room, double capacity, double use, enum wall wall,
			  uint32_t vertex)
{
	if (use > 0)
		room_narrow(room, capacity / use, wall, vertex);
}

static bool is_listed(const index_vector *vertices, uint32_t vertex)
{
	VECTOR_EACH(listed, vertices)
		if (*listed == vertex)
			return true;
	return false;
}

static void add_callees_of(const struct census *census, uint32_t caller, uint32_t first,
			   index_vector *callees)
{
	const struct graph *graph = census->flows->graph;
	double least = graph->policy->negligible_share;
	VECTOR_EACH(index, &graph->waits->of_group[caller]) {
		const struct activity *wait = &graph->waits->activities.items[*index];
		uint32_t callee = waker_group(wait);
		if (callee != first && census_load(census, callee) &&
		    census_threads(census, wait) >= least && !is_listed(callees, callee) &&
		    (census_use(census, wait) == USE_CALL || wait->trigger == TRIGGER_REPLY))
			VECTOR_PUSH(callees, callee);
	}
}

/* An asynchronous client hands its calls to other threads of the process, which await the answers.
 */
static void add_callees_of_helpers(const struct census *census, uint32_t group,
				   index_vector *callees)
{
	const struct graph *graph = census->flows->graph;
	uint32_t process = graph_process_of(graph, group);
	bool has_helper = false;
	VECTOR_EACH(callee, callees)
		has_helper |= graph_process_of(graph, *callee) == process;
	VECTOR_EACH(load, &census->loads)
		if (has_helper && process != NO_INDEX &&
		    graph_process_of(graph, load->vertex) == process)
			add_callees_of(census, load->vertex, group, callees);
}

void room_list_callees(const struct census *census, uint32_t group, index_vector *callees)
{
	add_callees_of(census, group, group, callees);
	add_callees_of_helpers(census, group, callees);
	for (size_t i = 0; i < callees->count; i++)
		add_callees_of(census, callees->items[i], group, callees);
}

bool room_is_pushed(const struct timeline *timeline, const struct source *device)
{
	return device->kind != KIND_DISK ||
	       RATIO(device->in_flight_ns, device->busy_ns) >= timeline->policy->deep_queue;
}

/* A server with a thread or a process for each caller makes more as it needs them. */
static bool grows_with_callers(const struct census *census, const struct load *callee,
			       const struct load *caller)
{
	const struct graph *graph = census->flows->graph;
	const struct timeline *timeline = graph->timeline;
	const struct vertex *group = graph_vertex(graph, callee->vertex);
	if (group->is_short_lived)
		return true;
	if (callee->unread >= graph->policy->queued_requests ||
	    callee->size + graph->policy->queued_requests < caller->in[USE_CALL])
		return false;
	const struct thread *thread = &timeline->threads.items[group->threads.items[0]];
	if (group->threads.count > 1 || thread->process == NO_INDEX)
		return true;
	const struct process *process = &timeline->processes.items[thread->process];
	return process->pid != thread->tid ||
	       (process->parent != NO_INDEX &&
		strcmp(timeline->threads.items[timeline->processes.items[process->parent].leader]
			       .name,
		       thread->name) == 0);
}

/* The threads whose waits for a device, a timer or the kernel stay. Those devices are walls too. */
static double weigh_own_waits(const struct census *census, const struct relief *relief,
			      uint32_t group, struct room *room)
{
	const struct graph *graph = census->flows->graph;
	double threads = 0;
	VECTOR_EACH(index, &graph->waits->of_group[group]) {
		const struct activity *wait = &graph->waits->activities.items[*index];
		uint32_t on = wait->kind == WAIT_DEVICE ? graph_vertex_of_waker(graph, wait->waker)
							: NO_INDEX;
		bool goes = (relief->cause && cause_is(wait->cause.name, relief->cause)) ||
			    (on != NO_INDEX &&
			     (on == relief->device || cause_is(relief->cause, "cgroup.io")));
		if (!goes && census_use(census, wait) == USE_OWN_WAIT)
			threads += census_threads(census, wait);
		if (wait->wire && RATIO(wait->flight_ns, graph->timeline->observed_ns) >=
					  graph->policy->active_share)
			on = graph->vertex_of_source[wait->wire->source];
		if (on == NO_INDEX || on == relief->device ||
		    census_threads(census, wait) < graph->policy->active_share)
			continue;
		const struct source *device = graph_vertex(graph, on)->source;
		double busy = census_busy_share(census, device);
		if (room_is_pushed(graph->timeline, device) || relief->grown == NO_INDEX) {
			narrow_by_use(room, 1, busy, WALL_DEVICE, on);
			continue;
		}
		room->is_untested = true;
		if (busy >= graph->policy->dominant_share)
			room->busy_disk = device;
	}
	return threads;
}

/*
 * At a lock that is held for the share U of the time, about U * U / 2 threads wait. One that is
 * waited for only briefly is held for no longer than its users run.
 */
static void weigh_lock(const struct census *census, const struct load *load, struct room *room)
{
	const struct activity *wait = load->longest[USE_QUEUE];
	const struct policy *policy = census->flows->graph->policy;
	if (!wait || (double)load->waits[USE_QUEUE] < policy->least_repeats)
		return;
	double held = LESSER(sqrt(2 * load->in[USE_QUEUE]), 1);
	if (RATIO(wait->wait_ns, wait->count) < policy->long_hold_ns)
		narrow_by_use(room, 1, LESSER(held, load->in[USE_RUNNING]), WALL_ONE_CPU,
			      load->vertex);
	else
		narrow_by_use(room, 1, held, WALL_LOCK, load->vertex);
}

/* The work that goes is taken to be spread as that of the groups which the change is to. */
static double share_of_relief(const struct census *census, const struct relief *relief,
			      const struct tier *tier)
{
	double all = 0, here = 0;
	VECTOR_EACH(load, &census->loads) {
		if (load->vertex != relief->grown && !is_listed(&relief->eased, load->vertex))
			continue;
		all += load->in[USE_RUNNING];
		here += graph_tier_of(census->flows->graph, load->vertex) == tier
				? load->in[USE_RUNNING]
				: 0;
	}
	return all > 0 ? here / all : 1;
}

static void weigh_cpus_of(const struct census *census, const struct relief *relief, uint32_t member,
			  struct room *room)
{
	const struct graph *graph = census->flows->graph;
	const struct tier *tier = graph_tier_of(graph, member);
	double own = 0, others = tier->busy_cpus;
	VECTOR_EACH(load, &census->loads) {
		if (graph_tier_of(graph, load->vertex) != tier)
			continue;
		own += load->in[USE_RUNNING];
		others -= RATIO(graph_vertex(graph, load->vertex)->running_ns,
				graph->timeline->observed_ns);
	}
	VECTOR_EACH(vertex, &graph->vertices)
		if (vertex->is_recorder && timeline_tier_of(graph->timeline, vertex->host) == tier)
			others -= RATIO(vertex->running_ns, graph->timeline->observed_ns);
	/* Other work fills a machine that a quota leaves idle, and gives way again. */
	double left = tier->cpus -
		      (cause_is(relief->cause, CAUSE_NAME_OF_QUOTA) ? 0 : GREATER(others, 0));
	narrow_by_use(room, GREATER(left, own),
		      own - relief->cpus * share_of_relief(census, relief, tier), WALL_CPUS,
		      timeline_is_joined(graph->timeline) ? member : NO_INDEX);
}

static void weigh_cpus(const struct census *census, const struct relief *relief, struct room *room)
{
	SCOPED(map_release) struct map first_member = { 0 };
	VECTOR_EACH(load, &census->loads)
		if (map_intern(&first_member,
			       graph_host_of(census->flows->graph, load->vertex)->tier,
			       load->vertex) == load->vertex)
			weigh_cpus_of(census, relief, load->vertex, room);
}

static bool runs_one_at_a_time(const struct census *census, const struct load *load)
{
	const struct waits *waits = census->flows->graph->waits;
	const struct activity *wait = load->longest[USE_CALL] ?: load->longest[USE_OWN_WAIT];
	return wait && wait->place.stack != NO_INDEX &&
	       (places_in_python(stacks_outline(waits->stacks, wait->place.stack)) ||
		places_in_ruby(stacks_outline(waits->stacks, wait->place.stack)));
}

static double count_processes(const struct graph *graph, uint32_t group)
{
	SCOPED(map_release) struct map seen = { 0 };
	VECTOR_EACH(thread, &graph_vertex(graph, group)->threads)
		map_set(&seen, graph->timeline->threads.items[*thread].process, 0);
	return (double)seen.count;
}

double room_confined_with(const struct census *census, uint32_t group, enum use use)
{
	const struct graph *graph = census->flows->graph;
	const struct recorded_limit *own = affinity_of(graph, group).limit;
	double threads = 0;
	VECTOR_EACH(load, &census->loads) {
		const struct recorded_limit *other = affinity_of(graph, load->vertex).limit;
		threads += own && other && strcmp(own->value, other->value) == 0 &&
					   graph_tier_of(graph, group) ==
						   graph_tier_of(graph, load->vertex)
				   ? load->in[use]
				   : 0;
	}
	return threads;
}

/* All the members in one cgroup share its quota. */
static void weigh_quota(const struct census *census, const struct relief *relief, uint32_t group,
			struct room *room)
{
	const struct graph *graph = census->flows->graph;
	const struct recorded_limit *quota = cgroup_limit_on(graph, group, CPU_SETTINGS);
	if (!quota || cause_is(relief->cause, CAUSE_NAME_OF_QUOTA))
		return;
	double running = -relief->cpus;
	VECTOR_EACH(load, &census->loads) {
		const struct recorded_limit *other =
			cgroup_limit_on(graph, load->vertex, CPU_SETTINGS);
		running += other && strcmp(other->cgroup, quota->cgroup) == 0 &&
					   graph_tier_of(graph, group) ==
						   graph_tier_of(graph, load->vertex)
				   ? load->in[USE_RUNNING]
				   : 0;
	}
	narrow_by_use(room, cgroup_limit_cpus(quota) * graph_count_hosts(graph, group), running,
		      WALL_QUOTA, group);
}

static void weigh_affinity(const struct census *census, const struct relief *relief, uint32_t group,
			   struct room *room)
{
	struct affinity affinity = affinity_of(census->flows->graph, group);
	if (affinity.limit && !cause_is(relief->cause, CAUSE_NAME_OF_AFFINITY))
		narrow_by_use(room, affinity.cpus,
			      room_confined_with(census, group, USE_RUNNING) - relief->cpus,
			      WALL_AFFINITY, group);
}

static void weigh_grown(const struct census *census, const struct relief *relief,
			const struct load *load, struct room *room)
{
	const struct graph *graph = census->flows->graph;
	double running = load->in[USE_RUNNING] - relief->cpus;
	room->is_untested |= load->in[USE_CALL] + load->calling >= graph->policy->active_share;
	bool are_processes =
		labels_are_processes(graph->timeline, graph_vertex(graph, load->vertex));
	if (!are_processes && !relief->makes_processes && runs_one_at_a_time(census, load))
		narrow_by_use(room, count_processes(graph, load->vertex), running, WALL_ONE_CPU,
			      load->vertex);
	else if (!relief->adds_threads)
		narrow_by_use(room, load->size, running, WALL_ONE_CPU, load->vertex);
	/* An affinity or a quota can leave it short of CPUs on a machine that has some to spare. */
	if (load->in[USE_RUNNABLE] >= graph->policy->queued_requests &&
	    RATIO(load->in[USE_RUNNABLE], load_taken(load) - load->in[USE_QUEUE]) >=
		    graph->policy->frequent_share)
		room_narrow(room, 1, WALL_CPUS, NO_INDEX);
}

/* Whether its work comes from the flow. A ticker, or the JVM's compiler, does no more when the rest
 * goes faster. */
static bool is_fed(const struct graph *graph, const struct load *load)
{
	return !graph_vertex(graph, load->vertex)->is_short_lived &&
	       !graph->waits->is_poller[load->vertex] &&
	       fnmatch("C[12] Compiler*", graph_vertex(graph, load->vertex)->name, 0) != 0 &&
	       (load->requests || load->in[USE_RUNNING] > load->in[USE_OWN_WAIT] ||
		(double)(load->waits[USE_FREE] + load->waits[USE_CALL]) >=
			graph->policy->recurring_spread);
}

struct room room_find(const struct census *census, const struct relief *relief)
{
	const struct graph *graph = census->flows->graph;
	struct room room = { INFINITY, INFINITY, WALL_NONE, .vertex = NO_INDEX };
	const struct load *grown = census_load(census, relief->grown);
	SCOPED(vector_release) index_vector callees = { 0 };
	if (grown) {
		room_list_callees(census, relief->grown, &callees);
		weigh_grown(census, relief, grown, &room);
	}
	weigh_cpus(census, relief, &room);
	VECTOR_EACH(load, &census->loads) {
		bool is_callee = grown && is_listed(&callees, load->vertex);
		if (load != grown && !is_callee && !is_listed(&census->flow->core, load->vertex))
			continue;
		double waiting = weigh_own_waits(census, relief, load->vertex, &room);
		weigh_quota(census, relief, load->vertex, &room);
		weigh_affinity(census, relief, load->vertex, &room);
		if (is_callee || (load == grown && !relief->unlocks))
			weigh_lock(census, load, &room);
		if (load == grown || !is_fed(graph, load) ||
		    is_listed(&relief->eased, load->vertex) ||
		    (is_callee && grows_with_callers(census, load, grown)))
			continue;
		double running = GREATER(load->in[USE_RUNNING] - relief->cpus, 0);
		narrow_by_use(&room, load->size,
			      running + waiting + (is_callee ? load->in[USE_CALL] : 0),
			      running > waiting && load->size < 2 ? WALL_ONE_CPU : WALL_GROUP,
			      load->vertex);
	}
	return room;
}
