/* For each place in a function: the locks that it has taken, and what it has done and may yet do.
 */
#pragma once

#include "recorder/runtimes/go/operations.h"

enum {
	GO_MOST_NESTED = 3
};

/* What holds once an instruction has been reached. */
struct go_place {
	go_operation_set here;
	go_operation_set past;  /* On every path to it, and not undone since. */
	go_operation_set ahead; /* On some path from it. */
	/* For each lock that it holds on every path, outermost first: where it may have taken it.
	 */
	go_operation_set held[GO_MOST_NESTED];
	int32_t depth; /* Of those; -1 if it has released its caller's. */
	uint32_t offset;
};

struct go_flow {
	VECTOR(struct go_operation) operations;
	VECTOR(struct go_place) places; /* Each holds up to the next. */
	go_operation_set of_kind[OPERATION_KINDS];
	/* For each Lock, its Unlocks. */
	go_operation_set releases[GO_MOST_OPERATIONS];
	bool has_defer;
};

/* Zeroed, it is empty. */
struct go_flows {
	struct map by_entry;
	VECTOR(struct go_flow *) all;
	size_t bytes;
};

/* NULL if the function has no operations, or they are not known. */
const struct go_flow *go_flows_find(struct go_flows *flows, struct go_code *code,
				    const struct go_site *site, const struct go_place **place_out);
bool go_flows_are_full(const struct go_flows *flows);
/* Leaves it empty and usable. */
void go_flows_release(struct go_flows *flows);

#define EACH_OPERATION(index, set)                                          \
	for (uint64_t left_##index = (set), index;                          \
	     left_##index && (index = __builtin_ctzll(left_##index), true); \
	     left_##index &= left_##index - 1)
