/* Finds threads that stopped with their waits open: a deadlock, or load that ended. */
#include "analyzer/findings/finding.h"
#include "analyzer/waits/locks.h"

struct search {
	const struct graph *graph;
	int64_t least_ns; /* A wait that never ended is a stop if it lasted this long. */
	struct keys locks;
	bool any_listens; /* For requests, as a server does when its load has ended. */
	struct finding finding;
};

static bool find_stop(const struct search *search, uint32_t index, struct cursor *cursor)
{
	const struct timeline *timeline = search->graph->timeline;
	const struct thread *thread = &timeline->threads.items[index];
	/* What it waited for while dying does not count. */
	bool found = track_seek(&thread->track, cursor,
				LESSER(thread->track.end_ns - 1, thread->killed_ns) + 1) &&
		     (cursor->segment.state == STATE_BLOCKED ||
		      track_previous_wait(&thread->track, cursor));
	/* The kernel can throttle a thread for seconds, but that ends by itself. */
	return found && cursor->segment.flags & SEGMENT_OPEN_END &&
	       segment_ns(&cursor->segment) >= search->least_ns &&
	       waits_activity(search->graph->waits, index, cursor)->cause.kind != WAIT_KERNEL_TIMER;
}

static struct site site_of(const struct waits *waits, const struct activity *wait,
			   const struct wait_sample *seen)
{
	struct site site = *waits_site(waits, wait);
	if (seen) {
		site.futex = seen->object.futex;
		site.symbol = seen->object.symbol;
		site.file = seen->object.file;
	}
	return site;
}

struct location location_of_stuck(const struct graph *graph, const struct stuck *stuck)
{
	return location_of(graph, &stuck->site, stuck->wait->place.stack);
}

static int most_telling_first(const void *left, const void *right)
{
	const struct stuck *a = left, *b = right;
	return COMPARE(b->is_at_lock, a->is_at_lock) ?: COMPARE(a->time.start_ns, b->time.start_ns) ?: COMPARE(a->thread, b->thread);
}

static void examine(struct search *search, uint32_t thread, bool flow_stopped)
{
	struct cursor cursor = { 0 };
	if (!find_stop(search, thread, &cursor))
		return;
	const struct activity *wait = waits_activity(search->graph->waits, thread, &cursor);
	const struct wait_sample *seen =
		sample_index_find(search->graph->waits->index, thread, &cursor.segment);
	bool is_stuck = seen && wait->kind == WAIT_LOCK && wait->waker == ACTOR_UNKNOWN;
	struct finding *finding = &search->finding;
	if (!is_stuck && !flow_stopped)
		return;
	if (!finding->members.count || *VECTOR_LAST(&finding->members) != wait->group)
		VECTOR_PUSH(&finding->members, wait->group);
	if (is_stuck) {
		struct lock_key lock = locks_key(search->graph->waits->index, seen);
		keys_number(&search->locks, KEY_OF(lock));
	}
	VECTOR_PUSH(&finding->stop.stuck,
		    (struct stuck){ thread,
				    seen && seen->has_holder ? seen->holder : NO_INDEX,
				    { cursor.segment.start_ns, cursor.segment.end_ns },
				    cursor.segment.flags & SEGMENT_OPEN_START,
				    is_stuck,
				    wait,
				    site_of(search->graph->waits, wait, seen) });
	finding->stop.locked += is_stuck;
	finding->stop.locks = keys_count(&search->locks);
	finding->span.start_ns = GREATER(finding->span.start_ns, cursor.segment.start_ns);
	search->any_listens |= wait->kind == WAIT_EXTERNAL;
}

/* Where a long-lived member has ended, the work is simply done. */
static bool has_stopped(const struct search *search, const struct flow *flow)
{
	const struct timeline *timeline = search->graph->timeline;
	VECTOR_EACH(vertex, &flow->core) {
		const struct vertex *group = graph_vertex(search->graph, *vertex);

		VECTOR_EACH(index, &group->threads) {
			bool came_and_went =
				group->is_stream && timeline->threads.items[*index].track.end_ns <
							    timeline->to_ns - search->least_ns;
			if (!came_and_went && !find_stop(search, *index, &(struct cursor){ 0 }))
				return false;
		}
	}
	return true;
}

/* Background threads stop whenever their batch is done, while the main flow goes on. */
static bool share_a_member(const struct finding *a, const struct finding *b)
{
	VECTOR_EACH(group, &a->members)
		VECTOR_EACH(member, &b->members)
			if (*member == *group)
				return true;
	return false;
}

void stopped_add_finding(const struct flows *flows, struct result *result)
{
	const struct graph *graph = flows->graph;
	const struct policy *policy = graph->policy;
	struct interval window = { graph->timeline->from_ns, graph->timeline->to_ns };
	struct search search = { graph,
				 (int64_t)GREATER(
					 policy->stopped_share * (double)interval_ns(window),
					 policy->least_repeats * policy->least_observed_ns),
				 .finding = finding_start(VERDICT_STOPPED, window) };
	AUTO(free) bool *is_stopped_core = NEW_ARRAY(bool, graph->vertices.count);
	VECTOR_EACH(flow, &flows->all)
		if (!flows->is_idle && has_stopped(&search, flow))
			VECTOR_EACH(vertex, &flow->core)
				is_stopped_core[*vertex] = true;
	for (uint32_t i = 0; i < graph->vertices.count; i++)
		if (flows->in_scope[i] && is_program(graph_vertex(graph, i)))
			VECTOR_EACH(thread, &graph_vertex(graph, i)->threads)
				examine(&search, *thread, is_stopped_core[i]);
	keys_release(&search.locks);
	struct finding *finding = &search.finding;
	/* Threads that wait behind one of TCP's long timers go on when it runs out. */
	const struct fix *lead = result->findings.count ? result->findings.items[0].lead : NULL;
	if (!finding->stop.stuck.count ||
	    (!finding->stop.locked && lead && cause_is(lead->cause, "tcp."))) {
		finding_release(finding);
		return;
	}
	VECTOR_SORT(&finding->stop.stuck, most_telling_first);
	graph_await_edges(graph);
	VECTOR_EACH(vertex, &finding->members)
		VECTOR_PUSH(&finding->edges,
			    graph_find_edge(graph, *vertex, graph_vertex_of(graph, ACTOR_UNKNOWN)) -
				    graph->edges.items);
	edges_divide(graph, finding);
	/* One thread parked on a lock, beside others that work, is often how it is meant to be. */
	bool leads = finding->stop.locked > 1 || flows->is_idle ||
		     (finding->stop.stuck.count > finding->stop.locked && !search.any_listens &&
		      share_a_member(finding, result->findings.items));
	while (flows->is_idle && result->findings.count)
		finding_release(&result->findings.items[--result->findings.count]);
	VECTOR_PUSH(&result->findings, *finding);
	if (!leads)
		return;
	memmove(result->findings.items + 1, result->findings.items,
		(result->findings.count - 1) * sizeof(*finding));
	result->findings.items[0] = *finding;
}
