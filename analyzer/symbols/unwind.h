/* From a sample's registers and stack bytes to the places in the code that it came through. */
#pragma once

#include "analyzer/symbols/rules.h"
#include "analyzer/symbols/spaces.h"

enum {
	MAX_USER_DEPTH = 128
};

enum place_kind {
	PLACE_UNMAPPED,
	PLACE_OBJECT,
	PLACE_JIT,
	PLACE_KERNEL,
};

/* The same in every process that runs the same file. */
struct place {
	enum place_kind kind;
	uint32_t owner;  /* The object's number, or the pid for a JIT. */
	uint64_t offset; /* In the object's file; a JIT's address; the number of a kernel name. */
};

struct unwinder {
	struct objects *objects;
	struct spaces spaces;
	struct rules rules;
};

/* Innermost first; a caller's place is within its call instruction. Returns how many. */
size_t unwind(struct unwinder *unwinder, const struct recorded_sample *sample,
	      struct place places_out[MAX_USER_DEPTH]);
/* The objects are borrowed. */
void unwinder_release(struct unwinder *unwinder);
