/* Rewrites finished tracks by what marks have shown. Private to this folder. */
#pragma once

#include "analyzer/timeline/timeline.h"

enum patch_kind {
	PATCH_SPIN, /* Whatever the thread did from start to end, it was waiting for waker. */
	PATCH_JOIN, /* The wait that begins at start only goes on with the one before it. */
};

struct patch {
	enum patch_kind kind;
	uint32_t thread;
	int64_t start_ns, end_ns;
	uint32_t waker; /* An actor. */
};

typedef VECTOR(struct patch) patch_vector;

/* Reorders the patches. */
void patches_apply(patch_vector *patches, struct timeline *timeline);
