#include "analyzer/diagnose/stopped.h"

#include "analyzer/diagnose/waits.h"
#include "analyzer/diagnose/wording.h"
#include "analyzer/graph/idle.h"
#include "common/units.h"

#define STOPPED_SHARE 0.2
#define LEAST_STOP_NS (100 * MILLISECOND)

struct inquest {
	const struct flows *flows;
	const struct graph *graph;
	int64_t deadline_ns; /* A wait that began before this, and never ended, is a stop. */
	struct map moving_locks;

	index_vector groups;
	size_t threads, locked;
	bool any_listens; /* For requests, as a server does when its load has ended. */
	int64_t since_ns;
};

static bool find_open_wait(const struct inquest *inquest, uint32_t index, struct segment *wait_out)
{
	const struct thread *thread = &inquest->graph->timeline->threads.items[index];
	const struct track *track = &thread->track;
	struct cursor cursor = { 0 };
	/* What it waited for while dying does not count. */
	bool found = track_seek(track, &cursor, LESSER(track->end_ns - 1, thread->killed_ns) + 1);
	if (found && cursor.segment.state != STATE_BLOCKED)
		found = track_previous_wait(track, &cursor);
	*wait_out = cursor.segment;
	return found && wait_out->flags & SEGMENT_OPEN_END &&
	       wait_out->start_ns <= inquest->deadline_ns &&
	       segment_ns(wait_out) >=
		       (inquest->graph->timeline->to_ns - inquest->deadline_ns) * 9 / 10;
}

static const struct site *site_of(const struct inquest *inquest, const struct sighting *seen)
{
	return &inquest->graph->sightings->sites.items[seen->site];
}

static bool call_is_among(const char *call, const char *names)
{
	AUTO(free) char *word = text_format(" %s ", call ?: "?");
	return strstr(names, word);
}

/* In a long convoy a thread waits for ages too, but its lock keeps changing hands. */
static bool is_stuck_on_lock(const struct inquest *inquest, const struct sighting *seen)
{
	const struct sightings *sightings = inquest->graph->sightings;
	if (!seen->sample->futex)
		return call_is_among(site_of(inquest, seen)->call, " flock fcntl ");
	return sightings_is_lock_wait(sightings, seen) &&
	       map_get(&inquest->moving_locks, seen->sample->futex) == NO_INDEX;
}

static void examine_thread(struct inquest *inquest, uint32_t thread, bool flow_stopped)
{
	struct segment wait;
	if (!find_open_wait(inquest, thread, &wait))
		return;
	const struct sighting *seen = sightings_of_wait(inquest->graph->sightings, thread, &wait);
	bool is_locked = seen && is_stuck_on_lock(inquest, seen);
	if (!is_locked && !flow_stopped)
		return;
	uint32_t vertex = inquest->graph->vertex_of_thread[thread];
	if (!inquest->groups.count || *VECTOR_LAST(&inquest->groups) != vertex)
		VECTOR_PUSH(&inquest->groups, vertex);
	inquest->threads++;
	inquest->locked += is_locked;
	inquest->since_ns = GREATER(inquest->since_ns, wait.start_ns);
	inquest->any_listens |=
		seen && call_is_among(site_of(inquest, seen)->call,
				      " epoll_wait epoll_pwait epoll_pwait2 poll ppoll select "
				      "pselect6 pselect accept accept4 recvfrom recvmsg ");
}

/* Where a long-lived member has ended, the work is simply done. */
static bool has_stopped(const struct inquest *inquest, const struct flow *flow)
{
	VECTOR_EACH(vertex, &flow->core) {
		const struct vertex *group = graph_vertex(inquest->graph, *vertex);
		VECTOR_EACH(index, &group->threads) {
			const struct thread *thread =
				&inquest->graph->timeline->threads.items[*index];
			struct segment wait;
			bool came_and_went = group->is_short_lived &&
					     group->threads.count >= IDLE_LEAST_SHORT_LIVES &&
					     thread->track.end_ns < inquest->deadline_ns;
			if (!came_and_went && !find_open_wait(inquest, *index, &wait))
				return false;
		}
	}
	return true;
}

static void examine(struct inquest *inquest)
{
	const struct flows *flows = inquest->flows;
	VECTOR_EACH(seen, &inquest->graph->sightings->waiters)
		if (seen->sample->futex && !(seen->wait.flags & SEGMENT_OPEN_END) &&
		    seen->wait.end_ns > inquest->deadline_ns)
			map_set(&inquest->moving_locks, seen->sample->futex, 0);
	AUTO(free) bool *is_stopped_core = NEW_ARRAY(bool, inquest->graph->vertices.count);
	VECTOR_EACH(flow, &flows->all)
		if (!flows->is_idle && has_stopped(inquest, flow))
			VECTOR_EACH(vertex, &flow->core)
				is_stopped_core[*vertex] = true;
	for (uint32_t i = 0; i < inquest->graph->vertices.count; i++)
		if (flows->in_scope[i] && links_admit(graph_vertex(inquest->graph, i)))
			VECTOR_EACH(thread, &graph_vertex(inquest->graph, i)->threads)
				examine_thread(inquest, *thread, is_stopped_core[i]);
	map_release(&inquest->moving_locks);
}

static void describe(const struct inquest *inquest, struct finding *finding)
{
	AUTO(free) char *names = wording_list(inquest->graph, &finding->members, 3);
	bool was_already = inquest->since_ns - inquest->graph->timeline->from_ns < MILLISECOND;
	AUTO(free)
	char *when = was_already
			     ? text_copy("throughout")
			     : text_format("from %.2f s to the end", to_seconds(inquest->since_ns));
	finding->summary =
		text_format("%s stopped: %s thread%s waited %s, and nothing woke %s. ", names,
			    show_count(inquest->threads).text, plural(inquest->threads), when,
			    inquest->threads == 1 ? "it" : "them");
	if (inquest->locked > 1)
		text_append(&finding->summary,
			    "%zu are waiting for locks, which looks like a deadlock.",
			    inquest->locked);
	else if (inquest->locked)
		text_append(&finding->summary,
			    "One is waiting for a lock that its holder has not let go.");
	else
		text_append(&finding->summary,
			    "A trace cannot tell a deadlock from load that ended.");
	finding->advice = text_copy(
		inquest->locked ? "Find who holds each lock, and take them in one order everywhere."
				: "If there was still work to do, see where each one waits. If "
				  "not, nothing is wrong.");
}

/* Background threads stop whenever their batch is done, while the main flow goes on. */
static bool includes_main_flow(const struct inquest *inquest, const struct result *result)
{
	VECTOR_EACH(group, &inquest->groups)
		VECTOR_EACH(member, &result->findings.items[0].members)
			if (*member == *group)
				return true;
	return false;
}

void stopped_add_finding(const struct flows *flows, struct result *result)
{
	const struct graph *graph = flows->graph;
	const struct timeline *timeline = graph->timeline;
	int64_t stop_ns = (int64_t)(STOPPED_SHARE * (double)(timeline->to_ns - timeline->from_ns));
	struct inquest inquest = { .flows = flows,
				   .graph = graph,
				   .deadline_ns =
					   timeline->to_ns - GREATER(stop_ns, LEAST_STOP_NS) };
	examine(&inquest);
	if (!inquest.threads)
		return;
	struct finding finding = { .verdict = VERDICT_STOPPED,
				   .from_ns = inquest.since_ns,
				   .to_ns = timeline->to_ns,
				   .members = inquest.groups };
	VECTOR_EACH(vertex, &finding.members)
		VECTOR_PUSH(&finding.edges,
			    graph_find_edge(graph, *vertex, graph_vertex_of(graph, ACTOR_UNKNOWN)) -
				    graph->edges.items);
	waits_list(graph, &finding);
	describe(&inquest, &finding);

	/* One thread parked on a lock, beside others that work, is often how it is meant to be. */
	bool leads = inquest.locked > 1 || flows->is_idle ||
		     (inquest.threads > inquest.locked && !inquest.any_listens &&
		      includes_main_flow(&inquest, result));
	if (flows->is_idle)
		while (result->findings.count)
			finding_release(&result->findings.items[--result->findings.count]);
	VECTOR_PUSH(&result->findings, finding);
	if (!leads)
		return;
	memmove(result->findings.items + 1, result->findings.items,
		(result->findings.count - 1) * sizeof(finding));
	result->findings.items[0] = finding;
}
