#include "analyzer/report/pictures/chart.h"

#include "analyzer/report/pictures/profile.h"
#include "common/units.h"

enum {
	MOST_ROWS = 24
};
/* A group outside the scope gets a row if it has this much of the path. */
#define LEAST_PATH_SHARE 0.01

struct claim {
	uint32_t vertex;
	int64_t path_ns, work_ns;
	bool is_drawn;
};

struct plotter {
	const struct graph *graph;
	struct chart chart;
	struct tally path; /* By vertex and column. */
};

static int strongest_first(const void *left, const void *right)
{
	const struct claim *a = left, *b = right;
	return COMPARE(b->is_drawn, a->is_drawn)
		       ?: COMPARE(b->path_ns, a->path_ns)
		       ?: COMPARE(b->work_ns, a->work_ns) ?: COMPARE(a->vertex, b->vertex);
}

static void give_rows(struct plotter *plotter, const struct result *result,
		      const struct drawing *drawing)
{
	const struct graph *graph = plotter->graph;
	SCOPED(tally_release) struct tally path = { 0 };
	VECTOR_EACH(entry, &plotter->path.entries)
		tally_add(&path, entry->key >> 32, entry->sum);
	SCOPED(vector_release) VECTOR(struct claim) claims = { 0 };
	for (uint32_t i = 0; i < graph->vertices.count; i++) {
		const struct vertex *vertex = graph_vertex(graph, i);
		struct claim claim = { i, tally_sum(&path, i), vertex->running_ns,
				       drawing->vertex_marks[i] & MARK_SHOWN };
		plotter->chart.row_of[i] = NO_INDEX;
		if (vertex->kind <= KIND_NETWORK &&
		    (result->in_scope[i] || claim.is_drawn ||
		     RATIO(claim.path_ns, path.total) >= LEAST_PATH_SHARE))
			VECTOR_PUSH(&claims, claim);
	}
	VECTOR_SORT(&claims, strongest_first);
	VECTOR_EACH(claim, &claims) {
		size_t rows = plotter->chart.rows.count;
		if (rows >= MOST_ROWS && graph_vertex(graph, claim->vertex)->source)
			continue;
		if (rows <= MOST_ROWS)
			VECTOR_PUSH(&plotter->chart.rows,
				    (struct chart_row){ .vertex = rows < MOST_ROWS ? claim->vertex
										   : NO_INDEX });
		plotter->chart.row_of[claim->vertex] = plotter->chart.rows.count - 1;
		VECTOR_LAST(&plotter->chart.rows)->groups++;
	}
}

static void plot(const struct plotter *plotter, uint32_t vertex, enum state state,
		 struct interval interval)
{
	const struct timeline *timeline = plotter->graph->timeline;
	if (vertex == NO_INDEX || plotter->chart.row_of[vertex] == NO_INDEX)
		return;
	struct chart_row *row = &plotter->chart.rows.items[plotter->chart.row_of[vertex]];
	int64_t width_ns = plotter->chart.column_ns;
	int64_t end_ns = LESSER(interval.end_ns, timeline->to_ns) - timeline->from_ns;
	for (int64_t at_ns = GREATER(interval.start_ns - timeline->from_ns, 0); at_ns < end_ns;) {
		int64_t column = at_ns / width_ns,
			reach_ns = LESSER((column + 1) * width_ns, end_ns);
		row->columns[column].state_ns[state] += reach_ns - at_ns;
		at_ns = reach_ns;
	}
}

static void plot_flight(const struct plotter *plotter, uint32_t thread, const struct cursor *cursor)
{
	const struct timeline *timeline = plotter->graph->timeline;
	const struct flight *flight = thread_flight(&timeline->threads.items[thread], cursor);
	if (flight)
		plot(plotter,
		     plotter->graph->vertex_of_source[timeline->wires.items[flight->wire].source],
		     STATE_RUNNING,
		     (struct interval){ GREATER(flight->sent_ns, cursor->segment.start_ns),
					flight->arrived_ns });
}

static void plot_thread(const struct plotter *plotter, uint32_t thread)
{
	const struct graph *graph = plotter->graph;
	uint32_t vertex = graph->vertex_of_thread[thread];
	if (vertex == NO_INDEX || plotter->chart.row_of[vertex] == NO_INDEX)
		return;
	const struct track *track = &graph->timeline->threads.items[thread].track;
	for (struct cursor cursor = { 0 }; track_next(track, &cursor);) {
		const struct segment *segment = &cursor.segment;
		struct interval interval = { segment->start_ns, segment->end_ns };
		plot(plotter, vertex, segment->state, interval);
		if (segment->state == STATE_BLOCKED &&
		    timeline_kind_of(graph->timeline, segment->other) == KIND_NETWORK)
			plot(plotter, graph_vertex_of(graph, segment->other), STATE_RUNNING,
			     interval);
		if (segment->state == STATE_BLOCKED)
			plot_flight(plotter, thread, &cursor);
	}
}

/* Whatever of the observed time it was not busy for, it was idle. */
static void plot_device(const struct plotter *plotter, struct chart_row *row)
{
	const struct timeline *timeline = plotter->graph->timeline;
	VECTOR_EACH(interval, &graph_vertex(plotter->graph, row->vertex)->source->busy)
		plot(plotter, row->vertex, STATE_RUNNING, *interval);
	int64_t width_ns = plotter->chart.column_ns, start_ns = timeline->from_ns;
	ARRAY_EACH(column, row->columns) {
		int64_t end_ns = LESSER(start_ns + width_ns, timeline->to_ns);
		int64_t seen_ns = timeline_observed_within(timeline, start_ns, end_ns);
		int64_t *state_ns = column->state_ns;
		state_ns[STATE_RUNNING] = LESSER(state_ns[STATE_RUNNING], seen_ns);
		state_ns[STATE_BLOCKED] = seen_ns - state_ns[STATE_RUNNING];
		state_ns[STATE_UNKNOWN] = end_ns - start_ns - seen_ns;
		start_ns = end_ns;
	}
}

struct chart chart_make(const struct result *result, const struct drawing *drawing)
{
	const struct graph *graph = result->graph;
	uint32_t *row_of = NEW_ARRAY(uint32_t, graph->vertices.count);
	struct plotter plotter = { .graph = graph,
				   .chart.column_ns = chart_column_ns(graph->timeline),
				   .chart.row_of = row_of };
	size_t count;
	const struct finding *findings = profile_path_findings(result, &count);
	for (size_t i = 0; i < count; i++)
		VECTOR_EACH(entry, &findings[i].route.columns.entries)
			tally_add(&plotter.path, entry->key, entry->sum);
	give_rows(&plotter, result, drawing);

	for (uint32_t i = 0; i < graph->timeline->threads.count; i++)
		plot_thread(&plotter, i);
	VECTOR_EACH(row, &plotter.chart.rows)
		if (row->vertex != NO_INDEX && graph_vertex(graph, row->vertex)->source)
			plot_device(&plotter, row);
	VECTOR_EACH(entry, &plotter.path.entries) {
		uint32_t row = row_of[entry->key >> 32], column = (uint32_t)entry->key;
		if (row != NO_INDEX && column < CHART_COLUMNS)
			plotter.chart.rows.items[row].columns[column].path_ns += entry->sum;
	}
	tally_release(&plotter.path);
	return plotter.chart;
}

void chart_release(struct chart *chart)
{
	free(chart->rows.items);
	free(chart->row_of);
}
