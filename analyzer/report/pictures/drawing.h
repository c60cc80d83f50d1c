/* Chooses the part of the wait-for graph that is worth drawing, and that can be read. */
#pragma once

#include "analyzer/findings/result.h"

enum mark {
	MARK_SHOWN = 1,
	MARK_KNOT = 2,
	MARK_FLOW = 4
};

struct drawing {
	const struct result *result;
	uint8_t *vertex_marks, *edge_marks;
	index_vector vertices, edges; /* Those that are shown, the most telling first. */
	size_t edges_left_out;
	int64_t heaviest_ns;
};

struct drawing drawing_choose(const struct result *result);
void drawing_release(struct drawing *drawing);
