/* Chooses how many context switches go by for each one that is sampled. */
#pragma once

#include "common/memory.h"

struct pace {
	uint64_t period;
	double switch_rate; /* A second, over the latest window. */
	double credit;      /* Samples that may be taken beyond the steady rate. */
	int64_t window_start_ns;
	uint64_t samples; /* In this window. The caller counts them. */
};

struct pace pace_start(int64_t now_ns);
/* Returns whether it judged anew, and so may have changed the period. */
bool pace_update(struct pace *pace, int64_t now_ns);
/* 1, or an odd prime: a period with factors would keep step with threads that take turns. */
uint64_t period_at_least(uint64_t least);
