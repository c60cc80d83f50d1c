#include "analyzer/report/pictures/latencies.h"

#include <math.h>

enum {
	LEAST_RANGE = 4, /* So that even latencies are not spread over the whole width. */
	LEAST_COLUMNS = 12,
	REQUESTS_A_COLUMN = 10,
};

static void fill_bars(struct latency_plot *plot, const struct tail *tail)
{
	const struct request *end = tail->requests + tail->count;
	plot->most_ns = GREATER(tail->max_ns, LEAST_RANGE);
	plot->least_ns = plot->most_ns / LEAST_RANGE;
	for (const struct request *request = tail->requests; request < end; request++)
		plot->least_ns = LESSER(plot->least_ns, GREATER(request_ns(request), 1));
	double bars_a_log = LATENCY_BARS / log(RATIO(plot->most_ns, plot->least_ns));
	for (const struct request *request = tail->requests; request < end; request++) {
		double ratio = RATIO(GREATER(request_ns(request), 1), plot->least_ns);
		plot->bars[LESSER((size_t)(bars_a_log * log(ratio)), LATENCY_BARS - 1)]++;
	}
}

static void fill_columns(struct latency_plot *plot, const struct tail *tail)
{
	const struct timeline *timeline = tail->graph->timeline;
	plot->column_count = (int64_t)LESSER(
		GREATER(tail->count / REQUESTS_A_COLUMN, LEAST_COLUMNS), MOST_LATENCY_COLUMNS);
	plot->column_ns = (timeline->to_ns - timeline->from_ns) / plot->column_count + 1;
	AUTO(free) struct percentiles *times = NEW_ARRAY(struct percentiles, plot->column_count);
	for (size_t i = 0; i < tail->count; i++) {
		const struct request *request = &tail->requests[i];
		int64_t at = GREATER(request->arrived_ns - timeline->from_ns, 0) / plot->column_ns;
		percentiles_add(&times[LESSER(at, plot->column_count - 1)], request_ns(request));
	}
	for (int64_t i = 0; i < plot->column_count; i++)
		if (times[i].count)
			plot->columns[i] = (struct latency_column){ times[i].count,
								    percentiles_at(&times[i], 0.5),
								    percentiles_at(&times[i], 0.99),
								    percentiles_at(&times[i], 1) };
}

void latency_plot_fill(struct latency_plot *plot, const struct tail *tail)
{
	*plot = (struct latency_plot){ 0 };
	fill_bars(plot, tail);
	fill_columns(plot, tail);
}
