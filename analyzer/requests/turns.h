/*
 * Stalls without sockets. A turn is what a thread does between two waits for work, and stands for
 * a request. A group stalls when a turn is far longer than is usual, and no other ends meanwhile.
 */
#pragma once

#include "analyzer/graph/graph.h"

typedef VECTOR(struct request) turn_vector;

/* Appends the turns that the group's stalls held up. */
void turns_find_stalled(const struct graph *graph, uint32_t group, turn_vector *turns);
