/* Finds the thread that had an id at some time. */
#pragma once

#include "analyzer/timeline/timeline.h"

struct lives {
	struct map latest;             /* By host and tid. */
	VECTOR(struct life_start) all; /* For each thread. */
};

/* It keeps nothing of the timeline. */
struct lives lives_list(const struct timeline *timeline);
/* The latest to begin before that time, or NO_INDEX. */
uint32_t lives_find(const struct lives *lives, uint32_t host, int32_t tid, int64_t time_ns);
void lives_release(struct lives *lives);
