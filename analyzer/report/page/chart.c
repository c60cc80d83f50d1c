/* The timeline in summary, with its phases, stalls and landmarks. */
#include <math.h>

#include "analyzer/report/page/data.h"
#include "analyzer/report/words/tails.h"

enum {
	MOST_STALLS = 500
};

static json_int_t thousandths(int64_t part, int64_t whole)
{
	return llround(1000 * RATIO(part, whole));
}

static int64_t sum_of_states(const struct chart_column *column)
{
	int64_t sum_ns = 0;
	ARRAY_EACH(state_ns, column->state_ns)
		sum_ns += *state_ns;
	return sum_ns;
}

/* A column is full where the group had its most threads. */
static json_t *row_of(const struct graph *graph, const struct chart *chart,
		      const struct chart_row *row)
{
	int64_t full_ns = chart->column_ns;
	ARRAY_EACH(column, row->columns)
		full_ns = GREATER(full_ns, sum_of_states(column));
	json_t *columns = json_array();
	ARRAY_EACH(column, row->columns) {
		json_t *shares = json_array();
		ARRAY_EACH(state_ns, column->state_ns)
			json_array_append_new(shares,
					      json_integer(thousandths(*state_ns, full_ns)));
		json_array_append_new(shares,
				      json_integer(thousandths(column->path_ns, chart->column_ns)));
		json_array_append_new(columns, shares);
	}
	AUTO(free) char *rest = text_format("%s more groups", show_count(row->groups).text);
	const struct vertex *vertex = row->vertex == NO_INDEX ? &(struct vertex){ .label = rest }
							      : graph_vertex(graph, row->vertex);
	return json_pack("{so ss sf so}", "name", page_name(vertex->label), "kind",
			 kind_name(vertex->kind), "size", RATIO(full_ns, chart->column_ns),
			 "columns", columns);
}

static json_t *period_of(struct interval time, const char *key, json_t *value)
{
	return json_pack("{sI sI so}", "from", WIDE(time.start_ns), "to", WIDE(time.end_ns), key,
			 value);
}

static json_t *phases_of(const struct result *result)
{
	json_t *phases = json_array();
	size_t count;
	const struct finding *findings = profile_path_findings(result, &count);
	for (size_t i = 0; count > 1 && i < count; i++) {
		json_t *phase = period_of(findings[i].span, "summary",
					  page_words(words_summary(result, &findings[i])));
		json_object_set_new(phase, "number", json_integer(findings[i].phase));
		json_array_append_new(phases, phase);
	}
	return phases;
}

static json_t *stalls_of(struct tables *tables, const struct result *result)
{
	SCOPED(vector_release)
	index_vector longest = landmarks_longest_stalls(result->services, MOST_STALLS);
	json_t *stalls = json_array();
	VECTOR_EACH(index, &longest) {
		const struct listed_stall *listed = &result->services->stalls.items[*index];
		int words = tables_words(tables, words_stall(result->graph, listed));
		json_array_append_new(stalls,
				      period_of(listed->stall->time, "words", json_integer(words)));
	}
	return stalls;
}

static char *name_landmark(const struct graph *graph, const struct landmark *landmark)
{
	const struct finding *finding = landmark->finding;
	if (landmark->kind == LANDMARK_STOP)
		return text_copy("The moment when they stopped");
	if (landmark->kind == LANDMARK_PHASE_CHANGE)
		return text_format("The start of phase %u", finding->phase);
	if (landmark->kind == LANDMARK_MIDDLE)
		return finding && finding->phases > 1
			       ? text_format("The middle of phase %u", finding->phase)
			       : text_copy("The middle");
	AUTO(free)
	char *words = landmark->stall ? words_stall(graph, landmark->stall)
				      : words_service(landmark->example->service);
	return text_format("A %s of %s: %s", landmark->stall ? "stall" : "request",
			   show_duration(interval_ns(landmark->time)).text, words);
}

static json_t *landmarks_of(const struct graph *graph, const landmark_vector *landmarks)
{
	json_t *list = json_array();
	VECTOR_EACH(landmark, landmarks)
		json_array_append_new(list, period_of(landmark->time, "name",
						      page_words(name_landmark(graph, landmark))));
	return list;
}

json_t *page_chart(struct tables *tables, const struct drawing *drawing,
		   const struct slowest *slowest)
{
	const struct result *result = drawing->result;
	const struct timeline *timeline = result->graph->timeline;
	SCOPED(chart_release) struct chart chart = chart_make(result, drawing);
	SCOPED(vector_release) landmark_vector landmarks = landmarks_find(slowest);
	json_t *rows = json_array(), *stalls = stalls_of(tables, result);
	VECTOR_EACH(row, &chart.rows)
		json_array_append_new(rows, row_of(result->graph, &chart, row));
	return json_pack("{sI sI sI so so so so so}", "from", WIDE(timeline->from_ns), "to",
			 WIDE(timeline->to_ns), "column", WIDE(chart.column_ns), "rows", rows,
			 "phases", phases_of(result), "stalls", stalls, "landmarks",
			 landmarks_of(result->graph, &landmarks), "detail",
			 page_detail(tables, result, &chart, &landmarks));
}
