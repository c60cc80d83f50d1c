#include "analyzer/requests/percentiles.h"

void percentiles_remove(struct percentiles *percentiles, int64_t time_ns)
{
	percentiles_bucket(percentiles, time_ns)->count--;
	percentiles->count--;
}

int64_t percentiles_at(const struct percentiles *percentiles, double fraction)
{
	uint64_t seen = 0;
	ARRAY_EACH(bucket, percentiles->buckets) {
		seen += bucket->count;
		if (seen && (double)seen >= fraction * (double)percentiles->count)
			return bucket->longest_ns;
	}
	return 0;
}
