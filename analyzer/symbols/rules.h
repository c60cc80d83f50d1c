/* How to get from a frame to its caller's, for each place in the code. Zeroed, it is empty. */
#pragma once

#include "analyzer/symbols/expression.h"
#include "analyzer/symbols/objects.h"

struct op_range {
	uint32_t first, count;
};

struct rule {
	bool exists;
	bool is_signal_frame; /* What it returns to was interrupted, and made no call. */
	struct op_range frame_address, saved[X86_64_REGISTERS];
};

struct rules {
	VECTOR(struct rule) all;
	VECTOR(Dwarf_Op) ops;
	struct map by_place;
};

/* NULL if the object has no rule there. Good until the next call. */
const struct rule *rules_find(struct rules *rules, struct object *object, uint64_t address);
/* Whether the rule finds the frame through the frame pointer. */
bool rules_need_frame_pointer(const struct rules *rules, const struct rule *rule);
/* Turns the machine into the caller's. False, with no change, if there is none to be found. */
bool rules_step(const struct rules *rules, const struct rule *rule, struct machine *machine);
void rules_release(struct rules *rules);
