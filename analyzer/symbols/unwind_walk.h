/* The state of one unwinding, which unwind.c shares with the steps that only arm64 needs. */
#pragma once

#include "analyzer/symbols/unwind.h"

enum {
	WORD = 8
};

/* An address of a process, resolved. */
struct code {
	struct place place;
	struct object *object; /* NULL unless its binary is at hand. */
	uint64_t address;      /* The linker's. */
};

struct stack_walk {
	struct unwinder *unwinder;
	struct view view;
	int32_t pid;
	enum architecture architecture;
	const struct register_roles *roles;
	struct machine machine;
	bool is_after_call; /* The pc is a return address, which may be past its function's end. */
	bool stack_is_unsure; /* The real stack pointer may be higher. */
	bool call_is_unsure;  /* The pc is in the right function, but perhaps after another call. */
};

static inline struct code resolve(const struct stack_walk *walk, uint64_t pc)
{
	const struct recorded_change *mapping = view_mapping(walk->view, pc);
	if (!mapping)
		return (struct code){ .place.kind = PLACE_UNMAPPED };
	struct object *object = objects_find(walk->unwinder->objects, mapping->object);
	if (!object)
		return (struct code){ .place = { PLACE_JIT, walk->pid, pc } };
	struct code code = {
		.place = { PLACE_OBJECT, object->number, pc - mapping->start + mapping->offset },
		.object = object,
	};
	if (!object_address(code.object, code.place.offset, &code.address))
		code.object = NULL;
	return code;
}

/* 0 if it is not known. A static program may lack the index of its unwinding tables. */
static inline uint64_t function_start(struct object *object, uint64_t address)
{
	uint64_t start = binary_function_start(object_binary(object), address);
	const struct symbol *symbol = start ? NULL : object_function(object, address);
	return symbol ? symbol->address : start;
}

/* Whether the pc is at the code that a signal handler returns to, which has no unwinding rule. */
bool arm64_is_at_signal_return(const struct stack_walk *walk);
bool arm64_step_out_of_signal(struct machine *machine);
/* For code without a rule. False unless its caller is surely in the link register. */
bool arm64_step_by_link(struct stack_walk *walk, const struct code *code);
/* Makes an unsure stack pointer right for the rule. False if nothing bears it out. */
bool arm64_settle_stack(struct stack_walk *walk, const struct rule *rule);
/* Sets the link register of a leaf function, if the stack shows what it must be. */
void arm64_guess_link(struct stack_walk *walk, const struct code *leaf, uint64_t callers_stack);
