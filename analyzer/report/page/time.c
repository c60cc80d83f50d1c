#include <math.h>

#include "analyzer/report/page/data.h"
#include "analyzer/report/pictures/chart.h"
#include "analyzer/report/pictures/flame.h"
#include "common/units.h"

enum {
	MOST_FLAME_NODES = 4000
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

json_t *page_chart(const struct drawing *drawing)
{
	const struct result *result = drawing->result;
	SCOPED(chart_release) struct chart chart = chart_make(result, drawing);
	json_t *rows = json_array(), *phases = json_array();
	VECTOR_EACH(row, &chart.rows)
		json_array_append_new(rows, row_of(result->graph, &chart, row));
	size_t count;
	const struct finding *findings = profile_path_findings(result, &count);
	for (size_t i = 0; count > 1 && i < count; i++)
		json_array_append_new(phases,
				      json_pack("{si sI sI so}", "number", findings[i].phase,
						"from", (json_int_t)findings[i].span.start_ns, "to",
						(json_int_t)findings[i].span.end_ns, "summary",
						page_words(words_summary(result, &findings[i]))));
	return json_pack("{sI sI so so}", "from", (json_int_t)result->graph->timeline->from_ns,
			 "column", (json_int_t)chart.column_ns, "rows", rows, "phases", phases);
}

json_t *page_flame(const struct result *result, enum profile_kind kind)
{
	SCOPED(flame_release) struct flame flame = flame_make(result, kind);
	int64_t cutoff_ns = flame_cutoff_ns(&flame, MOST_FLAME_NODES);
	AUTO(free) uint32_t *kept_as = NEW_ARRAY(uint32_t, flame.nodes.count);
	json_t *nodes = json_array();
	VECTOR_EACH(node, &flame.nodes) {
		if (node->total_ns <= cutoff_ns)
			continue;
		kept_as[node - flame.nodes.items] = json_array_size(nodes);
		json_array_append_new(
			nodes, json_pack("[ioiI]",
					 node->parent == NO_INDEX ? -1 : (int)kept_as[node->parent],
					 page_name(flame.names.texts.items[node->name]), node->kind,
					 (json_int_t)node->total_ns));
	}
	return json_pack("{so sI}", "nodes", nodes, "cutoff", (json_int_t)cutoff_ns);
}
