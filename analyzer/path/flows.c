#include "analyzer/path/flows.h"

/* Marks the scope, and joins partners in the union-find array parents. */
static void grow_scope(struct flows *flows, uint32_t *parents)
{
	SCOPED(vector_release) index_vector pending = { 0 };
	for (uint32_t i = 0; i < flows->graph->vertices.count; i++) {
		parents[i] = i;
		flows->in_scope[i] = graph_vertex(flows->graph, i)->roles & ROLE_TARGET;
		if (flows->in_scope[i])
			VECTOR_PUSH(&pending, i);
	}
	while (pending.count) {
		uint32_t from = pending.items[--pending.count];
		VECTOR_EACH(to, &flows->dependencies->of[from].partners) {
			uint32_t root = set_root(parents, *to);
			parents[set_root(parents, from)] = root;
			if (!flows->in_scope[*to])
				VECTOR_PUSH(&pending, *to);
			flows->in_scope[*to] = true;
		}
	}
}

static double activity_of(const struct flows *flows, uint32_t vertex)
{
	return (double)flows->dependencies->of[vertex].handoffs +
	       flows->graph->policy->handoffs_a_busy_second *
		       to_seconds(graph_vertex(flows->graph, vertex)->running_ns);
}

static bool drives_a_flow(const struct flows *flows, const struct selection *selection,
			  uint32_t index)
{
	const struct vertex *vertex = graph_vertex(flows->graph, index);
	if (selection->has_focus)
		return vertex->roles & ROLE_FOCUS && vertex->running_ns;
	return flows->in_scope[index] &&
	       (flows->dependencies->of[index].is_active || vertex->progress_points) &&
	       !(vertex->in_kernel && selection->is_everything);
}

static void choose_core(const struct flows *flows, const struct selection *selection,
			struct flow *flow)
{
	double busiest = 0, core_share = flows->graph->policy->core_share;
	VECTOR_EACH(member, &flow->members) {
		flow->activity += activity_of(flows, *member);
		flow->progress_points += graph_vertex(flows->graph, *member)->progress_points;
		busiest = GREATER(busiest, activity_of(flows, *member));
	}
	VECTOR_EACH(member, &flow->members) {
		const struct vertex *vertex = graph_vertex(flows->graph, *member);
		bool is_busy = RATIO(vertex->running_ns, flows->graph->timeline->observed_ns) >=
				       core_share ||
			       activity_of(flows, *member) >= core_share * busiest;
		bool counts = flow->progress_points ? vertex->progress_points > 0 : is_busy;
		if (drives_a_flow(flows, selection, *member) && (selection->has_focus || counts))
			VECTOR_PUSH(&flow->core, *member);
	}
}

/* A poller's time passes whatever the rest achieve. */
static void drop_pollers(const struct flows *flows, index_vector *core)
{
	size_t kept = 0;
	VECTOR_EACH(vertex, core)
		if (!flows->graph->waits->is_poller[*vertex])
			core->items[kept++] = *vertex;
	core->count = kept ?: core->count;
}

static void divide(struct flows *flows, const struct selection *selection, bool any_wait)
{
	size_t count = flows->graph->vertices.count;
	dependencies_free(flows->dependencies);
	flows->dependencies = dependencies_find(flows->graph, any_wait);
	AUTO(free) uint32_t *parents = NEW_ARRAY(uint32_t, count);
	grow_scope(flows, parents);

	SCOPED(map_release) struct map flow_by_root = { 0 };
	for (uint32_t i = 0; i < count; i++)
		if (drives_a_flow(flows, selection, i))
			(void)MAP_ITEM(&flow_by_root, &flows->all, set_root(parents, i),
				       (struct flow){ .number = flows->all.count });
	for (uint32_t i = 0; i < count; i++) {
		flows->flow_of[i] = map_get(&flow_by_root, set_root(parents, i));
		if (flows->flow_of[i] != NO_INDEX)
			VECTOR_PUSH(&flows->all.items[flows->flow_of[i]].members, i);
	}
	VECTOR_EACH(flow, &flows->all) {
		choose_core(flows, selection, flow);
		drop_pollers(flows, &flow->core);
	}
}

static void adopt_least_idle_target(struct flows *flows, const struct selection *selection)
{
	uint32_t best = NO_INDEX;
	int64_t most_ns = 0;
	for (uint32_t i = 0; i < flows->graph->vertices.count; i++) {
		const struct vertex *vertex = graph_vertex(flows->graph, i);
		bool counts = vertex->roles & (selection->has_focus ? ROLE_FOCUS : ROLE_TARGET) &&
			      (!selection->is_everything || flows->dependencies->of[i].is_active);
		if (counts && vertex->running_ns > most_ns) {
			best = i;
			most_ns = vertex->running_ns;
		}
	}
	flows->is_idle = best == NO_INDEX || !flows->dependencies->of[best].is_active;
	if (best == NO_INDEX)
		return;
	struct flow flow = { 0 };
	VECTOR_PUSH(&flow.members, best);
	VECTOR_PUSH(&flow.core, best);
	flows->flow_of[best] = 0;
	VECTOR_PUSH(&flows->all, flow);
}

struct flows *flows_find(const struct graph *graph, const struct selection *selection)
{
	struct flows *flows = NEW(struct flows);
	flows->graph = graph;
	flows->in_scope = NEW_ARRAY(bool, graph->vertices.count);
	flows->flow_of = NEW_ARRAY(uint32_t, graph->vertices.count);
	divide(flows, selection, false);
	/* On a whole idle machine, some daemon has always waited once for another. */
	if (!flows->all.count &&
	    !(selection->is_everything && input_can(graph->timeline->facts, CAN_LIST_THREADS)))
		divide(flows, selection, true);
	if (!flows->all.count)
		adopt_least_idle_target(flows, selection);
	return flows;
}

void flows_free(struct flows *flows)
{
	if (!flows)
		return;
	VECTOR_EACH(flow, &flows->all) {
		free(flow->members.items);
		free(flow->core.items);
	}
	free(flows->all.items);
	free(flows->in_scope);
	free(flows->flow_of);
	dependencies_free(flows->dependencies);
	free(flows);
}

int64_t flows_age_rank(const struct flows *flows, uint32_t group)
{
	const struct graph *graph = flows->graph;
	const struct timeline *timeline = graph->timeline;
	const struct thread *eldest = &timeline->threads.items[graph->waits->groups->first[group]];
	if (eldest->process == NO_INDEX)
		return 0;
	/* Damaged input can make processes each other's parents. */
	for (uint32_t process = eldest->process, left = timeline->processes.count;
	     process != NO_INDEX && left--; process = timeline->processes.items[process].parent) {
		uint32_t leader = timeline->processes.items[process].leader,
			 vertex = graph->vertex_of_thread[leader];
		if (process != eldest->process &&
		    strcmp(timeline->threads.items[leader].name, eldest->name) != 0 &&
		    (vertex == NO_INDEX || flows->flow_of[vertex] != flows->flow_of[group]))
			break;
		eldest = &timeline->threads.items[leader];
	}
	return eldest->born ? INT32_MAX + eldest->track.start_ns : eldest->tid;
}

static void add_services_of(const struct flows *flows, uint32_t waiter, double least_share,
			    struct map *seen, index_vector *services)
{
	const struct graph *graph = flows->graph;
	VECTOR_EACH(index, &graph->edges_out[waiter]) {
		const struct edge *edge = &graph->edges.items[*index];
		const struct vertex *to = graph_vertex(graph, edge->to);
		bool is_service = to->in_kernel || to->kind == KIND_DISK ||
				  to->kind == KIND_NETWORK || to->kind == KIND_INTERRUPT;
		/* A disk's idle time leads to whoever else uses it, who serves nobody here. */
		if (!is_service || map_get(seen, edge->to) != NO_INDEX ||
		    RATIO(edge->weight_ns - edge->idle_ns, graph->timeline->observed_ns) <
			    least_share)
			continue;
		map_set(seen, edge->to, 0);
		VECTOR_PUSH(services, edge->to);
	}
}

void flows_list_services(const struct flows *flows, const struct flow *flow, double least_share,
			 index_vector *services)
{
	graph_await_edges(flows->graph);
	SCOPED(map_release) struct map seen = { 0 };
	VECTOR_EACH(member, &flow->members)
		map_set(&seen, *member, 0);
	size_t next = services->count;
	VECTOR_EACH(member, &flow->members)
		add_services_of(flows, *member, least_share, &seen, services);
	for (; next < services->count; next++)
		add_services_of(flows, services->items[next], least_share, &seen, services);
}
