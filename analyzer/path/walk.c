#include "analyzer/path/walker.h"

const char *resource_name(enum resource resource)
{
	static const char *const names[] = { "cpu",  "runqueue", "throttled", "wakeup",
					     "disk", "network",  "timer",     "unknown" };
	return names[resource];
}

struct step walk_step_of(const struct graph *graph, const struct activity *activity, uint32_t waker)
{
	static const enum resource resources[KIND_COUNT] = { RESOURCE_UNKNOWN, RESOURCE_DISK,
							     RESOURCE_NETWORK, RESOURCE_TIMER,
							     RESOURCE_UNKNOWN, RESOURCE_UNKNOWN };
	struct step step = { .vertex = activity->group, .on = NO_INDEX };
	if (activity->state != STATE_BLOCKED) {
		step.resource = activity->state == STATE_RUNNING ? RESOURCE_CPU : RESOURCE_UNKNOWN;
		return step;
	}
	step.resource = resources[timeline_kind_of(graph->timeline, waker)];
	step.within = activity;
	if (waker != ACTOR_TIMER && waker != ACTOR_UNKNOWN && !actor_is_thread(waker))
		step.on = graph_vertex_of(graph, waker);
	return step;
}

struct step walk_flight_of(const struct graph *graph, const struct activity *wait)
{
	bool is_callers = wait->trigger != TRIGGER_REQUEST;
	return (struct step){ .vertex = is_callers ? wait->group : actor_index(wait->logged_waker),
			      .on = graph->vertex_of_source[wait->wire->source],
			      .resource = RESOURCE_NETWORK,
			      .within = is_callers ? wait : NULL };
}

/* The thread's last running instant up to now, or -1. */
static int64_t last_run_of(struct walker *walker, uint32_t thread)
{
	const struct track *track = &walker->threads[thread].track;
	struct cursor *cursor = &walker->cursors[thread];
	int64_t latest_ns = LESSER(walker->now_ns, walker->threads[thread].killed_ns);
	if (!track_seek(track, cursor, LESSER(latest_ns, track->end_ns)))
		return -1;
	while (cursor->segment.state != STATE_RUNNING)
		if (!track_previous(track, cursor))
			return -1;
	return LESSER(cursor->segment.end_ns, latest_ns);
}

/* The same for the whole flow. That thread is then on top of last_runs. */
static int64_t last_run_of_flow(struct walker *walker)
{
	if (!walker->has_last_runs)
		VECTOR_EACH(vertex, &walker->flow->core)
			VECTOR_EACH(thread, &graph_vertex(walker->graph, *vertex)->threads)
				heap_push(&walker->last_runs,
					  -walker->threads[*thread].track.end_ns, *thread);
	walker->has_last_runs = true;
	while (walker->last_runs.count) {
		struct heap_entry top = walker->last_runs.items[0];
		int64_t ran_ns = last_run_of(walker, top.index);
		if (ran_ns == -top.key)
			return ran_ns;
		if (ran_ns < 0)
			heap_pop(&walker->last_runs);
		else
			heap_rekey_top(&walker->last_runs, -ran_ns);
	}
	return -1;
}

static int64_t floor_of(const struct walker *walker)
{
	if (!walker->detours.count)
		return walker->floor_ns;
	return GREATER(VECTOR_LAST(&walker->detours)->floor_ns,
		       VECTOR_LAST(&walker->detours)->reached_ns);
}

static bool serves_another(const struct walker *walker)
{
	return walker->detours.count && walker->threads[walker->thread].in_kernel;
}

/* If a kernel thread waits for the disk on behalf of a writer, the wait counts as the writer's. */
static const struct activity *payer_of(const struct walker *walker)
{
	return serves_another(walker) ? VECTOR_LAST(&walker->detours)->payer : walker->activity;
}

static void move_back(struct walker *walker, int64_t time_ns)
{
	walker->now_ns = time_ns;
	walker->jumps_in_place = 0;
	walker->came_by_waking = false;
}

void walker_take_step(struct walker *walker, int64_t start_ns, struct step step)
{
	step.time = (struct interval){ start_ns, walker->now_ns };
	step.origin = walker->origin;
	step.behind = walker->detours.count ? VECTOR_LAST(&walker->detours)->payer : NULL;
	walker->visitor.visit(walker->visitor.context, &step);
	move_back(walker, start_ns);
}

static void spend(struct walker *walker, int64_t start_ns, const struct activity *payer,
		  enum resource resource, uint32_t on)
{
	walker_take_step(walker, start_ns,
			 (struct step){ .vertex = payer->group,
					.on = on,
					.resource = resource,
					.thread = serves_another(walker)
							  ? VECTOR_LAST(&walker->detours)->waiter
							  : walker->thread,
					.within = resource >= RESOURCE_WAKEUP &&
								  payer->state == STATE_BLOCKED
							  ? payer
							  : NULL });
}

static void run(struct walker *walker, int64_t start_ns, uint32_t thread,
		const struct activity *caller)
{
	walker_take_step(walker, start_ns,
			 (struct step){ .vertex = walker->graph->vertex_of_thread[thread],
					.on = NO_INDEX,
					.thread = thread,
					.within = caller });
}

const struct segment *walker_holder_at(struct walker *walker, uint32_t cpu, int64_t end_ns)
{
	static const struct segment unknown = { .state = STATE_UNKNOWN };
	struct cursor *cursor = &walker->cpu_cursors[cpu];
	return track_seek(&walker->graph->timeline->cpus.items[cpu], cursor, end_ns)
		       ? &cursor->segment
		       : &unknown;
}

static bool leaves_cpu_idle(struct walker *walker, const struct segment *runnable)
{
	int64_t least_ns = (int64_t)walker->graph->policy->throttled_idle_ns, idle_ns = 0;
	if (!(runnable->flags & SEGMENT_PREEMPTED) || segment_ns(runnable) < least_ns)
		return false;
	for (int64_t end_ns = runnable->end_ns, start_ns; end_ns > runnable->start_ns;
	     end_ns = start_ns) {
		const struct segment *held = walker_holder_at(walker, runnable->other, end_ns);
		start_ns = GREATER(held->start_ns, runnable->start_ns);
		idle_ns += held->state == STATE_BLOCKED ? end_ns - start_ns : 0;
	}
	return idle_ns >= least_ns;
}

/* Up to when a quota kept the thread from running; or -1. */
static int64_t throttled_until(struct walker *walker, const struct segment *runnable)
{
	const struct timeline *timeline = walker->graph->timeline;
	if (!input_tells(timeline->facts, FACT_THROTTLING))
		return leaves_cpu_idle(walker, runnable) ? runnable->end_ns : -1;
	struct interval rest = { runnable->start_ns,
				 walker->cursors[walker->thread].segment.end_ns };
	int64_t until_ns = -1;
	timeline_throttler(timeline, &walker->threads[walker->thread], rest, &until_ns);
	return until_ns;
}

/* While a thread of the same cgroup runs, the quota has not run out yet. */
static bool shares_cgroup(const struct walker *walker, const struct segment *held)
{
	uint32_t cgroup = walker->threads[walker->thread].cgroup_ordinal;
	return cgroup && held->state == STATE_RUNNING &&
	       walker->threads[held->other].cgroup_ordinal == cgroup;
}

/* Time spent runnable goes by what held the CPU meanwhile. */
static void step_over_queueing(struct walker *walker, const struct segment *runnable)
{
	const struct activity *payer = payer_of(walker);
	struct cursor *cursor = &walker->cursors[walker->thread];
	int64_t until_ns = throttled_until(walker, runnable);
	/* Waking up from a wait for the disk, or for a kernel thread, is still inside that call. */
	if (!serves_another(walker) &&
	    track_previous(&walker->threads[walker->thread].track, cursor) &&
	    cursor->segment.state == STATE_BLOCKED &&
	    cursor->segment.flags & SEGMENT_UNINTERRUPTIBLE)
		payer = waits_activity(walker->graph->waits, walker->thread, cursor);
	while (walker->now_ns > runnable->start_ns) {
		const struct segment *held =
			walker_holder_at(walker, runnable->other, walker->now_ns);
		bool is_early = walker->now_ns <= until_ns;
		int64_t start_ns = GREATER(held->start_ns, runnable->start_ns);
		start_ns = is_early ? start_ns : GREATER(start_ns, until_ns);
		uint32_t rival = held->state == STATE_RUNNING
					 ? walker->graph->vertex_of_thread[held->other]
					 : NO_INDEX;
		if (is_early && !shares_cgroup(walker, held))
			spend(walker, start_ns, payer, RESOURCE_THROTTLED, NO_INDEX);
		else if (rival != NO_INDEX && !walker->flow)
			walker_take_step(walker, start_ns,
					 (struct step){ .vertex = payer->group,
							.on = rival,
							.resource = RESOURCE_RUNQUEUE,
							.thread = held->other });
		else if (rival != NO_INDEX && walker->flows->flow_of[rival] == walker->flow->number)
			run(walker, start_ns, held->other, NULL);
		else if (rival != NO_INDEX && graph_vertex(walker->graph, rival)->is_recorder)
			move_back(walker, start_ns); /* Unrecorded, that time would not be spent. */
		else
			spend(walker, start_ns, payer,
			      held->state == STATE_BLOCKED ? RESOURCE_WAKEUP : RESOURCE_RUNQUEUE,
			      rival);
	}
}

bool walker_may_jump(struct walker *walker)
{
	return walker->jumps_in_place++ <= walker->graph->timeline->threads.count;
}

void walker_wait_for_source(struct walker *walker, int64_t start_ns, uint32_t source)
{
	struct step step = walk_step_of(walker->graph, walker->activity, source);
	spend(walker, start_ns, payer_of(walker), step.resource, step.on);
}

/* Moves to whoever ran last during the sleep, if anyone did. */
static bool leave_poll(struct walker *walker, const struct segment *sleep)
{
	int64_t ran_ns = last_run_of_flow(walker);
	if (ran_ns < 0 || ran_ns <= sleep->start_ns)
		return false;
	uint32_t next = walker->last_runs.items[0].index;
	if ((walker->activity->kind == WAIT_POLL &&
	     walker->graph->vertex_of_thread[next] == walker->activity->group) ||
	    (ran_ns == walker->now_ns && !walker_may_jump(walker)))
		return false;
	if (ran_ns < walker->now_ns)
		walker_wait_for_source(walker, ran_ns, ACTOR_TIMER);
	walker->detours.count = 0;
	walker->thread = next;
	return true;
}

/* An event loop waits many times within one request, and only the last of those was for it. */
static bool stays_with_waker(const struct walker *walker)
{
	const struct activity *activity = walker->activity;
	/* A collector stops work that it has no part in, and the work then goes on. */
	if (cause_is(activity->cause.name, "runtime.gc") ||
	    cause_is(activity->cause.name, "runtime.safepoint"))
		return false;
	if (!walker->flow)
		return is_loop_wait(&walker->threads[walker->thread], activity);
	return !walker->detours.count &&
	       walker->flows->flow_of[activity->group] == walker->flow->number &&
	       activity->ending == ENDED_BY_WAKER &&
	       dependencies_follow(walker->flows->dependencies, activity);
}

static void follow_waker(struct walker *walker, const struct segment *wait, uint32_t waker,
			 bool at_its_end)
{
	const struct activity *activity = walker->activity;
	if (!stays_with_waker(walker)) {
		struct detour detour = { walker->thread, payer_of(walker),
					 .floor_ns = wait->start_ns };
		VECTOR_PUSH(&walker->detours, detour);
	}
	walker->thread = waker;
	walker->has_waited = false;
	walker->came_by_waking = at_its_end && activity->ending == ENDED_BY_WAKER;
}

static void fly(struct walker *walker, int64_t start_ns, const struct activity *wait,
		uint32_t caller)
{
	struct step step = walk_flight_of(walker->graph, wait);
	step.thread = caller;
	if (start_ns < walker->now_ns)
		walker_take_step(walker, start_ns, step);
}

/* A message may have been sent before its wait began: the path then skips what the waiter did. */
static void follow_flight(struct walker *walker, const struct segment *wait,
			  const struct flight *flight)
{
	const struct activity *activity = walker->activity;
	if (!stays_with_waker(walker)) {
		const struct wire *wire = &walker->graph->timeline->wires.items[flight->wire];
		int64_t out_ns =
			wire->least_ns[wire_side_of(wire, walker->threads[walker->thread].host)];
		struct detour detour = { walker->thread, payer_of(walker), wait->start_ns,
					 .call = activity };
		if (flight->asked_ns)
			detour.reached_ns = LESSER(
				LESSER(flight->asked_ns + out_ns, flight->sent_ns), walker->now_ns);
		VECTOR_PUSH(&walker->detours, detour);
	}
	fly(walker, GREATER(flight->sent_ns, floor_of(walker)), activity,
	    activity->trigger == TRIGGER_REQUEST ? flight->sender : walker->thread);
	walker->thread = flight->sender;
	walker->has_waited = walker->came_by_waking = false;
}

static void step_over_wait(struct walker *walker, const struct segment *wait,
			   const struct cursor *cursor)
{
	uint32_t waker = waits_waker(walker->graph->waits, walker->thread, cursor);
	bool at_its_end = cursor->segment.end_ns == walker->now_ns;
	bool is_looking = walker->activity->ending == ENDED_LOOKING;
	if (walker->flow ? is_looking && leave_poll(walker, wait)
			 : idling_step_over(walker, wait, waker, at_its_end))
		return;
	/* A lock that is waited for in slices is held by the peer that runs as a slice ends. */
	uint32_t peer = !walker->flow && is_looking && walker->activity->kind == WAIT_LOCK
				? idling_running_peer(walker, 0)
				: NO_INDEX;
	waker = peer == NO_INDEX ? waker : actor_of_thread(peer);
	if (!actor_is_thread(waker)) {
		walker_wait_for_source(walker, wait->start_ns, waker);
		return;
	}
	uint32_t index = graph_vertex_of(walker->graph, waker);
	const struct vertex *group = graph_vertex(walker->graph, index);
	if (group->roles & ROLE_EXCLUDED)
		spend(walker, wait->start_ns, payer_of(walker), RESOURCE_UNKNOWN, index);
	else if ((walker->came_by_waking && !at_its_end) || !walker_may_jump(walker))
		/* We came to a sender that had blocked before its packet arrived. */
		spend(walker, wait->start_ns, payer_of(walker), RESOURCE_WAKEUP, NO_INDEX);
	else if (group->is_recorder)
		move_back(walker, wait->start_ns);
	else if (walker->activity->wire)
		follow_flight(walker, wait,
			      thread_flight(&walker->threads[walker->thread], cursor));
	else
		follow_waker(walker, wait, actor_index(waker), at_its_end);
}

/* Within a detour, all is part of the wait that led to it. */
static void take_up(struct walker *walker, const struct cursor *cursor)
{
	walker->activity = waits_activity(walker->graph->waits, walker->thread, cursor);
	if (!walker->detours.count)
		walker->origin = walker->activity;
}

/* The thread's track has nothing for now. Returns false if the path breaks off here. */
static bool step_off_track(struct walker *walker)
{
	const struct thread *thread = &walker->threads[walker->thread];
	if (walker->now_ns > thread->track.end_ns && thread->track.count) {
		take_up(walker, &(struct cursor){ .segment.state = STATE_RUNNABLE });
		spend(walker, GREATER(thread->track.end_ns, floor_of(walker)), payer_of(walker),
		      walker->came_by_waking ? RESOURCE_WAKEUP : RESOURCE_UNKNOWN, NO_INDEX);
		return true;
	}
	uint32_t creator = thread->creator == NO_INDEX
				   ? NO_INDEX
				   : walker->graph->vertex_of_thread[thread->creator];
	if (creator == NO_INDEX || graph_vertex(walker->graph, creator)->is_recorder ||
	    (walker->flow && !walker->detours.count &&
	     walker->flows->flow_of[creator] != walker->flow->number) ||
	    !walker_may_jump(walker))
		return false;
	walker->thread = thread->creator;
	return true;
}

static bool step(struct walker *walker)
{
	struct cursor *cursor = &walker->cursors[walker->thread];
	if (!track_seek(&walker->threads[walker->thread].track, cursor, walker->now_ns))
		return step_off_track(walker);
	const struct segment *whole = &cursor->segment;
	struct segment part = { GREATER(whole->start_ns, floor_of(walker)), walker->now_ns,
				whole->state, whole->flags, whole->other };
	/* One missing event must not hide all that a request waited for before it. */
	if (part.state == STATE_UNKNOWN && walker->flow)
		return false;
	take_up(walker, cursor);
	if (part.state == STATE_UNKNOWN)
		spend(walker, part.start_ns, payer_of(walker), RESOURCE_UNKNOWN, NO_INDEX);
	else if (part.state == STATE_BLOCKED)
		step_over_wait(walker, &part, cursor);
	else if (part.state == STATE_RUNNING)
		run(walker, part.start_ns, walker->thread,
		    serves_another(walker) ? payer_of(walker) : NULL);
	else
		step_over_queueing(walker, &part);
	return true;
}

static void follow(struct walker *walker, uint32_t thread, int64_t time_ns)
{
	walker->thread = thread;
	move_back(walker, time_ns);
	for (;;) {
		if (walker->now_ns > floor_of(walker) && step(walker))
			continue;
		if (!walker->detours.count)
			return;
		struct detour detour = walker->detours.items[--walker->detours.count];
		int64_t reached_ns = GREATER(detour.floor_ns, detour.reached_ns);
		if (walker->now_ns > reached_ns)
			spend(walker, reached_ns, detour.payer, RESOURCE_UNKNOWN, NO_INDEX);
		if (detour.call)
			fly(walker, detour.floor_ns, detour.call, detour.waiter);
		walker->thread = detour.waiter;
		move_back(walker, detour.floor_ns);
	}
}

static void prepare(struct walker *walker, const struct flow *flow, struct interval period,
		    struct visitor visitor)
{
	walker->flow = flow;
	walker->visitor = visitor;
	walker->floor_ns = period.start_ns;
	walker->now_ns = period.end_ns;
	walker->last_runs.count = 0;
	walker->has_last_runs = walker->has_waited = false;
}

int64_t walk_from(struct walker *walker, const struct flow *flow, uint32_t thread,
		  struct interval period, struct visitor visitor)
{
	prepare(walker, flow, period, visitor);
	walker->home = thread;
	walker->releaser = NO_INDEX;
	follow(walker, thread, period.end_ns);
	return walker->now_ns;
}

/*
 * Stages that all wait at a saturated disk make chains that never meet, so whoever happened to run
 * last would pick the answer. Near the end, the path therefore moves to the busiest group.
 */
static void follow_from_end(struct walker *walker, int64_t end_ns)
{
	const struct graph *graph = walker->graph;
	int64_t floor_ns = walker->floor_ns, most_ns = -1, anchor_ns = end_ns;
	double tail_ns = graph->policy->replay_tail * (double)(end_ns - floor_ns);
	uint32_t last = walker->last_runs.items[0].index, anchor = last;
	VECTOR_EACH(vertex, &walker->flow->core) {
		const struct vertex *group = graph_vertex(graph, *vertex);
		VECTOR_EACH(thread, &group->threads) {
			int64_t ran_ns = last_run_of(walker, *thread);
			if ((double)(end_ns - ran_ns) > tail_ns ||
			    (COMPARE(group->running_ns, most_ns) ?: COMPARE(ran_ns, anchor_ns)) <=
				    0)
				continue;
			anchor = *thread;
			anchor_ns = ran_ns;
			most_ns = group->running_ns;
		}
	}
	walker->floor_ns = anchor_ns;
	follow(walker, last, end_ns);
	walker->floor_ns = floor_ns;
	follow(walker, anchor, anchor_ns);
}

struct interval walk_flow(struct walker *walker, const struct flow *flow, struct interval period,
			  struct visitor visitor)
{
	prepare(walker, flow, period, visitor);
	struct interval span = period;
	bool is_first = true;
	for (int64_t ran_ns; (ran_ns = last_run_of_flow(walker)) > period.start_ns;
	     is_first = false) {
		if (is_first)
			follow_from_end(walker, ran_ns);
		else
			follow(walker, walker->last_runs.items[0].index, ran_ns);
		span = (struct interval){ walker->now_ns, is_first ? ran_ns : span.end_ns };
	}
	return span;
}

struct walker *walker_for_requests(const struct graph *graph)
{
	const struct timeline *timeline = graph->timeline;
	struct walker *walker = NEW(struct walker);
	*walker = (struct walker){ NULL, graph, timeline->threads.items,
				   NEW_ARRAY(struct cursor, timeline->threads.count),
				   .cpu_cursors = NEW_ARRAY(struct cursor, timeline->cpus.count) };
	return walker;
}

struct walker *walker_new(const struct flows *flows)
{
	struct walker *walker = walker_for_requests(flows->graph);
	walker->flows = flows;
	return walker;
}

const struct graph *walker_graph(const struct walker *walker)
{
	return walker->graph;
}

void walker_free(struct walker *walker)
{
	free(walker->cursors);
	free(walker->cpu_cursors);
	free(walker->detours.items);
	free(walker->last_runs.items);
	free(walker);
}
