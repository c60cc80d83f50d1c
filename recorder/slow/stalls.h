/* Finds threads that usually go to sleep often, and were kept from it for long. */
#pragma once

#include "common/map.h"
#include "recorder/slow/slow.h"
#include "recorder/slow/trail.h"

struct stalls {
	int64_t limit_ns;
	struct map by_tid;
	VECTOR(struct watched_thread) threads;
};

/* Forgets every thread, and leaves it usable. */
void stalls_release(struct stalls *stalls);
/* Takes a wake, a sleep or a death. */
void stalls_see(struct stalls *stalls, const struct sign *sign, slow_vector *found);
/* Appends those that have gone on for longer than least_ns, each only once. */
void stalls_find_open(struct stalls *stalls, int64_t now_ns, int64_t least_ns, slow_vector *found);
