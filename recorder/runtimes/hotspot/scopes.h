/* The methods, inlined into one another, that a place in compiled code belongs to. */
#pragma once

#include "recorder/runtimes/hotspot/blobs.h"
#include "recorder/runtimes/hotspot/methods.h"

enum {
	MOST_SCOPES = 64
};

/* Innermost first. */
struct scopes {
	struct scope {
		uint64_t method;
		uint32_t bci;
	} all[MOST_SCOPES];
	size_t count;
};

/* False unless the compiler described just this place, as it does for calls and safepoints. */
bool scopes_at(const struct vm *vm, const struct blob *blob, uint64_t pc, struct scopes *scopes);
/* For any other place: what the described ones around it suggest. At least the compiled method. */
void scopes_near(struct methods *methods, const struct blob *blob, uint64_t pc,
		 struct scopes *scopes);
