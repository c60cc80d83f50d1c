#include "analyzer/graph/graph.h"

#include "analyzer/graph/cascade.h"
#include "analyzer/graph/idle.h"
#include "analyzer/graph/labels.h"

#include "common/units.h"

static uint32_t *new_index_table(size_t count)
{
	return memset(NEW_ARRAY(uint32_t, count), 0xff, count * sizeof(uint32_t));
}

static void add_vertex_for(struct graph *graph, const struct source *waker)
{
	VECTOR_PUSH(&graph->vertices,
		    (struct vertex){
			    .kind = waker->kind,
			    .host = waker->host,
			    .spans_hosts =
				    waker->host != NO_INDEX &&
				    timeline_tier_of(graph->timeline, waker->host)->hosts.count > 1,
			    .name = text_copy(waker->name),
			    .source = waker,
			    .size = 1 });
}

static void add_source(struct graph *graph, uint32_t source)
{
	const struct source *sources = graph->timeline->sources.items;
	uint32_t like = sources[source].like_ordinal ? sources[source].like_ordinal - 1 : source;
	if (graph->vertex_of_source[like] == NO_INDEX) {
		graph->vertex_of_source[like] = graph->vertices.count;
		add_vertex_for(graph, &sources[like]);
	}
	graph->vertex_of_source[source] = graph->vertex_of_source[like];
}

/* Only those that ended a wait, or were given work. */
static void add_sources(struct graph *graph)
{
	VECTOR_EACH(activity, &graph->waits->activities) {
		if (activity->count && !actor_is_thread(activity->logged_waker))
			add_source(graph, actor_index(activity->logged_waker));
		/* A wait can count as a timer's in a trace where no timer ends any. */
		if (activity->count && !actor_is_thread(activity->waker))
			add_source(graph, actor_index(activity->waker));
	}
	VECTOR_EACH(work, &graph->timeline->work)
		add_source(graph, work->source);
	VECTOR_EACH(wire, &graph->timeline->wires)
		add_source(graph, wire->source);
}

struct edge *graph_add_edge(struct graph *graph, uint32_t from, uint32_t to)
{
	return MAP_ITEM(&graph->edge_by_ends, &graph->edges, map_pair(from, to),
			(struct edge){ .from = from, .to = to });
}

const struct edge *graph_find_edge(const struct graph *graph, uint32_t from, uint32_t to)
{
	uint32_t index = map_get(&graph->edge_by_ends, map_pair(from, to));
	return index == NO_INDEX ? NULL : &graph->edges.items[index];
}

static void add_threads(struct graph *graph, const struct selection *selection)
{
	const struct timeline *timeline = graph->timeline;
	for (uint32_t i = 0; i < timeline->threads.count; i++) {
		if (graph->vertex_of_thread[i] == NO_INDEX)
			continue;
		const struct thread *thread = &timeline->threads.items[i];
		if (graph->vertex_of_thread[i] == graph->vertices.count)
			VECTOR_PUSH(&graph->vertices,
				    (struct vertex){ .kind = KIND_THREADS,
						     .host = thread->host,
						     .roles = selection->roles[i],
						     .in_kernel = thread->in_kernel,
						     .is_recorder = thread->is_recorder,
						     .is_short_lived = groups_is_short_lived(
							     timeline, thread) });
		struct vertex *vertex = &graph->vertices.items[graph->vertex_of_thread[i]];
		VECTOR_PUSH(&vertex->threads, i);
		vertex->spans_hosts |= thread->host != vertex->host;
		vertex->life_ns += thread_observed_ns(thread);
		vertex->running_ns += thread->state_ns[STATE_RUNNING];
		vertex->runnable_ns += thread->state_ns[STATE_RUNNABLE];
		vertex->interrupt_ns += thread->interrupt_ns;
		vertex->progress_points += thread->progress_points;
	}
}

static const char *command_of(const struct graph *graph, const struct vertex *vertex)
{
	const struct thread *threads = graph->timeline->threads.items;
	uint32_t process = threads[vertex->threads.items[0]].process;
	VECTOR_EACH(thread, &vertex->threads)
		if (threads[*thread].process != process)
			return NULL;
	return process == NO_INDEX ? NULL : graph->waits->index->command_of[process];
}

static void describe_group(const struct graph *graph, struct vertex *vertex)
{
	const struct timeline *timeline = graph->timeline;
	vertex->command = command_of(graph, vertex);
	const char *first = timeline->threads.items[vertex->threads.items[0]].name;
	bool same_name = true;
	VECTOR_EACH(thread, &vertex->threads)
		same_name &= strcmp(timeline->threads.items[*thread].name, first) == 0;
	vertex->name = same_name ? text_copy(first)
				 : text_format("%.*s*", (int)groups_stem_length(first), first);
	vertex->is_stream =
		vertex->is_short_lived && vertex->threads.count >= IDLE_LEAST_SHORT_LIVES;
	double at_a_time = RATIO(vertex->life_ns, timeline->observed_ns);
	vertex->size =
		vertex->is_short_lived ? GREATER(at_a_time, 1) : (double)vertex->threads.count;
}

static struct edge_part *part_of(struct graph *graph, struct edge *edge, uint32_t site)
{
	size_t known = graph->parts.count;
	struct edge_part *part = MAP_ITEM(&graph->part_by_key, &graph->parts,
					  map_pair(edge - graph->edges.items, site),
					  (struct edge_part){ .site = site });
	if (graph->parts.count > known)
		VECTOR_PUSH(&edge->parts, known);
	return part;
}

/* The part of some waits that goes to one edge. */
struct weight {
	int64_t wait_ns, weight_ns;
};

static void add_waits(struct graph *graph, const struct activity *waits, uint32_t to,
		      struct weight share)
{
	struct edge *edge = graph_add_edge(graph, waits->group, to);
	edge->count += waits->count;
	edge->open_count += waits->open_count;
	edge->wait_ns += share.wait_ns;
	edge->weight_ns += share.weight_ns;
	edge->spin_ns += waits->flags & SEGMENT_SPIN ? share.wait_ns : 0;
	if (waits->place.site == NO_INDEX)
		return;
	struct edge_part *part = part_of(graph, edge, waits->place.site);
	part->count += waits->count;
	part->open_count += waits->open_count;
	part->wait_ns += share.wait_ns;
	part->weight_ns += share.weight_ns;
	part->sampled_ns += waits->place.is_sampled ? share.wait_ns : 0;
	tally_add(&part->stacks, waits->place.stack, share.wait_ns);
}

/* The graph goes by the wakers that were logged, so that it stays exact. */
static void add_activity(struct graph *graph, const struct activity *waits, struct weights weights)
{
	add_waits(graph, waits, graph_vertex_of_waker(graph, waits->logged_waker),
		  (struct weight){ waits->wait_ns - waits->flight_ns, weights.waker_ns });
	if (waits->wire)
		add_waits(graph, waits, graph->vertex_of_source[waits->wire->source],
			  (struct weight){ waits->flight_ns, weights.wire_ns });
}

static void add_wakers(struct graph *graph)
{
	VECTOR_EACH(seen, &graph->waits->index->wakers) {
		struct cursor cursor = { 0 };
		if (!track_seek(&graph->timeline->threads.items[seen->thread].track, &cursor,
				seen->wait.end_ns) ||
		    cursor.segment.state != STATE_BLOCKED)
			continue;
		struct placement place = waits_activity(graph->waits, seen->thread, &cursor)->place;
		if (place.site == NO_INDEX)
			continue;
		struct edge *edge = graph_add_edge(graph, graph->vertex_of_thread[seen->thread],
						   graph_vertex_of(graph, cursor.segment.other));
		tally_add(&part_of(graph, edge, place.site)->waker_stacks, seen->stack,
			  segment_ns(&seen->wait));
	}
}

static int heaviest_first(const void *left, const void *right)
{
	const struct edge *a = left, *b = right;
	return COMPARE(b->weight_ns, a->weight_ns)
		       ?: COMPARE(map_pair(a->from, a->to), map_pair(b->from, b->to));
}

static void *make_edges(void *argument)
{
	struct graph *graph = argument;
	const struct waits *waits = graph->waits;
	AUTO(free) struct weights *weights = cascade_weigh(waits);
	VECTOR_EACH(activity, &waits->activities)
		if (activity->count)
			add_activity(graph, activity, weights[activity - waits->activities.items]);
	add_wakers(graph);
	map_release(&graph->part_by_key);
	idle_add_edges(graph);

	VECTOR_SORT(&graph->edges, heaviest_first);
	graph->edges_out = NEW_ARRAY(index_vector, graph->vertices.count);
	VECTOR_EACH(edge, &graph->edges) {
		uint32_t index = edge - graph->edges.items;
		map_set(&graph->edge_by_ends, map_pair(edge->from, edge->to), index);
		VECTOR_PUSH(&graph->edges_out[edge->from], index);
	}
	return NULL;
}

struct graph *graph_build(const struct waits *waits, const struct selection *selection,
			  enum grouping grouping)
{
	struct graph *graph = NEW(struct graph);
	graph->timeline = waits->timeline;
	graph->policy = waits->timeline->policy;
	graph->waits = waits;
	graph->grouping = grouping;
	graph->vertex_of_thread = waits->groups->of;
	graph->vertex_of_source = new_index_table(graph->timeline->sources.count);
	add_threads(graph, selection);
	VECTOR_EACH(vertex, &graph->vertices)
		describe_group(graph, vertex);
	add_sources(graph);
	labels_add(graph);
	graph->edge_maker = NEW(struct side_task);
	side_task_start(graph->edge_maker, make_edges, graph);
	return graph;
}

void graph_await_edges(const struct graph *graph)
{
	side_task_finish(graph->edge_maker);
}

void graph_free(struct graph *graph)
{
	if (!graph)
		return;
	graph_await_edges(graph);
	free(graph->edge_maker);
	for (size_t i = 0; i < graph->vertices.count; i++)
		free(graph->edges_out[i].items);
	free(graph->edges_out);
	VECTOR_EACH(vertex, &graph->vertices) {
		free(vertex->name);
		free(vertex->label);
		free(vertex->title);
		free(vertex->threads.items);
	}
	VECTOR_EACH(edge, &graph->edges)
		free(edge->parts.items);
	VECTOR_EACH(part, &graph->parts) {
		tally_release(&part->stacks);
		tally_release(&part->waker_stacks);
	}
	free(graph->parts.items);
	free(graph->vertices.items);
	free(graph->edges.items);
	free(graph->vertex_of_source);
	map_release(&graph->edge_by_ends);
	free(graph);
}
