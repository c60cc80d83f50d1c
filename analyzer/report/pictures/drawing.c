#include "analyzer/report/pictures/drawing.h"

#include "common/units.h"

/* More than this cannot be read, however many threads there are. */
enum {
	MOST_VERTICES = 16,
	MOST_EDGES = 30
};
#define LEAST_EDGE_SHARE 0.01

static void show_vertex(struct drawing *drawing, uint32_t vertex)
{
	if (!(drawing->vertex_marks[vertex] & MARK_SHOWN))
		VECTOR_PUSH(&drawing->vertices, vertex);
	drawing->vertex_marks[vertex] |= MARK_SHOWN;
}

static bool show_edge(struct drawing *drawing, uint32_t index)
{
	const struct edge *edge = &drawing->result->graph->edges.items[index];
	size_t fresh = !(drawing->vertex_marks[edge->from] & MARK_SHOWN) +
		       !(drawing->vertex_marks[edge->to] & MARK_SHOWN);
	if (drawing->edge_marks[index] & MARK_SHOWN)
		return true;
	if (drawing->edges.count == MOST_EDGES ||
	    (fresh && drawing->vertices.count + fresh > MOST_VERTICES))
		return false;
	show_vertex(drawing, edge->from);
	show_vertex(drawing, edge->to);
	drawing->edge_marks[index] |= MARK_SHOWN;
	VECTOR_PUSH(&drawing->edges, index);
	drawing->heaviest_ns = GREATER(drawing->heaviest_ns, edge->weight_ns);
	return true;
}

static void choose_finding(struct drawing *drawing, const struct finding *finding)
{
	const struct graph *graph = drawing->result->graph;
	VECTOR_EACH(vertex, &finding->members)
		drawing->vertex_marks[*vertex] |= MARK_FLOW;
	uint8_t emphasis = finding == drawing->result->findings.items ? MARK_KNOT : 0;
	VECTOR_EACH(vertex, &finding->knot)
		drawing->vertex_marks[*vertex] |= emphasis | MARK_FLOW;
	VECTOR_EACH(edge, &finding->edges)
		drawing->edge_marks[*edge] |= emphasis;
	if (finding->limits.count && drawing->vertices.count < MOST_VERTICES) {
		const struct limit *top = &finding->limits.items[0];
		show_vertex(drawing, top->item.vertex);
		/* The edge behind the answer may be one that the knot search leaves out. */
		uint32_t on = top->item.resource == RESOURCE_TIMER
				      ? graph_vertex_of(graph, ACTOR_TIMER)
				      : top->item.on;
		const struct edge *edge = graph_find_edge(graph, top->item.vertex, on);
		if (edge)
			show_edge(drawing, edge - graph->edges.items);
	}
	for (size_t i = 0; i < LESSER(finding->edges.count, MOST_VERTICES / 2); i++)
		show_edge(drawing, finding->edges.items[i]);
}

static void choose(struct drawing *drawing)
{
	const struct result *result = drawing->result;
	const struct graph *graph = result->graph;
	VECTOR_EACH(finding, &result->findings)
		choose_finding(drawing, finding);
	bool has_flows = result->findings.items[0].members.count > 0;
	VECTOR_EACH(edge, &graph->edges) {
		const struct vertex *from = graph_vertex(graph, edge->from);
		bool is_service = from->source || from->in_kernel;
		bool takes_part = has_flows && !is_service
					  ? drawing->vertex_marks[edge->from] & MARK_FLOW
					  : result->in_scope[edge->from];
		if (is_service && has_flows)
			takes_part &= (drawing->vertex_marks[edge->from] & MARK_SHOWN) != 0;
		if (takes_part && graph_vertex(graph, edge->to)->kind != KIND_UNKNOWN &&
		    RATIO(edge->weight_ns, graph->timeline->observed_ns) >=
			    LEAST_EDGE_SHARE * from->size)
			drawing->edges_left_out += !show_edge(drawing, edge - graph->edges.items);
	}
}

struct drawing drawing_choose(const struct result *result)
{
	struct drawing drawing = { .result = result,
				   .vertex_marks =
					   NEW_ARRAY(uint8_t, result->graph->vertices.count),
				   .edge_marks = NEW_ARRAY(uint8_t, result->graph->edges.count) };
	choose(&drawing);
	return drawing;
}

void drawing_release(struct drawing *drawing)
{
	free(drawing->vertex_marks);
	free(drawing->edge_marks);
	free(drawing->vertices.items);
	free(drawing->edges.items);
}
