/*
 * Finds the knots of a weighted graph: strongly connected components with no
 * edge out, refined until only heavy edges hold them together.
 */
#pragma once

#include "common/error.h"

struct arc {
	uint32_t from, to;
	double weight;
};

struct knot_search {
	size_t vertex_count;
	const struct arc *arcs;
	size_t arc_count;
	double drop_below;         /* Lighter arcs take no part. */
	double refine_up_to;       /* Refinement leaves heavier arcs alone. */
	const bool *is_background; /* For each vertex: as a sink it is set aside. May be NULL. */
};

/* A lone vertex without a self-loop is a sink. */
struct knot {
	index_vector vertices;
	index_vector arcs; /* Those within a knot, or into a sink; heaviest first. */
	double weight;     /* Their sum. */
	bool is_sink;
};

typedef VECTOR(struct knot) knot_vector;

/* Fills knots, heaviest first. Release them even on failure. */
struct error *knots_find(const struct knot_search *search, knot_vector *knots) MUST_CHECK;
void knots_release(knot_vector *knots);
