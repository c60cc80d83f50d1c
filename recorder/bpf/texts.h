/* Puts into words what a BPF program could send only raw: callbacks, paths and addresses. */
#pragma once

#include "common/kernel_names.h"
#include "common/packed_event.h"

/* An event with room for any text. */
struct worded_event {
	struct packed_event event;
	char text[PACKED_TEXT_BYTES];
};

static inline bool texts_concern(enum packed_type type)
{
	return type == PACKED_HRTIMER_ENTRY || type == PACKED_TIMER_ENTRY || type == PACKED_FILE ||
	       type == PACKED_SOCKET;
}

/* Replaces its text, and the count of units in its flags. */
void texts_finish(struct worded_event *worded, const struct kernel_names *names);
