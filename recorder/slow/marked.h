/* Finds slow requests among those that programs mark with whywait.h. */
#pragma once

#include "common/map.h"
#include "recorder/slow/slow.h"
#include "recorder/slow/trail.h"

struct marked {
	int64_t limit_ns;
	struct map by_name;
	VECTOR(struct open_request) requests;
};

/* Forgets every request, and leaves it usable. */
void marked_release(struct marked *marked);
/* Takes a begin, an end or a loss of marks. */
void marked_see(struct marked *marked, const struct sign *sign, slow_vector *found);
/* Appends those that have gone on for longer than least_ns, each only once. */
void marked_find_open(struct marked *marked, int64_t now_ns, int64_t least_ns, slow_vector *found);
