/* The window in equal columns: what each group and device did in each, and where the path was. */
#pragma once

#include "analyzer/report/pictures/drawing.h"

/* Nanoseconds, summed over threads. A device runs while busy, or, if a link, while waited for. */
struct chart_column {
	int64_t state_ns[STATE_COUNT];
	int64_t path_ns;
};

struct chart_row {
	uint32_t vertex; /* NO_INDEX for the row that takes all the groups that have none. */
	uint32_t groups;
	struct chart_column columns[CHART_COLUMNS];
};

struct chart {
	VECTOR(struct chart_row) rows; /* Those with most of the path first. */
	uint32_t *row_of;              /* For each vertex; or NO_INDEX. */
	int64_t column_ns;
};

/* The result must have routes. */
struct chart chart_make(const struct result *result, const struct drawing *drawing);
void chart_release(struct chart *chart);
