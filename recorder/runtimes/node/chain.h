/*
 * Finds V8's frames in a copy of a stack. They are linked by frame pointers, from the exit frame
 * through which JavaScript called C++ out to the entry frame through which C++ called JavaScript.
 */
#pragma once

#include "recorder/runtimes/node/heap.h"

/* In bytes below the frame pointer. */
enum frame_slot {
	SLOT_CONTEXT = 8, /* Or a marker of the frame's type, if it is not a function's. */
	SLOT_FUNCTION = 16,
	SLOT_ARGUMENT_COUNT = 24,
	SLOT_BYTECODE = 32,
	SLOT_BYTECODE_OFFSET = 40,
	SLOT_FEEDBACK = 48,
};

enum {
	MOST_KNOWN_ENTRIES = 8
};

/* Return addresses that follow a call of V8's entry code. Zeroed, it is empty. */
struct known_entries {
	uint64_t addresses[MOST_KNOWN_ENTRIES];
	size_t count;
};

struct link {
	uint64_t fp;
	uint64_t return_pc; /* Into this frame's code; 0 if it is not known. */
};

struct chain {
	struct link links[MOST_RUNTIME_FRAMES]; /* Of functions only, innermost first. */
	size_t count;
	uint64_t low, high; /* The addresses of the part of the stack that it takes up. */
	bool starts_at_exit;
};

/* 0 outside the copy. */
uint64_t stack_word(const struct sample *sample, uint64_t address);
bool chain_find(const struct v8_heap *heap, struct known_entries *entries,
		const struct sample *sample, struct chain *chain_out);
