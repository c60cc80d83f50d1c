#include "analyzer/predict/crew.h"

#include <math.h>

#include "analyzer/graph/idle.h"
#include "analyzer/waits/places.h"

enum {
	INSTANTS = 512
};
/* Its multiples fall evenly, and in step with nothing. */
#define GOLDEN_RATIO 0.6180339887498949

static double path_share_with_callees(const struct path *path, const struct census *census,
				      uint32_t group)
{
	SCOPED(vector_release) index_vector groups = { 0 };
	room_list_callees(census, group, &groups);
	VECTOR_PUSH(&groups, group);
	const struct load *load = census_load(census, group);
	/* The clients that it is held by set the pace for all the rest. */
	if (load->is_tied || load->holds_for_pool)
		return 1;
	double share = 0;
	VECTOR_EACH(cost, &path->costs.items)
		VECTOR_EACH(vertex, &groups)
			share += cost->item.vertex == *vertex
					 ? RATIO(cost->time_ns, path->costs.total_ns)
					 : 0;
	return share;
}

/* Calls that are on the wire show at the caller, and those that queue show at the callee. */
bool crew_pipelines(const struct census *census, const struct load *caller)
{
	const struct activity *call = caller->longest[USE_CALL];
	const struct load *callee = call ? census_load(census, waker_group(call)) : NULL;
	double least = census->flows->graph->policy->dominant_share;
	return RATIO(caller->piled_calls, caller->calls) >= least ||
	       (callee && RATIO(callee->piled_requests, callee->requests) >= least);
}

static struct crew crew_of(const struct path *path, const struct census *census,
			   const struct load *load)
{
	double waiting = load->in[USE_CALL] + load->in[USE_OWN_WAIT];
	return (struct crew){
		.vertex = load->vertex,
		.size = load->size,
		.workers = GREATER(round(load->size), 1),
		.most_gain = INFINITY,
		.wait = load->longest[load->in[USE_CALL] > load->in[USE_OWN_WAIT] ? USE_CALL
										  : USE_OWN_WAIT],
		.waiting_share = RATIO(waiting, load_taken(load) - load->in[USE_QUEUE]),
		.path_share = path_share_with_callees(path, census, load->vertex),
		.starved = NO_INDEX,
		.is_tied = load->is_tied,
		.pipelines = crew_pipelines(census, load),
		.spin_stack = NO_INDEX,
	};
}

/* A thread that spins for a lock waits for it just the same. */
static void count_spinners(const struct path *path, const struct load *load, struct crew *crew)
{
	SCOPED(tally_release) struct tally spins = { 0 };
	int64_t samples = 0;
	VECTOR_EACH(cost, &path->costs.items) {
		if (cost->item.vertex != load->vertex)
			continue;
		samples += cost->cpu_samples.total;
		VECTOR_EACH(entry, &cost->cpu_samples.entries)
			if (sample_index_cause(path->graph->waits->index, entry->key).kind ==
			    WAIT_LOCK)
				tally_add(&spins, entry->key, entry->sum);
	}
	if (2.0 * (double)spins.total < path->graph->policy->least_repeats)
		return;
	crew->spinning = RATIO(spins.total, samples) * load->in[USE_RUNNING];
	crew->spin_stack = tally_heaviest(&spins)->key;
}

/* The most threads that are often in that call at one time. */
static double capacity_at(const struct census *census, const struct activity *call)
{
	const struct graph *graph = census->flows->graph;
	uint32_t inside[INSTANTS] = { 0 };
	VECTOR_EACH(thread, &graph_vertex(graph, call->group)->threads) {
		const struct track *track = &graph->timeline->threads.items[*thread].track;
		struct cursor cursor = { 0 };
		for (int i = 0; i < INSTANTS; i++) {
			double at = (i + fmod(i * GOLDEN_RATIO, 1)) / INSTANTS;
			if (!track_seek(track, &cursor,
					census->span.start_ns +
						(int64_t)(at * (double)interval_ns(census->span))))
				continue;
			const struct activity *now = waits_activity(graph->waits, *thread, &cursor);
			inside[i] += now->state == STATE_BLOCKED &&
				     now->place.site == call->place.site &&
				     census_use(census, now) == census_use(census, call);
		}
	}
	SCOPED(tally_release) struct tally levels = { 0 };
	ARRAY_EACH(level, inside)
		tally_add(&levels, *level, 1);
	double capacity = 0;
	VECTOR_EACH(level, &levels.entries)
		if (RATIO(level->sum, INSTANTS) >= graph->policy->core_share)
			capacity = GREATER(capacity, (double)level->key);
	return capacity;
}

/*
 * Python's own locks are semaphores, so only the interpreter waits at a condition variable. Ruby's
 * threads wait at one for everything, but only under its lock do they fill one CPU between them.
 */
static const char *interpreter_locked(const struct graph *graph, const struct load *load,
				      const struct activity *wait)
{
	if (!wait || wait->place.stack == NO_INDEX)
		return NULL;
	const frame_vector *frames = stacks_outline(graph->waits->stacks, wait->place.stack);
	if (cause_is(wait->cause.name, CAUSE_NAME_OF_GIL) ||
	    PASSES_THROUGH(frames, "PyEval_RestoreThread"))
		return "Python";
	if (!cause_is(wait->cause.name, "sync.condition"))
		return NULL;
	if (places_in_python(frames) && !places_innermost_in_language(frames))
		return "Python";
	return places_in_ruby(frames) && load->in[USE_RUNNING] >= graph->policy->saturated_share
		       ? "Ruby"
		       : NULL;
}

static struct crew crew_in_queue(const struct path *path, const struct census *census,
				 const struct load *load, const struct activity *queue)
{
	struct crew crew = crew_of(path, census, load);
	count_spinners(path, load, &crew);
	crew.queue = queue;
	crew.interpreter = interpreter_locked(path->graph, load, queue);
	crew.queued = load->in[USE_QUEUE] + crew.spinning;
	/* A lock whose holder never gives it up leaves nobody outside. */
	crew.most_gain = load_taken(load) /
			 GREATER(load_taken(load) - crew.queued, LESSER(1, load_taken(load) / 2));
	bool may_be_pool = queue && queue->cause.kind != WAIT_LOCK && !crew.interpreter &&
			   crew.wait && crew.waiting_share >= path->graph->policy->dominant_share;
	crew.workers = may_be_pool ? GREATER(capacity_at(census, crew.wait), 1) : 1;
	crew.shortage = crew.workers > 1 ? SHORTAGE_POOL : SHORTAGE_LOCK;
	return crew;
}

/* Threads that only wake each other may be idle. Those with a request in hand are not. */
static struct crew find_contended(const struct path *path, const struct census *census)
{
	const struct policy *policy = path->graph->policy;
	struct crew best = { .shortage = SHORTAGE_NONE };
	VECTOR_EACH(load, &census->loads) {
		const struct activity *queue = load->longest[USE_QUEUE];
		if (load->size <= 1 || (!queue && load->in[USE_RUNNING] < 1))
			continue;
		struct crew crew = crew_in_queue(path, census, load, queue);
		bool is_known =
			crew.spinning > load->in[USE_QUEUE] ||
			(queue && (queue->cause.kind == WAIT_LOCK ||
				   load->serving >= policy->saturated_share * load_taken(load)));
		if (is_known && RATIO(crew.queued, load_taken(load)) >= policy->leading_share &&
		    crew.path_share >= policy->dominant_share && crew.queued > best.queued)
			best = crew;
	}
	return best;
}

/* One that waits for the group again and again, while the group itself seldom runs out of work. */
static void find_starved(const struct census *census, const struct load *load, struct crew *crew)
{
	const struct graph *graph = census->flows->graph;
	SCOPED(vector_release) index_vector callees = { 0 };
	room_list_callees(census, load->vertex, &callees);
	SCOPED(tally_release) struct tally counts = { 0 };
	double blocked = 0;
	VECTOR_EACH(other, &census->loads)
		VECTOR_EACH(index, &graph->waits->of_group[other->vertex]) {
			const struct activity *wait = &graph->waits->activities.items[*index];
			if (other == load || waker_group(wait) != load->vertex ||
			    wait->trigger == TRIGGER_REQUEST || wait->ending != ENDED_BY_WAKER ||
			    !dependencies_follow(census->flows->dependencies, wait))
				continue;
			tally_add(&counts, other->vertex, (int64_t)wait->count);
			blocked += cause_is(wait->cause.name, "socket.read")
					   ? census_threads(census, wait)
					   : 0;
		}
	VECTOR_EACH(callee, &callees)
		tally_add(&counts, *callee, -tally_sum(&counts, *callee));
	const struct tally_entry *most = tally_heaviest(&counts);
	if (!most || (double)most->sum < graph->policy->least_repeats ||
	    RATIO(load->waits[USE_FREE], most->sum) >= graph->policy->dominant_share)
		return;
	crew->starved = most->key;
	if (blocked > crew->workers)
		crew->most_gain = blocked / crew->workers;
}

/* What a program starts, or asks one at a time, are its workers. */
static enum shortage shortage_of_self_driven(const struct census *census, const struct load *load,
					     struct crew *crew)
{
	const struct graph *graph = census->flows->graph;
	const struct policy *policy = graph->policy;
	const struct activity *call = load->longest[USE_CALL];
	if (!call || call != crew->wait || crew->waiting_share < policy->dominant_share ||
	    !(graph_vertex(graph, load->vertex)->roles & ROLE_TARGET))
		return SHORTAGE_NONE;
	const struct load *jobs = census_load(census, waker_group(call));
	if (jobs && graph_vertex(graph, jobs->vertex)->is_short_lived) {
		crew->workers = GREATER(round(jobs->size), 1);
		return load->waits[USE_CALL] >= IDLE_LEAST_SHORT_LIVES ? SHORTAGE_SERIAL
								       : SHORTAGE_NONE;
	}
	return (crew->workers == 1 || load->calls) &&
			       (double)load->waits[USE_CALL] >= policy->least_repeats
		       ? SHORTAGE_SERIAL
		       : SHORTAGE_NONE;
}

/* How many of its callers' jobs are between hosts. No number of workers shortens their way. */
static double jobs_on_wires(const struct census *census, const struct load *load)
{
	double answers = 0, trips_ns = 0;
	VECTOR_EACH(wait, &census->flows->graph->waits->activities) {
		if (!wait->wire || wait->trigger != TRIGGER_REPLY ||
		    waker_group(wait) != load->vertex)
			continue;
		answers += (double)wait->count;
		trips_ns += (double)wait->count * (double)wait->wire->least_round_trip_ns;
	}
	return load->request_rate * trips_ns / 1e9 / GREATER(answers, (double)load->requests);
}

static enum shortage shortage_of_taken(const struct census *census, const struct load *load,
				       struct crew *crew)
{
	const struct policy *policy = census->flows->graph->policy;
	find_starved(census, load, crew);
	if (load->requests) {
		/* An event loop reads all that has come, and then answers one after another. */
		crew->queued = load->unread + GREATER(load->serving - load_taken(load), 0);
		double moving = load_taken(load) + jobs_on_wires(census, load);
		crew->most_gain = (crew->queued + moving) / moving;
		if (crew->queued < policy->queued_requests)
			return SHORTAGE_NONE;
	} else if (crew->starved == NO_INDEX) {
		return shortage_of_self_driven(census, load, crew);
	}
	return load->multiplexes && crew->waiting_share >= policy->leading_share ? SHORTAGE_LOOP
										 : SHORTAGE_WORKERS;
}

/* In a pool an answer starts the next call. Where the program's own timer does, it is a limiter. */
static bool is_paced_by_own_timer(const struct path *path, uint32_t process)
{
	double share = 0;
	VECTOR_EACH(cost, &path->costs.items)
		if (cost->item.resource == RESOURCE_TIMER &&
		    graph_process_of(path->graph, cost->item.vertex) == process)
			share += RATIO(cost->time_ns, path->costs.total_ns);
	return share >= path->graph->policy->leading_share;
}

/* Requests stay in it far longer than its calls take, and nearly always as many calls are open. */
static enum shortage shortage_of_calls(const struct path *path, const struct census *census,
				       const struct load *load, struct crew *crew)
{
	const struct graph *graph = census->flows->graph;
	const struct timeline *timeline = graph->timeline;
	uint32_t process = graph_process_of(graph, load->vertex);
	double serving = 0, calling = 0, kept = 0;
	VECTOR_EACH(other, &census->loads) {
		if (graph_process_of(graph, other->vertex) != process)
			continue;
		serving += other->serving;
		calling += other->calling;
		kept += (double)other->kept_connections;
	}
	if (process == NO_INDEX || !load->calls || is_paced_by_own_timer(path, process))
		return SHORTAGE_NONE;
	double most = timeline->processes.items[process].most_calls;
	most *= GREATER(round(calling / GREATER(most, 1)),
			1); /* Each of its processes has as many. */
	bool is_self_driven = !serving && graph_vertex(graph, load->vertex)->roles & ROLE_TARGET;
	bool is_at_peak = RATIO(calling, most) >= graph->policy->dominant_share &&
			  (RATIO(serving, most) >= 2 || is_self_driven) &&
			  load->in[USE_RUNNING] < graph->policy->dominant_share * load->size;
	/* A connection that carries many calls at once is no place in a pool. */
	if ((!is_at_peak && !load->holds_for_pool) || (crew->pipelines && !is_self_driven))
		return SHORTAGE_NONE;
	crew->workers = is_at_peak ? most : kept;
	crew->waiting_share = is_at_peak ? RATIO(calling, most) : 1;
	crew->wait = NULL;
	if (is_self_driven)
		return SHORTAGE_SERIAL;
	crew->queued = serving - calling;
	crew->most_gain = is_at_peak ? serving / most : crew->queued / kept + 1;
	return SHORTAGE_CALLS;
}

/* Of a chain of groups that are all taken, the innermost is the one that has no room. */
static struct crew find_taken(const struct path *path, const struct census *census)
{
	const struct policy *policy = path->graph->policy;
	struct crew best = { .shortage = SHORTAGE_NONE };
	VECTOR_EACH(load, &census->loads) {
		bool is_taken = RATIO(load_taken(load), load->size) >= policy->saturated_share;
		if (graph_vertex(path->graph, load->vertex)->is_stream ||
		    !(is_taken || load->calls))
			continue;
		struct crew crew = crew_of(path, census, load);
		crew.shortage = is_taken ? shortage_of_taken(census, load, &crew)
					 : shortage_of_calls(path, census, load, &crew);
		bool is_serial = crew.shortage == SHORTAGE_SERIAL;
		if (crew.shortage && crew.path_share >= policy->dominant_share &&
		    (!best.shortage || (COMPARE(best.shortage == SHORTAGE_SERIAL, is_serial)
						?: COMPARE(best.path_share, crew.path_share)) > 0))
			best = crew;
	}
	return best;
}

struct crew crew_find(const struct path *path, const struct census *census,
		      const struct activity *queue)
{
	if (queue)
		return crew_in_queue(path, census, census_load(census, queue->group), queue);
	struct crew crew = find_contended(path, census);
	return crew.shortage ? crew : find_taken(path, census);
}

struct crew crew_of_tasks(const struct backlog *backlog, uint32_t group)
{
	bool is_lock = backlog->state == TASK_LOCK;
	double workers = is_lock ? 1 : GREATER(round(backlog->serving.count), 1);
	return (struct crew){
		is_lock ? SHORTAGE_LOCK : SHORTAGE_POOL,
		group,
		.size = backlog->waiting + workers,
		.workers = workers,
		.queued = backlog->waiting,
		.most_gain = backlog->waiting / workers + 1,
		.waiting_share = !backlog->serving.is_computing,
		.path_share = 1,
		.starved = NO_INDEX,
		.is_of_tasks = true,
		.spin_stack = NO_INDEX,
	};
}

struct estimate estimate_within(struct room room, double gain, bool is_bound)
{
	return (struct estimate){ LESSER(gain, room.gain), LESSER(gain, room.at_most),
				  is_bound || room.is_untested, room };
}

struct estimate crew_estimate(const struct census *census, const struct crew *crew, double workers)
{
	bool queues_within = crew->shortage >= SHORTAGE_POOL;
	struct relief relief = { crew->vertex,
				 .adds_threads = crew->shortage == SHORTAGE_WORKERS ||
						 crew->shortage == SHORTAGE_SERIAL,
				 .makes_processes = crew->interpreter,
				 .unlocks = crew->shortage >= SHORTAGE_CALLS,
				 .device = NO_INDEX,
				 .cpus = crew->spinning };
	/* Another group that holds the lock does not have to keep up with those who waited for it.
	 */
	const struct waits *waits = census->flows->graph->waits;
	VECTOR_EACH(index, &waits->of_group[crew->vertex]) {
		const struct activity *wait = &waits->activities.items[*index];
		if (crew->queue && waits_site(waits, wait)->user_stack ==
					   waits_site(waits, crew->queue)->user_stack)
			VECTOR_PUSH(&relief.eased, waker_group(wait));
	}
	struct room room = room_find(census, &relief);
	free(relief.eased.items);
	room_narrow(&room, crew->most_gain, queues_within ? WALL_GROUP : WALL_CALLERS,
		    crew->vertex);
	/* Work that is done in one thread may not be of a kind that can be shared out. */
	return estimate_within(room, workers / crew->workers,
			       isinf(crew->most_gain) || crew->shortage == SHORTAGE_LOCK ||
				       crew->workers == 1);
}
