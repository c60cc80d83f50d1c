#include "analyzer/report/dot.h"

#include <math.h>

#include "analyzer/report/formats.h"
#include "common/units.h"

enum {
	CAPTION_WIDTH = 90
};
#define KNOT_COLOUR "\"#c0392b\""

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

static void write_vertex(const struct drawing *drawing, uint32_t index, FILE *out)
{
	static const char *const shapes[KIND_COUNT] = {
		[KIND_THREADS] = "box",       [KIND_DISK] = "cylinder",
		[KIND_NETWORK] = "hexagon",   [KIND_TIMER] = "ellipse",
		[KIND_INTERRUPT] = "diamond", [KIND_UNKNOWN] = "plaintext",
	};
	const struct graph *graph = drawing->result->graph;
	const struct vertex *vertex = graph_vertex(graph, index);
	fprintf(out, "  v%u [id=v%u, shape=%s, label=\"", index + 1, index + 1,
		shapes[vertex->kind]);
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

/* A label ends with an empty line, which lifts it off a thick arrow. */
static void write_edge(const struct drawing *drawing, uint32_t index, FILE *out)
{
	const struct edge *edge = &drawing->result->graph->edges.items[index];
	bool is_idling = edge->idle_ns == edge->wait_ns;
	fprintf(out, "  v%u -> v%u [id=e%u, label=\" %s\\n ", edge->from + 1, edge->to + 1, index,
		show_duration(edge->weight_ns).text);
	if (is_idling)
		fputs("idle \\n \", style=dashed", out);
	else
		fprintf(out, "%s wait%s \\n \"", show_count(edge->count).text, plural(edge->count));
	fprintf(out, ", penwidth=%.1f%s];\n",
		0.6 + 3.4 * sqrt(RATIO(edge->weight_ns, drawing->heaviest_ns)),
		drawing->edge_marks[index] & MARK_KNOT ? ", color=" KNOT_COLOUR
							 ", fontcolor=" KNOT_COLOUR
						       : "");
}

static void write_caption(const struct drawing *drawing, FILE *out)
{
	const struct result *result = drawing->result;
	fputs("  label=\"", out);
	AUTO(free) char *summary = words_summary(result, result->findings.items);
	put_escaped(summary, CAPTION_WIDTH, out);
	fputs("\\lAn arrow points at what is waited for, with its cascaded weight. "
	      "A thick border marks the knot.\\l",
	      out);
	if (drawing->edges_left_out)
		fprintf(out, "Not drawn: %s lighter edge%s.\\l",
			show_count(drawing->edges_left_out).text, plural(drawing->edges_left_out));
	if (result->idle_threads)
		fprintf(out, "Set aside: %s idle thread%s.\\l",
			show_count(result->idle_threads).text, plural(result->idle_threads));
	SCOPED(warnings_release) warning_vector all = words_warnings(result, NULL);
	VECTOR_EACH(warning, &all) {
		fputs("Warning: ", out);
		put_escaped(warning->message, CAPTION_WIDTH, out);
		fputs("\\l", out);
	}
	fputs("\\l\";\n", out);
}

void dot_write(const struct drawing *drawing, bool with_caption, FILE *out)
{
	fputs("digraph whywait {\n"
	      "  graph [rankdir=LR, labelloc=t, labeljust=l, fontname=Helvetica, fontsize=13, "
	      "pad=0.2, nodesep=0.4, ranksep=0.8];\n"
	      "  node [fontname=Helvetica, fontsize=11, style=filled, fillcolor=\"#f4f4f4\"];\n"
	      "  edge [fontname=Helvetica, fontsize=10, color=\"#666666\"];\n",
	      out);
	if (with_caption)
		write_caption(drawing, out);
	VECTOR_EACH(vertex, &drawing->vertices)
		write_vertex(drawing, *vertex, out);
	VECTOR_EACH(edge, &drawing->edges)
		write_edge(drawing, *edge, out);
	fputs("}\n", out);
}

struct error *write_dot(const struct report *report, FILE *out)
{
	SCOPED(drawing_release) struct drawing drawing = drawing_choose(report->result);
	dot_write(&drawing, true, out);
	return NULL;
}
