/* Follows Java frames outwards through a sample's copy of the stack, checking each. */
#pragma once

#include "recorder/runtimes/hotspot/sites.h"

struct frame {
	uint64_t pc, sp, fp;
};

struct walk {
	struct sites *sites;
	const struct sample *sample;
	uint64_t call_stub_return, continuation_return;
	struct runtime_stack *stack;
	int steps_left;   /* For all attempts on this sample. */
	bool is_past_end; /* A read fell beyond the copy. */
};

static inline uint64_t walk_bottom(const struct walk *walk)
{
	return walk->sample->registers[REGISTER_STACK];
}

static inline bool walk_has(const struct walk *walk, uint64_t address)
{
	size_t length = walk->sample->stack.length;
	return length >= WORD && address - walk_bottom(walk) <= length - WORD;
}

/* 0 outside the copy. */
static inline uint64_t walk_peek(const struct walk *walk, uint64_t address)
{
	uint64_t word = 0;
	if (walk_has(walk, address))
		memcpy(&word, walk->sample->stack.data + (address - walk_bottom(walk)), WORD);
	return word;
}

/*
 * Each replaces the stack's frames, and leaves none unless the whole walk holds: it must get to the
 * thread's first frame, the end of the copy, or as many frames as are kept.
 */

/* From the sample's registers, for a thread that was in generated code. */
bool walk_from_registers(struct walk *walk);
/* From a frame that has called native code. */
bool walk_from_caller(struct walk *walk, struct frame frame);
