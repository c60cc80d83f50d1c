/*
 * The waits of pseudo threads. An idle device waits for the threads that give
 * it work, and a group of short-lived threads waits for its creator while none
 * of them is alive. These stay out of the cascade: their weight is their time.
 */
#pragma once

#include "analyzer/graph/graph.h"

/* Fewer short-lived threads than this are single events rather than a way of working. */
enum {
	IDLE_LEAST_SHORT_LIVES = 3
};

void idle_add_edges(struct graph *graph);
