/*
 * Weighs each wait: the integral, while it lasts, of 1 + the number of threads
 * blocked behind the waiter, directly or not.
 */
#pragma once

#include "analyzer/timeline/timeline.h"

struct weighed_wait {
	uint32_t thread;
	const struct segment *segment;
	int64_t weight_ns;
};

/* Reports every wait once, and each thread's in order. */
void cascade_run(const struct timeline *timeline,
		 void (*report)(const struct weighed_wait *wait, void *context), void *context);
