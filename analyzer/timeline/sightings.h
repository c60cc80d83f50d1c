/* Ties each sample to the wait, or the run, that it was taken in. */
#pragma once

#include "analyzer/symbols/samples.h"
#include "analyzer/timeline/timeline.h"

/* A place in a program where threads block. */
struct site {
	uint32_t user_stack; /* NO_INDEX for a thread that has none. */
	const char *call;    /* Or NULL. */
	uint64_t futex;      /* 0 if there is none, or there are too many to name. */
	const char *symbol;  /* The global at that address, or NULL. */
	const char *file;    /* What nearly all of its samples worked on, or NULL. */
};

/* A wait of which we have the waiter's stack, or the waker's. */
struct sighting {
	struct segment wait;
	uint32_t thread; /* The waiter. */
	uint32_t stack;
	uint32_t site; /* Only with a waiter's stack. */
	const struct sample *sample;
};

typedef VECTOR(struct sighting) sighting_vector;

/* A sample of a running thread. */
struct tick {
	int64_t time_ns;
	uint32_t thread, stack;
};

/* One thread's part of an array. */
struct range {
	uint32_t first, end;
};

static inline void range_extend(struct range *range, uint32_t index)
{
	if (!range->end)
		range->first = index;
	range->end = index + 1;
}

struct sightings {
	const struct samples *samples;
	VECTOR(struct site) sites;
	sighting_vector waiters, wakers;     /* Waiters stand by thread, then by time. */
	VECTOR(struct tick) ticks;           /* Likewise. Those within interrupts are left out. */
	struct range *waiters_of, *ticks_of; /* For each thread. */
	uint32_t *tick_hints;                /* Likewise: where the latest search ended. */
	const char **command_of; /* For each process: its latest command line, or NULL. */
};

/* Both arguments must outlive the sightings. */
struct sightings *sightings_find(const struct timeline *timeline, const struct samples *samples);
void sightings_free(struct sightings *sightings);

/* NULL unless that very wait was sampled. */
const struct sighting *sightings_of_wait(const struct sightings *sightings, uint32_t thread,
					 const struct segment *wait);
/* The thread's ticks after start_ns, up to end_ns. */
struct range sightings_ticks_within(const struct sightings *sightings, uint32_t thread,
				    int64_t start_ns, int64_t end_ns);
/* Whether one of the innermost user frames has this text in its name. */
bool sightings_stack_mentions(const struct sightings *sightings, uint32_t stack, const char *text);
/* Whether it waits to take a lock, rather than for a condition. */
bool sightings_is_lock_wait(const struct sightings *sightings, const struct sighting *seen);
