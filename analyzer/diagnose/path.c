#include "analyzer/diagnose/path.h"

#include "common/heap.h"

/* An unlinked wait: the path follows its waker only as far back as the wait's start. */
struct detour {
	uint32_t waiter;
	const struct activity *payer; /* Whom a kernel thread is working for. */
	int64_t floor_ns;
};

struct walk {
	struct ledger *ledger;
	const struct graph *graph;
	const struct timeline *timeline;
	struct cursor *cursors;
	heap last_runs; /* Core threads, by the latest time at which each might have run, negated.
			 */
	VECTOR(struct detour) detours;

	uint32_t thread;
	int64_t now_ns;
	const struct activity *activity; /* Of the segment in hand. */
	size_t jumps_in_place;
};

static const struct thread *thread_at(const struct walk *walk, uint32_t thread)
{
	return &walk->timeline->threads.items[thread];
}

/* The thread's last running instant up to now, or -1. */
static int64_t last_run_of(struct walk *walk, uint32_t thread)
{
	const struct track *track = &thread_at(walk, thread)->track;
	struct cursor *cursor = &walk->cursors[thread];
	int64_t latest_ns = LESSER(walk->now_ns, thread_at(walk, thread)->killed_ns);
	if (!track_seek(track, cursor, LESSER(latest_ns, track->end_ns)))
		return -1;
	while (cursor->segment.state != STATE_RUNNING)
		if (!track_previous(track, cursor))
			return -1;
	return LESSER(cursor->segment.end_ns, latest_ns);
}

/* The flow's last running instant up to now, or -1. That thread is then on top of last_runs. */
static int64_t last_run_of_flow(struct walk *walk)
{
	while (walk->last_runs.count) {
		struct heap_entry top = walk->last_runs.items[0];
		int64_t ran_ns = last_run_of(walk, top.index);
		if (ran_ns == -top.key)
			return ran_ns;
		if (ran_ns < 0)
			heap_pop(&walk->last_runs);
		else
			heap_rekey_top(&walk->last_runs, -ran_ns);
	}
	return -1;
}

/* Moves there. False if there is none. */
static bool pick_up(struct walk *walk)
{
	int64_t ran_ns = last_run_of_flow(walk);
	if (ran_ns < 0 || ran_ns <= walk->ledger->period.from_ns)
		return false;
	walk->thread = walk->last_runs.items[0].index;
	walk->now_ns = ran_ns;
	return true;
}

static int64_t floor_of(const struct walk *walk)
{
	return walk->detours.count ? VECTOR_LAST(&walk->detours)->floor_ns
				   : walk->ledger->period.from_ns;
}

static bool serves_another(const struct walk *walk)
{
	return walk->detours.count && thread_at(walk, walk->thread)->in_kernel;
}

/* What a kernel thread waits for on someone's behalf, such as the disk, is that someone's wait. */
static const struct activity *payer_of(const struct walk *walk)
{
	return serves_another(walk) ? VECTOR_LAST(&walk->detours)->payer : walk->activity;
}

/* Within a detour, all is part of the wait that led to it. */
static void take_up(struct walk *walk, const struct cursor *cursor)
{
	walk->activity = graph_activity(walk->graph, walk->thread, cursor);
	walk->ledger->end_ns = walk->now_ns;
	if (!walk->detours.count)
		walk->ledger->activity = walk->activity->kind;
}

/* Waking up from a wait for the disk, or for a kernel thread, is still inside that call. */
static void step_over_queueing(struct walk *walk, const struct segment *part)
{
	const struct activity *payer = payer_of(walk);
	struct cursor *cursor = &walk->cursors[walk->thread];
	if (!serves_another(walk) &&
	    track_previous(&thread_at(walk, walk->thread)->track, cursor) &&
	    cursor->segment.state == STATE_BLOCKED &&
	    cursor->segment.flags & SEGMENT_UNINTERRUPTIBLE)
		payer = graph_activity(walk->graph, walk->thread, cursor);
	charge_runnable(walk->ledger, payer, part);
}

static void charge(const struct walk *walk, enum resource resource, uint32_t on, int64_t time_ns)
{
	charge_wait(walk->ledger, payer_of(walk), resource, on, time_ns);
}

static void move_back_to(struct walk *walk, int64_t time_ns)
{
	walk->now_ns = time_ns;
	walk->jumps_in_place = 0;
}

/* Damaged input can make threads wake or create each other in a ring, all at one instant. */
static bool may_jump(struct walk *walk)
{
	return walk->jumps_in_place++ <= walk->timeline->threads.count;
}

static void follow_waker(struct walk *walk, const struct segment *wait)
{
	uint32_t waker = actor_index(wait->other);
	uint32_t from = walk->graph->vertex_of_thread[walk->thread];
	uint32_t to = walk->graph->vertex_of_thread[waker];
	bool in_flow = walk->ledger->flows->flow_of[from] == walk->ledger->flow->number;
	if (walk->detours.count || !in_flow ||
	    (from != to && !links_join(walk->ledger->flows->links, from, to))) {
		struct detour detour = { walk->thread, payer_of(walk), wait->start_ns };
		VECTOR_PUSH(&walk->detours, detour);
	}
	walk->thread = waker;
}

/* What a thread finds when it looks again, the flow did meanwhile: the sleep held up only the rest.
 */
static bool leave_poll(struct walk *walk, const struct segment *sleep)
{
	const struct links *links = walk->ledger->flows->links;
	bool is_watchdog = links->of[walk->activity->vertex].is_watchdog;
	if (!is_watchdog && !links_is_lock_timeout(links, walk->activity))
		return false;
	int64_t ran_ns = last_run_of_flow(walk);
	if (ran_ns < 0 || ran_ns <= sleep->start_ns)
		return false;
	uint32_t next = walk->last_runs.items[0].index;
	if ((is_watchdog && walk->graph->vertex_of_thread[next] == walk->activity->vertex) ||
	    (ran_ns == walk->now_ns && !may_jump(walk)))
		return false;
	if (ran_ns < walk->now_ns) {
		charge_source(walk->ledger, payer_of(walk), ACTOR_TIMER, walk->now_ns - ran_ns);
		move_back_to(walk, ran_ns);
	}
	walk->detours.count = 0;
	walk->thread = next;
	return true;
}

static void step_over_wait(struct walk *walk, const struct segment *wait, bool at_its_end)
{
	if (wait->other == ACTOR_TIMER && leave_poll(walk, wait))
		return;
	if (!actor_is_thread(wait->other)) {
		charge_source(walk->ledger, payer_of(walk), wait->other, segment_ns(wait));
		move_back_to(walk, wait->start_ns);
		return;
	}
	uint32_t index = graph_vertex_of(walk->graph, wait->other);
	const struct vertex *waker = graph_vertex(walk->graph, index);
	if (waker->roles & ROLE_EXCLUDED) {
		charge(walk, RESOURCE_UNKNOWN, index, segment_ns(wait));
	} else if (!at_its_end || !may_jump(walk)) {
		/* We came to a sender that had blocked before its packet arrived. */
		charge(walk, RESOURCE_WAKEUP, NO_INDEX, segment_ns(wait));
	} else if (!waker->is_recorder) {
		follow_waker(walk, wait);
		return;
	}
	move_back_to(walk, wait->start_ns);
}

/* The thread's track has nothing for now. Returns false if the path breaks off here. */
static bool step_off_track(struct walk *walk)
{
	const struct thread *thread = thread_at(walk, walk->thread);
	if (walk->now_ns > thread->track.end_ns && thread->track.count) {
		int64_t gone_ns = GREATER(thread->track.end_ns, floor_of(walk));
		take_up(walk, &(struct cursor){ .segment.state = STATE_RUNNABLE });
		charge(walk, RESOURCE_WAKEUP, NO_INDEX, walk->now_ns - gone_ns);
		move_back_to(walk, gone_ns);
		return true;
	}
	uint32_t creator = thread->creator == NO_INDEX
				   ? NO_INDEX
				   : walk->graph->vertex_of_thread[thread->creator];
	bool goes_on = creator != NO_INDEX && !graph_vertex(walk->graph, creator)->is_recorder &&
		       (walk->detours.count ||
			walk->ledger->flows->flow_of[creator] == walk->ledger->flow->number);
	if (!goes_on || !may_jump(walk))
		return false;
	walk->thread = thread->creator;
	return true;
}

static bool step(struct walk *walk)
{
	struct cursor *cursor = &walk->cursors[walk->thread];
	if (!track_seek(&thread_at(walk, walk->thread)->track, cursor, walk->now_ns))
		return step_off_track(walk);
	const struct segment *whole = &cursor->segment;
	struct segment part = { GREATER(whole->start_ns, floor_of(walk)), walk->now_ns,
				whole->state, whole->flags, whole->other };
	if (part.state == STATE_UNKNOWN)
		return false;
	take_up(walk, cursor);
	if (part.state == STATE_BLOCKED) {
		step_over_wait(walk, &part, cursor->segment.end_ns == walk->now_ns);
		return true;
	}
	if (part.state == STATE_RUNNING)
		charge_running(walk->ledger, walk->thread, part.start_ns, part.end_ns,
			       serves_another(walk) ? payer_of(walk) : NULL);
	else
		step_over_queueing(walk, &part);
	move_back_to(walk, part.start_ns);
	return true;
}

/* Follows the path until it breaks off: at a gap, a birth, or the start of the window. */
static void follow(struct walk *walk)
{
	for (;;) {
		if (walk->now_ns > floor_of(walk) && step(walk))
			continue;
		if (!walk->detours.count)
			return;
		struct detour detour = walk->detours.items[--walk->detours.count];
		if (walk->now_ns > detour.floor_ns)
			charge_wait(walk->ledger, detour.payer, RESOURCE_UNKNOWN, NO_INDEX,
				    walk->now_ns - detour.floor_ns);
		walk->thread = detour.waiter;
		move_back_to(walk, detour.floor_ns);
	}
}

void path_walk(struct ledger *ledger, struct cursor *cursors)
{
	const struct graph *graph = ledger->flows->graph;
	struct walk walk = { .ledger = ledger,
			     .graph = graph,
			     .timeline = graph->timeline,
			     .cursors = cursors,
			     .now_ns = ledger->period.to_ns };
	VECTOR_EACH(vertex, &ledger->flow->core)
		VECTOR_EACH(thread, &graph_vertex(graph, *vertex)->threads)
			heap_push(&walk.last_runs, -thread_at(&walk, *thread)->track.end_ns,
				  *thread);

	for (bool first = true; pick_up(&walk); first = false) {
		if (first)
			ledger->span.to_ns = walk.now_ns;
		follow(&walk);
		ledger->span.from_ns = walk.now_ns;
	}
	free(walk.last_runs.items);
	free(walk.detours.items);
}
