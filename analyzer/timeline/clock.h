/* How one host's time turns into the time that all share. */
#pragma once

#include <math.h>
#include <stdbool.h>
#include <stdint.h>

/* A host's own time counts from the start of its recording. Zeroed, both times are the same. */
struct clock {
	int64_t offset_ns; /* The shared time at which its own is 0. */
	double drift;      /* Shared time runs 1 + drift times as fast. */
	int64_t error_ns;  /* The most by which that can be off, against the first host. */
	bool is_assumed;   /* No traffic ties it to the first host's, so the error is unknown. */
};

static inline int64_t clock_to_shared(const struct clock *clock, int64_t own_ns)
{
	return own_ns + clock->offset_ns + llround(clock->drift * (double)own_ns);
}

static inline int64_t clock_to_own(const struct clock *clock, int64_t shared_ns)
{
	int64_t since_ns = shared_ns - clock->offset_ns;
	return since_ns - llround(clock->drift / (1 + clock->drift) * (double)since_ns);
}
