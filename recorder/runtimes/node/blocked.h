/*
 * libuv's loop takes up nearly all of a sample's copy of the stack, so that hides the JavaScript
 * behind a call such as execSync. While the thread stays blocked, more can be read from its memory.
 */
#pragma once

#include "recorder/runtimes/reader.h"

enum {
	BARE_PLACES = 64
};

/* Zeroed, it is ready. */
struct blocked_stacks {
	struct bare_place {
		uint64_t sp;
		int64_t checked_ns;
	} bare_places[BARE_PLACES];
	struct sample sample;
	char stack[2 * USER_STACK_BYTES];
};

/* The sample with more of its stack, which lasts until the next call; or NULL. */
const struct sample *blocked_extend(struct blocked_stacks *stacks, struct remote *remote,
				    const struct sample *sample);
/* That had no JavaScript either. An idle loop always waits at the same depth. */
void blocked_note_bare(struct blocked_stacks *stacks, const struct sample *sample);
