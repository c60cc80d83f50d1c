#include "analyzer/diagnose/links.h"

#include "analyzer/diagnose/devices.h"
#include "analyzer/graph/idle.h"
#include "common/units.h"

#define LARGE_SHARE 0.20  /* Of the waiter's life: a link however seldom. */
#define SMALL_SHARE 0.005 /* A link if it is also frequent. */
#define OWN_SHARE 0.05    /* A link if it is frequent among the waiter's own waits. */
#define FREQUENT 0.25     /* Of the most frequent edge at either end. */
#define ACTIVE_SHARE 0.05 /* Of the window, spent on a CPU or on I/O. */
#define POLL_RUN_NS (100 * MICROSECOND)
enum {
	STEADY_SPREAD = 4,
	STEADY_WAITS_EACH = 10,
	LEAST_POLLS = 20,
	POLLS_A_FIND = 4,
	TIMEOUTS_A_HANDOVER = 10,
	/* On a crowded machine even idle threads queue for a while as they start. */
	QUEUEING_DISCOUNT = 4
};

struct survey {
	struct links *links;
	const struct graph *graph;
	enum link_policy policy;
	uint64_t *most_frequent; /* For each vertex. */
	struct map created;      /* Pairs of vertices: creator, created. */
};

static void add_link(struct links *links, uint32_t from, uint32_t to)
{
	if (links_join(links, from, to))
		return;
	map_set(&links->pairs, map_pair(from, to), 0);
	VECTOR_PUSH(&links->of[from].linked_to, to);
}

static double share_of_life(const struct graph *graph, const struct edge *edge)
{
	return RATIO(edge->wait_ns - edge->idle_ns + edge->retry_ns,
		     graph_vertex(graph, edge->from)->life_ns);
}

/* Ungrouped, each pair of threads in a large pool may meet only once. */
static bool joins_ungrouped_peers(const struct graph *graph, const struct edge *edge)
{
	const char *from = graph_vertex(graph, edge->from)->name,
		   *to = graph_vertex(graph, edge->to)->name;
	size_t stem = groups_stem_length(from);
	return graph->grouping == GROUPING_NONE && from[stem] && stem == groups_stem_length(to) &&
	       strncmp(from, to, stem) == 0;
}

/* Start-up and shutdown wake every thread once or twice, all at about the same time. */
static bool is_steady(const struct survey *survey, const struct edge *edge)
{
	if (survey->policy == LINKS_ANY || joins_ungrouped_peers(survey->graph, edge))
		return true;
	/* A large socket buffer makes a sender's waits few, but the link is busy throughout. */
	const struct source *device = graph_vertex(survey->graph, edge->to)->source;
	if (device &&
	    (device->kind == KIND_DISK || device_is_saturated(survey->graph->timeline, device)))
		return true;
	return __builtin_popcountll(edge->spread) >= STEADY_SPREAD ||
	       edge->count >=
		       STEADY_WAITS_EACH * graph_vertex(survey->graph, edge->from)->threads.count;
}

static bool carries_work(const struct survey *survey, const struct edge *edge)
{
	const struct graph *graph = survey->graph;
	if (!links_admit(graph_vertex(graph, edge->from)) ||
	    !links_admit(graph_vertex(graph, edge->to)))
		return false;
	double share = share_of_life(graph, edge);
	uint64_t rival = GREATER(survey->most_frequent[edge->from],
				 share >= OWN_SHARE ? 0 : survey->most_frequent[edge->to]);
	return share >= LARGE_SHARE ||
	       (share >= SMALL_SHARE && RATIO(edge->count, rival) >= FREQUENT);
}

static void note_handovers(struct links *links, uint32_t vertex, uint64_t count)
{
	links->of[vertex].is_active = true;
	links->of[vertex].handovers += count;
}

static void survey_edges(struct survey *survey)
{
	const struct graph *graph = survey->graph;
	VECTOR_EACH(edge, &graph->edges) {
		VECTOR_PUSH(&survey->links->of[edge->from].edges_out, edge - graph->edges.items);
		if (graph_vertex(graph, edge->from)->source)
			continue;
		survey->most_frequent[edge->from] =
			GREATER(survey->most_frequent[edge->from], edge->count);
		survey->most_frequent[edge->to] =
			GREATER(survey->most_frequent[edge->to], edge->count);
	}
}

static void link_steady_edge(struct survey *survey, const struct edge *edge)
{
	const struct vertex *to = graph_vertex(survey->graph, edge->to);
	if (carries_work(survey, edge)) {
		add_link(survey->links, edge->from, edge->to);
		note_handovers(survey->links, edge->from, edge->count);
		note_handovers(survey->links, edge->to, edge->from == edge->to ? 0 : edge->count);
		return;
	}
	bool is_service = !links_admit(to) && to->kind != KIND_TIMER && to->kind != KIND_UNKNOWN;
	if (is_service &&
	    RATIO(edge->wait_ns, survey->graph->timeline->observed_ns) >= ACTIVE_SHARE)
		note_handovers(survey->links, edge->from, edge->count);
}

static uint32_t creator_of(const struct graph *graph, const struct thread *thread)
{
	const struct timeline *timeline = graph->timeline;
	uint32_t creator = thread->creator;
	if (creator == NO_INDEX && thread->process != NO_INDEX) {
		const struct process *process = &timeline->processes.items[thread->process];
		if (thread == &timeline->threads.items[process->leader] &&
		    process->parent != NO_INDEX)
			process = &timeline->processes.items[process->parent];
		creator = process->leader;
	}
	return creator == NO_INDEX ? NO_INDEX : graph->vertex_of_thread[creator];
}

static void survey_creators(struct survey *survey, uint32_t index)
{
	const struct graph *graph = survey->graph;
	const struct vertex *group = graph_vertex(graph, index);
	bool is_stream = group->is_short_lived && group->threads.count >= IDLE_LEAST_SHORT_LIVES;
	VECTOR_EACH(member, &group->threads) {
		const struct thread *thread = &graph->timeline->threads.items[*member];
		uint32_t creator = creator_of(graph, thread);
		if (creator == NO_INDEX || !links_admit(graph_vertex(graph, creator)))
			continue;
		map_set(&survey->created, map_pair(creator, index), 0);
		if (!is_stream || !thread->born)
			continue;
		add_link(survey->links, index, creator);
		note_handovers(survey->links, index, 1);
	}
}

/* A shell that waits once for each of its commands is what strings them together. */
static bool is_one_off_link(const struct survey *survey, const struct edge *edge,
			    const bool *leads_to_work)
{
	const struct vertex *to = graph_vertex(survey->graph, edge->to);
	if (!leads_to_work[edge->to] || links_join(survey->links, edge->from, edge->to))
		return false;
	if (map_get(&survey->created, map_pair(edge->from, edge->to)) == NO_INDEX)
		return survey->links->of[edge->from].is_active &&
		       survey->links->of[edge->to].is_active && carries_work(survey, edge) &&
		       share_of_life(survey->graph, edge) >= LARGE_SHARE;
	return share_of_life(survey->graph, edge) >=
	       (to->is_short_lived ? SMALL_SHARE : LARGE_SHARE);
}

static void link_one_off_edges(struct survey *survey)
{
	const struct graph *graph = survey->graph;
	AUTO(free) bool *leads_to_work = NEW_ARRAY(bool, graph->vertices.count);
	for (uint32_t i = 0; i < graph->vertices.count; i++)
		leads_to_work[i] =
			survey->links->of[i].is_active && links_admit(graph_vertex(graph, i));
	for (bool grew = true; grew;) {
		grew = false;
		VECTOR_EACH(edge, &graph->edges) {
			if (!is_one_off_link(survey, edge, leads_to_work))
				continue;
			add_link(survey->links, edge->from, edge->to);
			grew = leads_to_work[edge->from] = true;
		}
	}
}

static bool is_watchdog(const struct graph *graph, const struct vertex *group)
{
	uint64_t polls = 0, dealings = 0;
	VECTOR_EACH(index, &group->threads) {
		const struct thread *thread = &graph->timeline->threads.items[*index];
		polls += thread->waits[KIND_TIMER];
		dealings += thread->wakes + thread->waits[KIND_THREADS] + thread->waits[KIND_DISK] +
			    thread->waits[KIND_NETWORK];
	}
	return polls >= LEAST_POLLS * group->threads.count && polls >= POLLS_A_FIND * dealings &&
	       RATIO(group->running_ns, polls) < POLL_RUN_NS && !group->progress_points;
}

static void find_timed_locks(struct links *links, uint32_t vertex)
{
	const struct graph *graph = links->graph;
	const struct edge *peers = graph_find_edge(graph, vertex, vertex);
	const struct edge *timer =
		graph_find_edge(graph, vertex, graph_vertex_of(graph, ACTOR_TIMER));
	if (!peers || !timer)
		return;
	SCOPED(tally_release) struct tally timeouts = { 0 };
	VECTOR_EACH(index, &timer->parts)
		tally_add(&timeouts, graph->parts.items[*index].site,
			  (int64_t)graph->parts.items[*index].count);
	VECTOR_EACH(index, &peers->parts) {
		const struct edge_part *part = &graph->parts.items[*index];
		int64_t count = tally_sum(&timeouts, part->site);
		if (count && graph->sightings->sites.items[part->site].futex &&
		    (int64_t)part->count * TIMEOUTS_A_HANDOVER >= count)
			map_set(&links->timed_locks, map_pair(vertex, part->site), 0);
	}
}

struct links *links_find(const struct graph *graph, enum link_policy policy)
{
	struct links *links = NEW(struct links);
	links->graph = graph;
	links->of = NEW_ARRAY(struct standing, graph->vertices.count);
	AUTO(free) uint64_t *most_frequent = NEW_ARRAY(uint64_t, graph->vertices.count);
	struct survey survey = { links, graph, policy, most_frequent, { 0 } };
	survey_edges(&survey);
	for (uint32_t i = 0; i < graph->vertices.count; i++) {
		const struct vertex *vertex = graph_vertex(graph, i);
		links->of[i].is_active |=
			RATIO((double)vertex->running_ns +
				      (double)vertex->runnable_ns / QUEUEING_DISCOUNT,
			      graph->timeline->observed_ns) >= ACTIVE_SHARE;
		if (!links_admit(vertex))
			continue;
		links->of[i].is_watchdog = is_watchdog(graph, vertex);
		find_timed_locks(links, i);
		survey_creators(&survey, i);
	}
	VECTOR_EACH(edge, &graph->edges)
		if (graph_vertex(graph, edge->from)->kind == KIND_THREADS &&
		    is_steady(&survey, edge))
			link_steady_edge(&survey, edge);
	link_one_off_edges(&survey);
	map_release(&survey.created);
	return links;
}

void links_free(struct links *links)
{
	if (!links)
		return;
	for (size_t i = 0; i < links->graph->vertices.count; i++) {
		free(links->of[i].edges_out.items);
		free(links->of[i].linked_to.items);
	}
	free(links->of);
	map_release(&links->pairs);
	map_release(&links->timed_locks);
	free(links);
}
