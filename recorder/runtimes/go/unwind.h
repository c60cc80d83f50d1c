/* Follows a Go stack by the sizes of its frames. */
#pragma once

#include "recorder/runtimes/go/sites.h"

enum {
	GO_MOST_FRAMES = 192,
	GO_WORD = sizeof(uint64_t),
};

/* A copy of some of a stack. */
struct go_stack {
	uint64_t address;
	struct span bytes;
	struct remote *remote; /* For all other addresses, or NULL. */
};

struct go_frame {
	struct go_site site;
	uint64_t sp;
};

enum go_walk_end {
	WALK_LOST, /* At a word that is no return address. */
	WALK_CUT,  /* Where the copy or the room ended. */
	WALK_TOP,
	WALK_SWITCH, /* At a function that changes stacks. */
};

struct go_walk {
	struct go_frame frames[GO_MOST_FRAMES];
	size_t depth;
	enum go_walk_end end;
};

/* 0 if it cannot be read. */
uint64_t go_stack_word(const struct go_stack *stack, uint64_t address);
/* For a return address, give the pc before it. */
void go_unwind(struct go_code *code, const struct go_stack *stack, uint64_t pc, uint64_t sp,
	       struct go_walk *walk);
void go_walk_name(const struct go_code *code, const struct go_walk *walk,
		  struct runtime_stack *stack);
go_roles go_walk_roles(const struct go_walk *walk);

static inline uint64_t go_frame_return_slot(const struct go_frame *frame)
{
	return frame->sp + frame->site.frame_size;
}

/* Most functions that need their first argument after a call save it just above their frame. */
static inline uint64_t go_frame_argument(const struct go_stack *stack, const struct go_frame *frame)
{
	return go_stack_word(stack, go_frame_return_slot(frame) + GO_WORD);
}
