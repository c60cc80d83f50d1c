/* Percentiles of any number of times, to within 2%, in a fixed space. Zeroed, it is empty. */
#pragma once

#include "common/memory.h"

enum {
	PERCENTILE_STEP_BITS = 6, /* Each doubling has this many bits of buckets. */
	PERCENTILE_BUCKETS = 64 << PERCENTILE_STEP_BITS
};

struct percentiles {
	uint64_t count;
	struct bucket {
		uint64_t count;
		int64_t longest_ns;
	} buckets[PERCENTILE_BUCKETS];
};

static inline struct bucket *percentiles_bucket(struct percentiles *percentiles, int64_t time_ns)
{
	int shift = GREATER(63 - __builtin_clzll(time_ns | 1) - PERCENTILE_STEP_BITS, 0);
	return &percentiles->buckets[((int64_t)shift << PERCENTILE_STEP_BITS) + (time_ns >> shift)];
}

/* The time is not negative. */
static inline void percentiles_add(struct percentiles *percentiles, int64_t time_ns)
{
	struct bucket *bucket = percentiles_bucket(percentiles, time_ns);
	bucket->longest_ns = GREATER(bucket->longest_ns, time_ns);
	bucket->count++;
	percentiles->count++;
}

/* The time must have been added. */
void percentiles_remove(struct percentiles *percentiles, int64_t time_ns);
/* A time that at least this fraction do not exceed; 0 if there are none. */
int64_t percentiles_at(const struct percentiles *percentiles, double fraction);
