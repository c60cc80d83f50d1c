/* From a sample's registers and stack bytes to the places in the code that it came through. */
#pragma once

#include "analyzer/formats/spaces.h"
#include "analyzer/symbols/rules.h"

enum {
	MAX_USER_DEPTH = 128
};

enum place_kind {
	PLACE_UNMAPPED,
	PLACE_OBJECT,
	PLACE_JIT,
	PLACE_KERNEL,
	PLACE_RUNTIME, /* A frame that a language runtime named. The offset is its number. */
	PLACE_GIVEN,   /* A frame that came with its name. The offset is its number; the owner is 1
			  for a JIT. */
};

/* The same in every process that runs the same file. */
struct place {
	enum place_kind kind;
	uint32_t owner;  /* The object's number, or the pid for a JIT. */
	uint64_t offset; /* In the object's file; a JIT's address; the number of a kernel name. */
};

static inline bool place_is_generated(struct place place)
{
	return place.kind == PLACE_JIT || (place.kind == PLACE_GIVEN && place.owner);
}

struct unwinder {
	struct objects *objects;
	struct spaces spaces;
	struct rules rules;
	/* For each place of the latest stack: how far its frame lies above the stack pointer. */
	uint64_t heights[MAX_USER_DEPTH];
};

/* Innermost first; a caller's place is within its call instruction. Returns how many. */
size_t unwind(struct unwinder *unwinder, const struct recorded_sample *sample,
	      struct place places_out[MAX_USER_DEPTH]);
/* The objects are borrowed. */
void unwinder_release(struct unwinder *unwinder);
