/* The distinct stacks that goroutines were seen to stand at. */
#pragma once

#include "recorder/runtimes/go/unwind.h"

struct go_trace {
	uint32_t first_frame, depth;
	go_roles roles;
	enum task_state state; /* Of a goroutine that is parked there. */

	/* What has been learnt of a wait for a reply. */
	uint8_t reply_checks;
	bool sends_its_channel;  /* The channel that it waits at was in the message that it sent. */
	uint64_t answered;       /* The latest channel that a worker was about to answer on. */
	uint64_t worker_channel; /* Where such workers get their messages. */
};

/* Zeroed, it is empty. */
struct go_traces {
	struct keys keys;
	VECTOR(struct go_trace) all;
	index_vector frames;
};

/* NO_INDEX for one that is new. */
uint32_t go_traces_find(const struct go_traces *traces, const struct go_walk *walk);
/* NO_INDEX if there is no room. */
uint32_t go_traces_add(struct go_traces *traces, const struct go_code *code,
		       const struct go_walk *walk);
bool go_traces_are_full(const struct go_traces *traces);
/* Leaves it empty and usable. */
void go_traces_release(struct go_traces *traces);
