#include "analyzer/path/census.h"

#include "analyzer/graph/labels.h"
#include "analyzer/waits/places.h"

static void add_times_of_thread(struct census *census, uint32_t thread)
{
	const struct waits *waits = census->flows->graph->waits;
	const struct track *track = &waits->timeline->threads.items[thread].track;
	struct cursor cursor = { 0 };
	bool has_more =
		track_seek(track, &cursor, GREATER(census->span.start_ns, track->start_ns) + 1);
	for (; has_more && cursor.segment.start_ns < census->span.end_ns;
	     has_more = track_next(track, &cursor))
		tally_add(&census->times,
			  waits_activity(waits, thread, &cursor) - waits->activities.items,
			  interval_overlap(census->span, cursor.segment.start_ns,
					   cursor.segment.end_ns));
}

/* Mostly the span is as good as the window, whose sums are known. */
static void add_times(struct census *census, uint32_t index, bool is_whole)
{
	const struct graph *graph = census->flows->graph;
	const struct vertex *group = graph_vertex(graph, index);
	if (!is_whole) {
		VECTOR_EACH(thread, &group->threads)
			add_times_of_thread(census, *thread);
		return;
	}
	tally_add(&census->times, index * STATE_COUNT + STATE_RUNNING, group->running_ns);
	tally_add(&census->times, index * STATE_COUNT + STATE_RUNNABLE, group->runnable_ns);
	VECTOR_EACH(wait, &graph->waits->of_group[index])
		tally_add(&census->times, *wait, graph->waits->activities.items[*wait].wait_ns);
}

/* Requests lie unread for longer than waking up explains. */
static bool is_behind(const struct graph *graph, const struct load *load)
{
	return load->unread - load->in[USE_RUNNABLE] >=
	       GREATER(graph_vertex(graph, load->vertex)->size / 2, 1);
}

static void add_traffic(const struct graph *graph, struct load *load)
{
	const struct vertex *group = graph_vertex(graph, load->vertex);
	struct traffic sum = { .active = { INT64_MAX, 0 } };
	VECTOR_EACH(thread, &group->threads) {
		const struct traffic *own = graph->timeline->threads.items[*thread].traffic;
		if (!own)
			continue;
		sum = (struct traffic){ sum.requests + own->requests,
					sum.calls + own->calls,
					sum.connections + own->connections,
					sum.kept_connections + own->kept_connections,
					sum.returns + own->returns,
					sum.unread_ns + own->unread_ns,
					sum.serving_ns + own->serving_ns,
					sum.calling_ns + own->calling_ns,
					.piled_requests = sum.piled_requests + own->piled_requests,
					.piled_calls = sum.piled_calls + own->piled_calls,
					.active = {
						LESSER(sum.active.start_ns, own->active.start_ns),
						GREATER(sum.active.end_ns, own->active.end_ns) } };
	}
	if ((double)(sum.requests + sum.calls) < graph->policy->least_repeats)
		return;
	int64_t seen_ns =
		timeline_observed_within(graph->timeline, sum.active.start_ns, sum.active.end_ns);
	load->requests = sum.requests;
	load->calls = sum.calls;
	load->piled_requests = sum.piled_requests;
	load->piled_calls = sum.piled_calls;
	load->connections = sum.connections;
	load->kept_connections = sum.kept_connections;
	load->call_rate = RATIO(sum.calls, to_seconds(seen_ns));
	load->request_rate = RATIO(sum.requests, to_seconds(seen_ns));
	load->unread = RATIO(sum.unread_ns, seen_ns);
	load->serving = RATIO(sum.serving_ns, seen_ns);
	load->calling = RATIO(sum.calling_ns, seen_ns);
	/* A pool's threads also come back to connections, but another thread hands those over. */
	load->multiplexes =
		RATIO(sum.returns, sum.requests) >= graph->policy->frequent_share &&
		(group->threads.count == 1 || labels_are_processes(graph->timeline, group));
	load->is_tied = is_behind(graph, load) && !load->multiplexes;
}

static bool is_epoll(const struct waits *waits, const struct activity *wait)
{
	return text_starts_with(waits_site(waits, wait)->call ?: "", "epoll_");
}

/* It takes the answers to what another group sends, so more of it would get no more answers. */
static bool only_listens(const struct census *census, const struct load *load)
{
	const struct graph *graph = census->flows->graph;
	if (load->calls)
		return false;
	VECTOR_EACH(member, &census->flow->members) {
		if (*member == load->vertex ||
		    graph_process_of(graph, *member) != graph_process_of(graph, load->vertex))
			continue;
		struct load other = { .vertex = *member };
		add_traffic(graph, &other);
		if (other.calls)
			return true;
	}
	return false;
}

/* Without the sockets' sides, the program that was there first is taken for the server. */
static bool is_call(const struct census *census, const struct load *load,
		    const struct activity *wait)
{
	const struct graph *graph = census->flows->graph;
	const char *cause = wait->cause.name;
	uint32_t waker = waker_group(wait);
	if (cause_is(cause, "net.name_lookup") || cause_is(cause, "socket.connect"))
		return true;
	/* Whoever takes a request and then awaits a future has had another thread make its call. */
	if (load->requests && wait->place.stack != NO_INDEX &&
	    places_await_task(stacks_outline(graph->waits->stacks, wait->place.stack)))
		return true;
	/* A loop that leaves requests unread while it waits is not listening for them. */
	if (waker != NO_INDEX && graph_vertex(graph, waker)->is_short_lived)
		return wait->trigger != TRIGGER_REQUEST &&
		       (!is_epoll(graph->waits, wait) || is_behind(graph, load)) &&
		       graph_vertex(graph, waker)->threads.count > 1;
	if (is_epoll(graph->waits, wait) ||
	    !(cause_is(cause, "socket.read") || cause_is(cause, "event.poll") || !cause))
		return false;
	if (input_tells(graph->timeline->facts, FACT_SOCKET_DATA))
		return wait->trigger == TRIGGER_REPLY && !only_listens(census, load) &&
		       load->calling <=
			       MOST_CALLS_OF_BLOCKER * graph_vertex(graph, load->vertex)->size;
	int64_t age = cause && waker != NO_INDEX ? flows_age_rank(census->flows, waker) : 0;
	return age && age < flows_age_rank(census->flows, load->vertex);
}

/* Node.js waits for work with no JavaScript on its stack. With some, the call is synchronous. */
static bool is_synchronous_call(const struct waits *waits, const struct activity *wait)
{
	return wait->place.stack != NO_INDEX && wait->kind != WAIT_IDLE &&
	       stacks_language(waits->stacks, wait->place.stack) == LANGUAGE_JAVASCRIPT &&
	       is_epoll(waits, wait);
}

static enum use use_of(const struct census *census, const struct load *load,
		       const struct activity *wait)
{
	const struct graph *graph = census->flows->graph;
	uint32_t waker = waker_group(wait);
	bool is_for_kernel = waker != NO_INDEX && graph_vertex(graph, waker)->in_kernel;
	if (is_synchronous_call(graph->waits, wait))
		return waker == NO_INDEX || is_for_kernel ? USE_OWN_WAIT : USE_CALL;
	if (is_for_kernel)
		return wait->cause.is_idle ? USE_FREE : USE_OWN_WAIT;
	if (load->is_tied && wait->kind != WAIT_IDLE && is_wait_for_client(wait) &&
	    !is_epoll(graph->waits, wait))
		return USE_OWN_WAIT;
	switch (wait->kind) {
	case WAIT_LOCK:
		return waker == NO_INDEX ? USE_FREE : USE_QUEUE;
	case WAIT_DEVICE:
	case WAIT_KERNEL_TIMER:
		return is_epoll(graph->waits, wait) ? USE_FREE : USE_OWN_WAIT;
	case WAIT_SLEEP:
		return wait->in_event_loop ? USE_FREE : USE_OWN_WAIT;
	case WAIT_HANDOFF:
	case WAIT_EXTERNAL:
		return is_call(census, load, wait) ? USE_CALL : USE_FREE;
	default:
		return USE_FREE;
	}
}

/*
 * A loop that is never idle does not wait for events, but its library still shows in the stack.
 * Workers that take one connection at a time may wait in epoll too, so counted requests overrule
 * it.
 */
static bool is_in_loop(const struct waits *waits, const struct load *load, enum use use)
{
	const struct activity *wait = load->longest[use];
	if (use == USE_FREE)
		return is_epoll(waits, wait) && wait->trigger != TRIGGER_REPLY &&
		       (!load->requests || load->serving > MOST_CALLS_OF_BLOCKER * load->size);
	return wait->place.stack != NO_INDEX &&
	       places_in_event_loop(stacks_outline(waits->stacks, wait->place.stack));
}

/* Such workers have no request in hand while they queue, and none lies unread. */
static bool takes_turns_to_listen(const struct census *census, const struct load *load)
{
	const struct policy *policy = census->flows->graph->policy;
	const struct activity *lock = load->longest[USE_QUEUE], *rest = load->longest[USE_FREE];
	return lock && rest && load->requests &&
	       cause_is_turn_to_listen(lock->cause.name, rest->cause.name) &&
	       load->unread < policy->queued_requests &&
	       load->serving <
		       load_taken(load) - (1 - policy->frequent_share) * load->in[USE_QUEUE];
}

static void free_queue(struct census *census, struct load *load)
{
	VECTOR_EACH(index, &census->flows->graph->waits->of_group[load->vertex])
		if (map_get(&census->uses, *index) == USE_QUEUE)
			map_set(&census->uses, *index, USE_FREE);
	load->in[USE_FREE] += load->in[USE_QUEUE];
	load->in[USE_QUEUE] = 0;
	load->waits[USE_QUEUE] = 0;
	load->longest[USE_QUEUE] = NULL;
}

/* Go passes its few turns at a CPU among more threads. Those that have none cannot take work. */
static bool has_spare_threads_of_go(const struct graph *graph, const struct load *load)
{
	const struct activity *rest = load->longest[USE_FREE];
	return rest && rest->place.stack != NO_INDEX && is_behind(graph, load) &&
	       load->in[USE_RUNNING] >= graph->policy->saturated_share &&
	       PASSES_THROUGH(stacks_outline(graph->waits->stacks, rest->place.stack),
			      "runtime.stopm");
}

static void add_waits(struct census *census, struct load *load)
{
	const struct waits *waits = census->flows->graph->waits;
	VECTOR_EACH(index, &waits->of_group[load->vertex]) {
		const struct activity *wait = &waits->activities.items[*index];
		enum use use = use_of(census, load, wait);
		double threads = census_threads(census, wait);
		map_set(&census->uses, *index, use);
		load->in[use] += threads;
		load->waits[use] += wait->count;
		if (threads > 0 &&
		    (!load->longest[use] || threads > census_threads(census, load->longest[use])))
			load->longest[use] = wait;
	}
	if (has_spare_threads_of_go(census->flows->graph, load))
		load->in[USE_FREE] = 0;
	ARRAY_EACH(threads, load->in)
		load->size += *threads;
	if (takes_turns_to_listen(census, load))
		free_queue(census, load);
	for (enum use use = 0; use < USE_COUNT; use++)
		load->multiplexes |= load->longest[use] && is_in_loop(waits, load, use);
}

/*
 * A pooler lends each connection to one client for a while, so few calls are open though all are
 * taken. It holds the other requests without work or a timer of its own to account for them.
 */
static bool holds_for_pool(const struct census *census, const struct load *load)
{
	const struct graph *graph = census->flows->graph;
	double asleep = 0, size = (double)load->kept_connections;
	VECTOR_EACH(index, &graph->waits->of_group[load->vertex]) {
		const struct activity *wait = &graph->waits->activities.items[*index];
		asleep += wait->kind == WAIT_SLEEP ? census_threads(census, wait) : 0;
	}
	bool is_idle = load->in[USE_FREE] - asleep >= graph->policy->dominant_share * load->size;
	return is_idle && size >= 2 && load->serving - load->calling >= size &&
	       asleep < graph->policy->active_share * load->size &&
	       RATIO(load->calls, load->requests) >= graph->policy->dominant_share;
}

static void judge_queues(const struct census *census, struct load *load)
{
	const struct activity *wait = load->longest[USE_OWN_WAIT];
	load->is_tied &= wait && is_wait_for_client(wait) &&
			 RATIO(load->in[USE_OWN_WAIT], load->size) >=
				 census->flows->graph->policy->leading_share;
	load->holds_for_pool = load->multiplexes && holds_for_pool(census, load);
}

void census_measure(struct census *census, const struct flows *flows, const struct flow *flow,
		    struct interval span)
{
	const struct graph *graph = flows->graph;
	const struct timeline *timeline = graph->timeline;
	int64_t seen_ns = timeline_observed_within(timeline, span.start_ns, span.end_ns);
	bool is_whole =
		RATIO(seen_ns, timeline->observed_ns) >= 1 - graph->policy->negligible_share;
	*census = (struct census){ flows, flow, span,
				   .seen_ns = is_whole ? timeline->observed_ns : seen_ns };
	VECTOR_EACH(member, &flow->members) {
		add_times(census, *member, is_whole);
		const struct activity *states =
			&graph->waits->activities.items[(size_t)*member * STATE_COUNT];
		struct load load = { .vertex = *member };
		load.in[USE_RUNNING] = census_threads(census, &states[STATE_RUNNING]);
		load.in[USE_RUNNABLE] = census_threads(census, &states[STATE_RUNNABLE]);
		add_traffic(graph, &load);
		add_waits(census, &load);
		judge_queues(census, &load);
		map_set(&census->load_of, *member, census->loads.count);
		VECTOR_PUSH(&census->loads, load);
	}
}

void census_release(struct census *census)
{
	free(census->loads.items);
	map_release(&census->load_of);
	map_release(&census->uses);
	tally_release(&census->times);
}

const struct load *census_load(const struct census *census, uint32_t vertex)
{
	uint32_t index = map_get(&census->load_of, vertex);
	return index == NO_INDEX ? NULL : &census->loads.items[index];
}

enum use census_use(const struct census *census, const struct activity *wait)
{
	return map_get(&census->uses, wait - census->flows->graph->waits->activities.items);
}

bool census_has_queue(const struct census *census)
{
	VECTOR_EACH(load, &census->loads)
		if (load->is_tied || load->holds_for_pool)
			return true;
	return false;
}

double census_threads(const struct census *census, const struct activity *activity)
{
	return RATIO(
		tally_sum(&census->times, activity - census->flows->graph->waits->activities.items),
		census->seen_ns);
}

double census_busy_share(const struct census *census, const struct source *device)
{
	const struct timeline *timeline = census->flows->graph->timeline;
	if (device->kind != KIND_DISK || census->seen_ns == timeline->observed_ns)
		return RATIO(device->busy_ns, timeline->observed_ns);
	int64_t busy_ns = 0;
	VECTOR_EACH(busy, &device->busy)
		busy_ns += interval_overlap(census->span, busy->start_ns, busy->end_ns);
	return LESSER(RATIO(busy_ns, census->seen_ns), 1);
}
