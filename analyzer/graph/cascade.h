/*
 * Weighs each wait: the integral, while it lasts, of 1 + the number of threads
 * blocked behind the waiter, directly or not.
 */
#pragma once

#include "analyzer/graph/graph.h"

struct weights {
	int64_t waker_ns;
	int64_t wire_ns; /* Once a message from another host is on its way. */
};

/* The sums for each activity. The caller frees them. */
struct weights *cascade_weigh(const struct waits *waits);
