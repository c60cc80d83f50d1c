/* Numbers the frames that runtimes name, for all processes together. Zeroed, it is empty. */
#pragma once

#include "common/names.h"
#include "common/runtime.h"

enum {
	MOST_RUNTIME_FRAMES = 96, /* In one stack. The innermost are kept. */
	LONGEST_RUNTIME_NAME = 256,
};

struct runtime_frame {
	const char *function;
	const char *file; /* Or NULL. */
	uint32_t line;    /* Or 0. */
	enum language language;
	enum origin origin;
	uint32_t flags; /* FRAME_IS_INLINED and FRAME_IS_ENTRY. */
};

struct frame_table {
	struct names names;
	struct keys keys;
	VECTOR(struct runtime_frame) all;
};

/* Copies the names. Once the table is full, each new frame is "[unknown]". */
uint32_t frame_table_add(struct frame_table *table, struct runtime_frame frame);
void frame_table_release(struct frame_table *table);

/* Numbers from the table, innermost first. */
struct runtime_stack {
	uint32_t frames[MOST_RUNTIME_FRAMES];
	size_t depth;
};

/* False if it is full. */
static inline bool runtime_stack_push(struct runtime_stack *stack, uint32_t frame)
{
	if (stack->depth == MOST_RUNTIME_FRAMES)
		return false;
	stack->frames[stack->depth++] = frame;
	return true;
}
