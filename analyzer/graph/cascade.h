/*
 * Weighs each wait: the integral, while it lasts, of 1 + the number of threads
 * blocked behind the waiter, directly or not.
 */
#pragma once

#include "analyzer/graph/graph.h"

/* Adds each wait's weight to its activity. */
void cascade_run(struct graph *graph);
