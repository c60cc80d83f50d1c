/* Runs the knot search over one flow and what serves it, as a second opinion. */
#include "analyzer/findings/finding.h"

#include "analyzer/graph/knots.h"

/* The flow's part of the graph, numbered from 0. */
struct subgraph {
	index_vector vertices, edges;
	VECTOR(struct arc) arcs; /* Parallel to edges. */
	size_t members;          /* The first so many vertices; the rest are services. */
	bool *is_background;
	bool *is_needed; /* A member waits for it for a good part of its life. */
};

static void subgraph_release(struct subgraph *subgraph)
{
	free(subgraph->vertices.items);
	free(subgraph->edges.items);
	free(subgraph->arcs.items);
	free(subgraph->is_background);
	free(subgraph->is_needed);
}

static double busy_share(const struct graph *graph, const struct vertex *vertex)
{
	if (vertex->source)
		return RATIO(vertex->source->busy_ns, graph->timeline->observed_ns);
	return RATIO(vertex->running_ns, graph->timeline->observed_ns) / vertex->size;
}

static void add_arcs_from(const struct flows *flows, uint32_t from, const struct map *numbers,
			  struct subgraph *subgraph)
{
	const struct graph *graph = flows->graph;
	const struct standing *standing = &flows->dependencies->of[subgraph->vertices.items[from]];
	const struct vertex *waiter = graph_vertex(graph, subgraph->vertices.items[from]);
	/* A kernel thread that has little to do spends its life waiting, and holds nobody up. */
	bool its_waits_matter =
		standing->is_active && (from < subgraph->members || !subgraph->is_background[from]);
	VECTOR_EACH(index, &graph->edges_out[subgraph->vertices.items[from]]) {
		const struct edge *edge = &graph->edges.items[*index];
		uint32_t to = map_get(numbers, edge->to);
		if (to == NO_INDEX)
			continue;
		double weight_ns = (double)(edge->weight_ns - edge->idle_ns) / waiter->size +
				   (double)edge->idle_ns;
		VECTOR_PUSH(&subgraph->edges, *index);
		VECTOR_PUSH(&subgraph->arcs, (struct arc){ from, to, weight_ns });
		if (its_waits_matter && RATIO(edge->wait_ns - edge->idle_ns, waiter->life_ns) >=
						graph->policy->dependency_share) {
			subgraph->is_background[to] = false;
			subgraph->is_needed[to] |= from < subgraph->members;
		}
	}
}

static void extract(const struct flows *flows, const struct flow *flow, double least_share,
		    struct subgraph *subgraph)
{
	VECTOR_EACH(member, &flow->members)
		VECTOR_PUSH(&subgraph->vertices, *member);
	subgraph->members = flow->members.count;
	flows_list_services(flows, flow, least_share, &subgraph->vertices);
	subgraph->is_background = NEW_ARRAY(bool, subgraph->vertices.count);
	subgraph->is_needed = NEW_ARRAY(bool, subgraph->vertices.count);
	SCOPED(map_release) struct map numbers = { 0 };
	for (uint32_t i = 0; i < subgraph->vertices.count; i++) {
		const struct vertex *vertex =
			graph_vertex(flows->graph, subgraph->vertices.items[i]);
		map_set(&numbers, subgraph->vertices.items[i], i);
		subgraph->is_background[i] =
			busy_share(flows->graph, vertex) < flows->graph->policy->active_share;
	}
	for (uint32_t i = 0; i < subgraph->vertices.count; i++)
		add_arcs_from(flows, i, &numbers, subgraph);
}

/* Puts a cycle's vertices in order, starting with the one that the path spends most on. */
static void order_cycle(const struct graph *graph, struct finding *finding)
{
	SCOPED(map_release) struct map next = { 0 };
	VECTOR_EACH(index, &finding->edges)
		map_set(&next, graph->edges.items[*index].from, graph->edges.items[*index].to);
	uint32_t vertex = finding->knot.items[0];
	if (finding->limits.count &&
	    map_get(&next, finding->limits.items[0].item.vertex) != NO_INDEX)
		vertex = finding->limits.items[0].item.vertex;
	VECTOR_EACH(place, &finding->knot) {
		*place = vertex;
		vertex = map_get(&next, vertex);
	}
}

static int ascending(const void *left, const void *right)
{
	return COMPARE(*(const uint32_t *)left, *(const uint32_t *)right);
}

static void adopt(const struct graph *graph, const struct subgraph *subgraph,
		  const struct knot *knot, struct finding *finding)
{
	VECTOR_EACH(vertex, &knot->vertices)
		VECTOR_PUSH(&finding->knot, subgraph->vertices.items[*vertex]);
	VECTOR_EACH(arc, &knot->arcs)
		VECTOR_PUSH(&finding->edges, subgraph->edges.items[*arc]);
	/* The graph's edges stand heaviest first. */
	VECTOR_SORT(&finding->edges, ascending);
	finding->knot_is_sink = knot->is_sink;
	finding->knot_is_cycle = !knot->is_sink && knot->arcs.count == knot->vertices.count;
	if (finding->knot_is_cycle)
		order_cycle(graph, finding);
}

static bool is_awaited(const struct subgraph *subgraph, const struct knot *knot)
{
	VECTOR_EACH(vertex, &knot->vertices)
		if (*vertex < subgraph->members || subgraph->is_needed[*vertex])
			return true;
	return false;
}

/* Kernel workers that idle until another wakes them make a heavy knot that holds nobody up. */
static const struct knot *heaviest_of_flow(const struct subgraph *subgraph,
					   const knot_vector *knots)
{
	VECTOR_EACH(knot, knots)
		VECTOR_EACH(arc, &knot->arcs)
			if (subgraph->arcs.items[*arc].from < subgraph->members)
				return knot;
	return knots->items && knots->count && is_awaited(subgraph, knots->items) ? knots->items
										  : NULL;
}

/* Threads that only pass a wait on, as one does that is last to die, are no opinion. */
static bool disagrees(const struct graph *graph, const struct finding *finding)
{
	double busy = 0, share = 0;
	VECTOR_EACH(index, &finding->knot) {
		const struct vertex *vertex = graph_vertex(graph, *index);
		const struct edge *sleep =
			graph_find_edge(graph, *index, graph_vertex_of(graph, ACTOR_TIMER));
		if (!vertex->in_kernel)
			busy += busy_share(graph, vertex) +
				(sleep ? RATIO(sleep->wait_ns, vertex->life_ns) : 0);
		share += finding->queue.wait && *index == finding->queue.wait->group;
		VECTOR_EACH(limit, &finding->limits)
			if (*index == limit->item.vertex || *index == limit->item.on)
				share += limit->share;
	}
	return busy >= graph->policy->active_share && share < graph->policy->core_share;
}

struct error *knot_find(const struct path *path, const struct result_options *options,
			struct finding *finding)
{
	const struct flows *flows = path->flows;
	graph_await_edges(flows->graph);
	SCOPED(subgraph_release) struct subgraph subgraph = { 0 };
	extract(flows, path->flow, options->drop_below, &subgraph);
	double observed_ns = (double)flows->graph->timeline->observed_ns;
	const struct knot_search search = {
		.vertex_count = subgraph.vertices.count,
		.arcs = subgraph.arcs.items,
		.arc_count = subgraph.arcs.count,
		.drop_below = options->drop_below * observed_ns,
		.refine_up_to = options->refine_up_to * observed_ns,
		.is_background = subgraph.is_background,
	};
	SCOPED(knots_release) knot_vector knots = { 0 };
	TRY(knots_find(&search, &knots));
	const struct knot *knot = heaviest_of_flow(&subgraph, &knots);
	if (knot)
		adopt(flows->graph, &subgraph, knot, finding);
	finding->knot_disagrees =
		finding->verdict <= VERDICT_SERIALISED && disagrees(path->graph, finding);
	return NULL;
}
