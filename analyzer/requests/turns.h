/*
 * Stalls without sockets. A turn is what a thread does between two waits for work, and stands for
 * a request. A group stalls when a turn is far longer than is usual, and no other ends meanwhile.
 */
#pragma once

#include "analyzer/graph/graph.h"

typedef VECTOR(struct request) turn_vector;

/* The turns that the groups' stalls held up. */
turn_vector turns_find_stalled(const struct graph *graph, const index_vector *groups);
