/* Time, and quantities as people read them. */
#pragma once

#include <stdint.h>

#define MICROSECOND INT64_C(1000)
#define MILLISECOND INT64_C(1000000)
#define SECOND INT64_C(1000000000)
#define KIB (UINT64_C(1) << 10)
#define MIB (UINT64_C(1) << 20)
#define GIB (UINT64_C(1) << 30)

/* CLOCK_MONOTONIC, the clock of every recording. */
int64_t monotonic_ns(void);
/* The CPU time of the calling thread. */
int64_t thread_cpu_ns(void);

static inline double to_seconds(int64_t ns)
{
	return (double)ns / 1e9;
}

/* part / whole, or 0 when there is no whole. */
#define RATIO(part, whole) ((whole) > 0 ? (double)(part) / (double)(whole) : 0.0)

/* Returned by value, so that several fit in one printf. */
struct quantity {
	char text[32];
};

struct quantity show_duration(int64_t ns);    /* "190 us", "2.0 s" */
struct quantity show_count(uint64_t count);   /* "9,100" */
struct quantity show_size(uint64_t bytes);    /* "1.5 MiB" */
struct quantity show_rate(double per_second); /* "0.25", "12.5", "9,100" */

static inline const char *plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}
