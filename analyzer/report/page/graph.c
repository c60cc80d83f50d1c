#include "analyzer/report/page/data.h"
#include "analyzer/report/pictures/histogram.h"
#include "analyzer/report/svg.h"
#include "common/units.h"

enum {
	MOST_THREADS = 100,
	MOST_SITES = 3,
};

static json_t *thread_of(const struct timeline *timeline, const struct thread *thread)
{
	const int64_t *ns = thread->state_ns;
	return json_pack("{so si si s[IIII]}", "name", page_name(thread->name), "tid", thread->tid,
			 "pid", timeline_pid_of(timeline, thread), "states",
			 WIDE(ns[STATE_RUNNING]), WIDE(ns[STATE_RUNNABLE]), WIDE(ns[STATE_BLOCKED]),
			 WIDE(ns[STATE_UNKNOWN]));
}

static json_t *busiest_threads_of(const struct timeline *timeline, const struct vertex *vertex)
{
	SCOPED(tally_release) struct tally running = { 0 };
	VECTOR_EACH(thread, &vertex->threads)
		tally_add(&running, *thread,
			  timeline->threads.items[*thread].state_ns[STATE_RUNNING]);
	tally_sort(&running);
	json_t *threads = json_array();
	for (size_t i = 0; i < LESSER(running.entries.count, MOST_THREADS); i++)
		json_array_append_new(
			threads, thread_of(timeline,
					   &timeline->threads.items[running.entries.items[i].key]));
	return threads;
}

static json_t *vertex_of(const struct drawing *drawing, uint32_t index)
{
	const struct graph *graph = drawing->result->graph;
	const struct vertex *vertex = graph_vertex(graph, index);
	const struct source *source = vertex->source ?: &(struct source){ 0 };
	return json_pack("{si so ss sb so sI so sI sI sI}", "id", index + 1, "name",
			 page_name(vertex->label), "kind", kind_name(vertex->kind), "knot",
			 drawing->vertex_marks[index] & MARK_KNOT, "command",
			 page_sentence(vertex->command), "size", WIDE(vertex->threads.count),
			 "threads", busiest_threads_of(graph->timeline, vertex), "busy",
			 WIDE(source->busy_ns), "operations", WIDE(source->operations), "bytes",
			 WIDE(source->bytes));
}

static json_t *site_of(struct tables *tables, const struct graph *graph,
		       const struct edge_part *part)
{
	const struct tally_entry *waker_stack = tally_heaviest(&part->waker_stacks);
	struct location waiter = location_of(graph, &graph->waits->index->sites.items[part->site],
					     tally_heaviest(&part->stacks)->key);
	struct location waker = location_of(graph, NULL, waker_stack ? waker_stack->key : NO_INDEX);
	AUTO(free) char *call = words_call(&waiter);
	return json_pack(
		"{so so sI sI sf si si}", "call", page_name(call), "trail",
		page_words(words_trail(&waiter, TRAIL_FRAMES)), "count", WIDE(part->count), "wait",
		WIDE(part->wait_ns), "sampled", RATIO(part->sampled_ns, part->wait_ns), "waiter",
		tables_stack(tables, waiter.frames), "waker", tables_stack(tables, waker.frames));
}

static json_t *sites_of(struct tables *tables, const struct graph *graph, const struct edge *edge)
{
	SCOPED(tally_release) struct tally parts = { 0 };
	VECTOR_EACH(part, &edge->parts)
		tally_add(&parts, *part, graph->parts.items[*part].wait_ns);
	tally_sort(&parts);
	json_t *sites = json_array();
	for (size_t i = 0; i < LESSER(parts.entries.count, MOST_SITES); i++)
		json_array_append_new(
			sites,
			site_of(tables, graph, &graph->parts.items[parts.entries.items[i].key]));
	return sites;
}

static json_t *edge_of(struct tables *tables, const struct drawing *drawing, uint32_t index,
		       const struct histogram *histogram)
{
	const struct graph *graph = drawing->result->graph;
	const struct edge *edge = &graph->edges.items[index];
	json_t *counts = json_array();
	ARRAY_EACH(count, histogram->counts)
		json_array_append_new(counts, json_integer(WIDE(*count)));
	return json_pack("{si si si sb sb sI sI sI sI sI so so}", "id", index, "from",
			 edge->from + 1, "to", edge->to + 1, "knot",
			 drawing->edge_marks[index] & MARK_KNOT, "idle",
			 edge->idle_ns == edge->wait_ns, "count", WIDE(edge->count), "open",
			 WIDE(edge->open_count), "wait", WIDE(edge->wait_ns), "weight",
			 WIDE(edge->weight_ns), "longest", WIDE(histogram->longest_ns), "histogram",
			 counts, "sites", sites_of(tables, graph, edge));
}

json_t *page_graph(struct tables *tables, const struct drawing *drawing)
{
	json_t *vertices = json_array(), *edges = json_array();
	VECTOR_EACH(vertex, &drawing->vertices)
		json_array_append_new(vertices, vertex_of(drawing, *vertex));
	AUTO(free) struct histogram *histograms = histograms_make(drawing->result->graph, drawing);
	for (size_t i = 0; i < drawing->edges.count; i++)
		json_array_append_new(
			edges, edge_of(tables, drawing, drawing->edges.items[i], &histograms[i]));

	AUTO(free) char *svg = NULL;
	AUTO(error_free) struct error *err = svg_lay_out(drawing, false, &svg);
	if (err)
		say("warning: the page lists the graph but does not draw it: %s%s%s", err->message,
		    err->hint ? "; " : "", err->hint ?: "");
	return json_pack("{so so so sI}", "svg", json_of_text(svg), "vertices", vertices, "edges",
			 edges, "left_out", WIDE(drawing->edges_left_out));
}
