/* The table of causes, as text and as JSON. */
#pragma once

#include "analyzer/findings/latency.h"
#include "analyzer/findings/result.h"
#include "analyzer/report/words/words.h"

void write_latency_text(const struct latency *latency, const struct result *result, FILE *out);
void write_latency_json(const struct latency *latency, const struct result *result, FILE *out);

/*
 * A line of column titles, then a line for each row, with the idling under a title of its own.
 * Lines are printable and fit width; a narrow table has fewer columns.
 */
void write_latency_rows(const latency_row_vector *rows, size_t width, FILE *out);
/* "total", "max", "avg" or "count". */
const char *latency_order_name(enum latency_order order);
