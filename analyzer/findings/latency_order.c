/* The orders that a table of causes can be put in. */
#include "analyzer/findings/latency.h"

static int compare_figures(const struct latency_row *a, const struct latency_row *b,
			   enum latency_order order)
{
	const int by[LATENCY_ORDER_COUNT] = {
		[LATENCY_BY_TOTAL] = COMPARE(b->total_ns, a->total_ns),
		[LATENCY_BY_MAX] = COMPARE(b->max_ns, a->max_ns),
		[LATENCY_BY_AVG] = COMPARE(b->avg_ns, a->avg_ns),
		[LATENCY_BY_COUNT] = COMPARE(b->count, a->count),
	};
	return by[order] ?: by[LATENCY_BY_TOTAL];
}

static int compare_rows(const void *left, const void *right, void *order)
{
	const struct latency_row *a = left, *b = right;
	return COMPARE(a->is_idle, b->is_idle) ?: compare_figures(a, b, *(enum latency_order *)order) ?: strcmp(a->cause, b->cause);
}

static int compare_processes(const void *left, const void *right, void *order)
{
	const struct latency_process *a = left, *b = right;
	return compare_figures(&a->overall, &b->overall, *(enum latency_order *)order)
		       ?: COMPARE(a->pid, b->pid);
}

static void sort_rows(latency_row_vector *rows, enum latency_order order)
{
	if (rows->count)
		qsort_r(rows->items, rows->count, sizeof(*rows->items), compare_rows, &order);
}

void latency_sort(struct latency *latency, enum latency_order order)
{
	sort_rows(&latency->rows, order);
	VECTOR_EACH(process, &latency->processes)
		sort_rows(&process->rows, order);
	if (latency->processes.count)
		qsort_r(latency->processes.items, latency->processes.count,
			sizeof(*latency->processes.items), compare_processes, &order);
}
