/* Finds programs that exchange many small messages, each of which waits for the one before. */
#include <math.h>

#include "analyzer/findings/parts.h"
#include "analyzer/waits/places.h"

static bool passes_messages(const struct graph *graph, uint32_t stack)
{
	const char *cause = sample_index_cause(graph->waits->index, stack).name;
	return cause_is(cause, "socket.read") || cause_is(cause, "socket.write") ||
	       cause_is(cause, "pipe.") || cause_is(cause, "event.") || cause_is(cause, "sync.");
}

/* The part of a limit that is the cost of sending, receiving and waking, whatever is sent. */
static double passing_part(const struct parts *parts, const struct limit *limit)
{
	if (limit->item.resource == RESOURCE_WAKEUP)
		return 1;
	const struct tally *samples = &parts_cost_of(parts, limit)->cpu_samples;
	int64_t passing = 0;
	VECTOR_EACH(entry, &samples->entries)
		passing += passes_messages(parts->graph, entry->key) ? entry->sum : 0;
	return limit->hot.count ? RATIO(passing, samples->total) : 0;
}

static void add_piece(struct parts *parts, const char *cause, const struct limit *limit,
		      double fraction)
{
	struct part *part = parts_add(parts, cause, limit, fraction * limit->share, &limit->where);
	if (limit->item.resource != RESOURCE_CPU)
		return;
	part->running_share += fraction * limit->share;
	/* Libraries do much for each message too, but no sample tells that from the work. */
	part->further_share += (1 - fraction) * limit->share;
}

/* Many callers that each make one call at a time are load, unless they are what was asked about. */
static bool is_chatty(const struct graph *graph, const struct load *load)
{
	const struct policy *policy = graph->policy;
	if (load->calls <= load->connections * (uint64_t)policy->chatty_calls)
		return false;
	if (load->requests)
		return RATIO(load->calls, load->requests) >= policy->chatty_calls;
	bool is_target = graph_vertex(graph, load->vertex)->roles & ROLE_TARGET;
	return load->calling <= MOST_CALLS_OF_BLOCKER * (is_target ? load->size : 1);
}

static bool are_small(const struct census *census, const struct load *caller,
		      const index_vector *callees)
{
	double running = 0;
	VECTOR_EACH(callee, callees)
		running += census_load(census, *callee)->in[USE_RUNNING];
	return RATIO(running * 1e9, caller->call_rate) < census->flows->graph->policy->small_job_ns;
}

/* One slow answer among many quick ones would be there however they were batched. */
static bool sleeps_once_a_request(const struct graph *graph, const struct load *caller,
				  uint32_t callee)
{
	uint64_t sleeps = 0;
	VECTOR_EACH(index, &graph->waits->of_group[callee]) {
		const struct activity *wait = &graph->waits->activities.items[*index];
		sleeps += wait->logged_waker == ACTOR_TIMER ? wait->count : 0;
	}
	return sleeps < 2 * caller->requests;
}

/*
 * A small call is nearly all overhead for its callee. Of a longer wait for one, only many calls
 * for each request show that the number is to blame.
 */
static bool goes_with_calls(const struct graph *graph, const struct load *caller,
			    const struct limit *limit, bool is_small)
{
	if (limit->item.resource <= RESOURCE_WAKEUP)
		return is_small && limit->item.resource != RESOURCE_THROTTLED &&
		       limit->item.resource != RESOURCE_RUNQUEUE;
	return caller->requests && limit->wait &&
	       (limit->wait->kind == WAIT_EXTERNAL ||
		(limit->wait->kind == WAIT_SLEEP &&
		 !sleeps_once_a_request(graph, caller, limit->item.vertex)));
}

/* A commit for each call. Where several callers share the syncs, they are the callee's affair. */
static bool syncs_with_calls(const struct parts *parts, const struct load *caller,
			     const struct limit *limit)
{
	return cause_is(limit->cause, "disk.sync") &&
	       (caller->requests || caller->calling <= MOST_CALLS_OF_BLOCKER) &&
	       RATIO(limit_rate(limit), caller->call_rate) >= parts->graph->policy->dominant_share;
}

/* A callee on the same CPU may answer before its caller has waited. NO_INDEX if it is not known. */
static uint32_t stack_of_call(const struct graph *graph, const struct load *caller)
{
	const struct sample_index *index = graph->waits->index;
	uint32_t waiting =
		caller->longest[USE_CALL] ? caller->longest[USE_CALL]->place.stack : NO_INDEX;
	if (waiting != NO_INDEX &&
	    places_reach_own_code(stacks_outline(graph->waits->stacks, waiting)))
		return waiting;
	SCOPED(tally_release) struct tally sends = { 0 };
	VECTOR_EACH(taken, &index->running)
		if (graph->vertex_of_thread[taken->thread] == caller->vertex &&
		    cause_is(sample_index_cause(index, taken->stack).name, "socket.write") &&
		    places_reach_own_code(stacks_outline(graph->waits->stacks, taken->stack)))
			tally_add(&sends, taken->stack, 1);
	return sends.total ? tally_heaviest(&sends)->key : waiting;
}

/* What a library does around a call, as an ORM does, is within the very line that makes it. */
static double part_within_call(const struct parts *parts, const struct load *caller,
			       const struct limit *limit)
{
	struct stacks *stacks = parts->graph->waits->stacks;
	uint32_t call = caller->requests && limit->hot.count ? stack_of_call(parts->graph, caller)
							     : NO_INDEX;
	if (call == NO_INDEX || !places_reach_own_code(stacks_outline(stacks, call)))
		return 0;
	const struct frame *line = places_own_frame(stacks_outline(stacks, call));
	const struct tally *samples = &parts_cost_of(parts, limit)->cpu_samples;
	int64_t within = 0;
	VECTOR_EACH(entry, &samples->entries) {
		const struct frame *own = places_own_frame(stacks_outline(stacks, entry->key));
		within += own && own->function == line->function && own->line == line->line
				  ? entry->sum
				  : 0;
	}
	return RATIO(within, samples->total);
}

static double fraction_of_caller(const struct parts *parts, const struct load *caller,
				 const struct limit *limit)
{
	if (cause_is(limit->cause, CAUSE_NAME_OF_LATENCY))
		return 1;
	if (limit->wait && limit->wait->kind == WAIT_EXTERNAL &&
	    limit->wait->trigger == TRIGGER_REPLY)
		return caller->requests ||
		       limit_each_ns(limit) < (int64_t)parts->graph->policy->long_hold_ns;
	return limit->item.is_interrupts
		       ? 1
		       : fmax(passing_part(parts, limit), part_within_call(parts, caller, limit));
}

static void locate_caller(const struct parts *parts, const struct load *caller, struct fix *fix)
{
	const struct activity *call = caller->longest[USE_CALL];
	fix->vertex = caller->vertex;
	fix->where = location_of(parts->graph, call ? waits_site(parts->graph->waits, call) : NULL,
				 stack_of_call(parts->graph, caller));
	fix->grounds.per_second = caller->call_rate;
	fix->grounds.per_request = RATIO(caller->calls, caller->requests);
}

static void add_round_trips(struct parts *parts, const struct load *caller)
{
	SCOPED(vector_release) index_vector callees = { 0 };
	room_list_callees(parts->census, caller->vertex, &callees);
	bool is_small = are_small(parts->census, caller, &callees);
	bool syncs = false;
	VECTOR_EACH(limit, &parts->finding->limits) {
		if (limit->item.vertex != caller->vertex &&
		    syncs_with_calls(parts, caller, limit)) {
			add_piece(parts, CAUSE_ROUND_TRIPS, limit, 1);
			syncs = true;
		}
		VECTOR_EACH(callee, &callees)
			if (*callee == limit->item.vertex &&
			    goes_with_calls(parts->graph, caller, limit, is_small))
				add_piece(parts, CAUSE_ROUND_TRIPS, limit, 1);
		if (limit->item.vertex == caller->vertex)
			add_piece(parts, CAUSE_ROUND_TRIPS, limit,
				  fraction_of_caller(parts, caller, limit));
	}
	struct part *part = parts_find(parts, CAUSE_ROUND_TRIPS);
	if (!part)
		return;
	locate_caller(parts, caller, &part->fix);
	part->fix.grounds.syncs = syncs;
	part->fix.grounds.other = callees.count ? callees.items[0] : NO_INDEX;
}

/* The same over pipes and between threads, where only the wake-ups can be counted. */
static void add_handoffs(struct parts *parts)
{
	const struct graph *graph = parts->graph;
	const struct activity *most = NULL;
	double running = 0, count = 0;
	VECTOR_EACH(load, &parts->census->loads) {
		running += load->in[USE_RUNNING];
		if (load->requests || load->calls)
			return;
		VECTOR_EACH(index, &graph->waits->of_group[load->vertex]) {
			const struct activity *wait = &graph->waits->activities.items[*index];
			if (wait->kind != WAIT_HANDOFF || waker_group(wait) == NO_INDEX)
				continue;
			count += (double)(wait->count - wait->fruitless_count);
			most = most && most->count >= wait->count ? most : wait;
		}
	}
	double rate = RATIO(count, to_seconds(graph->timeline->observed_ns));
	if (!most || running * 1e9 >= rate * graph->policy->small_job_ns)
		return;
	VECTOR_EACH(limit, &parts->finding->limits)
		add_piece(parts, CAUSE_HANDOFFS, limit, passing_part(parts, limit));
	struct fix *fix = &parts_find(parts, CAUSE_HANDOFFS)->fix;
	fix->vertex = most->group;
	fix->where = location_of_wait(graph, most);
	fix->grounds.other = waker_group(most);
	fix->grounds.per_second = rate;
}

void exchanges_find(struct parts *parts)
{
	if (parts->finding->queue.wait)
		return;
	const struct load *caller = NULL;
	VECTOR_EACH(load, &parts->census->loads)
		if (is_chatty(parts->graph, load) && !crew_pipelines(parts->census, load) &&
		    (!caller || load->calls > caller->calls))
			caller = load;
	if (caller)
		add_round_trips(parts, caller);
	else
		add_handoffs(parts);
}
