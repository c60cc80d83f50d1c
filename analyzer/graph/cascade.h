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
	int64_t retry_ns; /* Timed-out waits just before it that were really the same wait. */
};

/* Reports every wait once. */
void cascade_run(const struct timeline *timeline,
		 void (*report)(const struct weighed_wait *wait, void *context), void *context);
