/* How to get from a frame to its caller's, for each place in the code. Zeroed, it is empty. */
#pragma once

#include "analyzer/symbols/expression.h"
#include "analyzer/symbols/objects.h"
#include "common/go_table.h"

struct op_range {
	uint32_t first, count;
};

struct rule {
	bool exists;
	bool is_signal_frame; /* What it returns to was interrupted, and made no call. */
	bool is_leaf;         /* The return address is still in the link register. */
	struct op_range frame_address, saved[MOST_SAMPLE_REGISTERS];
};

struct rules {
	enum architecture architecture; /* Set it before the first use. */
	VECTOR(struct rule) all;
	VECTOR(Dwarf_Op) ops;
	VECTOR(struct go_table) go_tables;
	struct map by_place, go_tables_by_object;
};

/* NULL if the object has no rule there. Good until the next call. */
const struct rule *rules_find(struct rules *rules, struct object *object, uint64_t address);
/* Whether the rule finds the frame through the frame pointer. */
bool rules_need_frame_pointer(const struct rules *rules, const struct rule *rule);
/* Where it saves a register, in bytes above the stack pointer. False unless it goes by that. */
bool rules_slot(const struct rules *rules, const struct rule *rule, unsigned number,
		uint64_t *height_out);
/* The stack pointer that the caller had. */
bool rules_frame_address(const struct rules *rules, const struct rule *rule,
			 const struct machine *machine, uint64_t *address_out);
/* Turns the machine into the caller's. False, with no change, if there is none to be found. */
bool rules_step(const struct rules *rules, const struct rule *rule, struct machine *machine);
void rules_release(struct rules *rules);
