#include <math.h>

#include "analyzer/output/formats.h"
#include "common/units.h"

/* More than this cannot be read, however many threads there are. */
enum {
	MOST_VERTICES = 16,
	MOST_EDGES = 30,
	CAPTION_WIDTH = 90
};
#define LEAST_EDGE_SHARE 0.01
#define KNOT_COLOUR "\"#c0392b\""

enum mark {
	MARK_SHOWN = 1,
	MARK_KNOT = 2,
	MARK_FLOW = 4
};

struct drawing {
	const struct result *result;
	uint8_t *vertex_marks, *edge_marks;
	size_t vertices, edges, edges_left_out;
	int64_t heaviest_ns;
	FILE *out;
};

static void put_escaped(const char *text, size_t wrap_at, FILE *out)
{
	AUTO(free) char *printable = text_printable(text);
	size_t column = 0;
	for (const char *at = printable; *at; at++, column++) {
		if (*at == ' ' && column >= wrap_at) {
			fputs("\\l", out);
			column = 0;
		} else if (*at == '&') {
			fputs("&amp;", out);
		} else {
			fprintf(out, *at == '"' || *at == '\\' ? "\\%c" : "%c", *at);
		}
	}
}

static void show_vertex(struct drawing *drawing, uint32_t vertex)
{
	drawing->vertices += !(drawing->vertex_marks[vertex] & MARK_SHOWN);
	drawing->vertex_marks[vertex] |= MARK_SHOWN;
}

static bool show_edge(struct drawing *drawing, uint32_t index)
{
	const struct edge *edge = &drawing->result->graph->edges.items[index];
	size_t fresh = !(drawing->vertex_marks[edge->from] & MARK_SHOWN) +
		       !(drawing->vertex_marks[edge->to] & MARK_SHOWN);
	if (drawing->edge_marks[index] & MARK_SHOWN)
		return true;
	if (drawing->edges == MOST_EDGES || (fresh && drawing->vertices + fresh > MOST_VERTICES))
		return false;
	show_vertex(drawing, edge->from);
	show_vertex(drawing, edge->to);
	drawing->edge_marks[index] |= MARK_SHOWN;
	drawing->edges++;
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
	if (finding->limits.count && drawing->vertices < MOST_VERTICES) {
		const struct limit *top = &finding->limits.items[0];
		show_vertex(drawing, top->vertex);
		/* The edge behind the answer may be one that the knot search leaves out. */
		uint32_t on = top->resource == RESOURCE_TIMER ? graph_vertex_of(graph, ACTOR_TIMER)
							      : top->on;
		const struct edge *edge = graph_find_edge(graph, top->vertex, on);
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

static void write_vertex(const struct drawing *drawing, uint32_t index)
{
	static const char *const shapes[KIND_COUNT] = {
		[KIND_THREADS] = "box",       [KIND_DISK] = "cylinder",
		[KIND_NETWORK] = "hexagon",   [KIND_TIMER] = "ellipse",
		[KIND_INTERRUPT] = "diamond", [KIND_UNKNOWN] = "plaintext",
	};
	const struct graph *graph = drawing->result->graph;
	const struct vertex *vertex = graph_vertex(graph, index);
	FILE *out = drawing->out;
	fprintf(out, "  v%u [shape=%s, label=\"", index + 1, shapes[vertex->kind]);
	put_escaped(vertex->label, SIZE_MAX, out);
	if (vertex->threads.count > 1)
		fprintf(out, "\\n%s threads", show_count(vertex->threads.count).text);
	if (vertex->kind == KIND_THREADS)
		fprintf(out, "\\n%.0f%% on CPU", 100 * RATIO(vertex->running_ns, vertex->life_ns));
	if (vertex->kind == KIND_DISK || vertex->kind == KIND_NETWORK)
		fprintf(out, "\\n%.0f%% busy",
			100 * RATIO(vertex->source->busy_ns, graph->timeline->observed_ns));
	fputs(drawing->vertex_marks[index] & MARK_KNOT ? "\", color=" KNOT_COLOUR
							 ", fillcolor=\"#fde3df\", penwidth=3];\n"
						       : "\"];\n",
	      out);
}

static void write_edge(const struct drawing *drawing, uint32_t index)
{
	const struct edge *edge = &drawing->result->graph->edges.items[index];
	bool is_idling = edge->idle_ns == edge->wait_ns;
	fprintf(drawing->out, "  v%u -> v%u [label=\" %s\\n ", edge->from + 1, edge->to + 1,
		show_duration(edge->weight_ns).text);
	if (is_idling)
		fputs("idle\", style=dashed", drawing->out);
	else
		fprintf(drawing->out, "%s wait%s\"", show_count(edge->count).text,
			plural(edge->count));
	fprintf(drawing->out, ", penwidth=%.1f%s];\n",
		0.6 + 4.4 * sqrt(RATIO(edge->weight_ns, drawing->heaviest_ns)),
		drawing->edge_marks[index] & MARK_KNOT ? ", color=" KNOT_COLOUR
							 ", fontcolor=" KNOT_COLOUR
						       : "");
}

static void write_caption(const struct drawing *drawing)
{
	const struct result *result = drawing->result;
	FILE *out = drawing->out;
	fputs("  label=\"", out);
	put_escaped(result->findings.items[0].summary, CAPTION_WIDTH, out);
	fputs("\\lAn arrow points at what is waited for, with its cascaded weight. "
	      "A thick border marks the knot.\\l",
	      out);
	if (drawing->edges_left_out)
		fprintf(out, "Not drawn: %s lighter edge%s.\\l",
			show_count(drawing->edges_left_out).text, plural(drawing->edges_left_out));
	if (result->idle_threads)
		fprintf(out, "Set aside: %s idle thread%s.\\l",
			show_count(result->idle_threads).text, plural(result->idle_threads));
	VECTOR_EACH(warning, &result->warnings) {
		fputs("Warning: ", out);
		put_escaped(warning->message, CAPTION_WIDTH, out);
		fputs("\\l", out);
	}
	fputs("\\l\";\n", out);
}

void write_dot(const struct result *result, FILE *out)
{
	const struct graph *graph = result->graph;
	AUTO(free) uint8_t *vertex_marks = NEW_ARRAY(uint8_t, graph->vertices.count);
	AUTO(free) uint8_t *edge_marks = NEW_ARRAY(uint8_t, graph->edges.count);
	struct drawing drawing = { result, vertex_marks, edge_marks, .out = out };
	choose(&drawing);
	fputs("digraph whywait {\n"
	      "  graph [rankdir=LR, labelloc=t, labeljust=l, fontname=Helvetica, fontsize=13, "
	      "pad=0.2];\n"
	      "  node [fontname=Helvetica, fontsize=11, style=filled, fillcolor=\"#f4f4f4\"];\n"
	      "  edge [fontname=Helvetica, fontsize=10, color=\"#666666\"];\n",
	      out);
	write_caption(&drawing);
	for (uint32_t i = 0; i < graph->vertices.count; i++)
		if (vertex_marks[i] & MARK_SHOWN)
			write_vertex(&drawing, i);
	for (uint32_t i = 0; i < graph->edges.count; i++)
		if (edge_marks[i] & MARK_SHOWN)
			write_edge(&drawing, i);
	fputs("}\n", out);
}
