/* How a group waits within one period. */
#pragma once

#include "analyzer/diagnose/links.h"

struct spread {
	double count, sum, squares;
};

struct habits {
	int64_t life_ns, running_ns;
	int64_t peer_wait_ns;   /* Waiting for its own kind, retries included. */
	uint64_t wakings;       /* Waits that another thread ended. */
	uint64_t false_wakings; /* Of those: it did next to nothing, and waited there again. */
	uint64_t waker_waits;   /* How often its wakers in other groups waited. */
	uint64_t sleeps;        /* Waits that a timer ended. */
	uint64_t polls;         /* Of those: it did next to nothing, and slept again. */
	struct spread sleep_lengths, sleep_periods;
	struct spread period_sums, period_steps; /* Of each two in a row that are much alike. */
	uint64_t made_up; /* Of those: the length changed by more than the period did. */
};

struct habits habits_of(const struct links *links, uint32_t vertex, struct period period);
/* The standard deviation. */
double spread_width(const struct spread *spread);
