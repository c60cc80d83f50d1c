/*
 * Weighs each wait: the integral, while it lasts, of 1 + the number of threads
 * blocked behind the waiter, directly or not.
 */
#pragma once

#include "analyzer/graph/graph.h"

/* The sum for each activity. The caller frees them. */
int64_t *cascade_weigh(const struct waits *waits);
