/*
 * The goroutines that each dump reads. In a small program those are all. In a large one they are
 * those that the scheduler has just handled, and those that a scan in rotation finds to have moved
 * or to be of a rare kind.
 */
#pragma once

#include "recorder/runtimes/go/goroutine.h"

enum {
	GO_WATCHED_PROCESSORS = 256
};

/* Zeroed, it is empty. */
struct go_hot_set {
	VECTOR(struct goroutine) goroutines;
	struct map by_address;
	bool is_partial, has_begun;
	size_t first_to_read;
	size_t listed; /* Of the runtime's list, those that have been let in. */

	VECTOR(uint16_t) fingerprints; /* By place in that list; 0 before the first look. */
	struct map kinds;              /* How many of each the scan has met in this pass. */
	struct map queueing_kinds;     /* Those among them that wait in a queue. */
	size_t scanned;
	uint32_t pass, next_processor, next_victim;
	uint32_t queue_tails[GO_WATCHED_PROCESSORS];
};

void go_hot_set_update(struct go_program *program);
/* Leaves it empty and usable. */
void go_hot_set_release(struct go_hot_set *hot);
