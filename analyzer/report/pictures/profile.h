/* Time by stack: of the critical path, or of all waiting. */
#pragma once

#include "analyzer/findings/result.h"
#include "analyzer/report/words/words.h"

enum profile_kind {
	PROFILE_PATH,
	PROFILE_WAITS,
	PROFILE_KINDS,
};

/* Outermost first, its frames are the roots, the stack and the leaf. The names are borrowed. */
struct profile_sample {
	const char *roots[2]; /* The phase and the group; either may be NULL. */
	uint32_t stack;       /* Or NO_INDEX. */
	const char *leaf;     /* "[waiting for vda]" */
	int64_t time_ns;
};

struct profile {
	struct stacks *stacks;
	VECTOR(struct profile_sample) samples;
	struct names names;
};

/* The result must have routes. */
struct profile profile_make(const struct result *result, enum profile_kind kind);
void profile_release(struct profile *profile);

/* The findings of the leading flow that has a path, one for each of its phases; *count_out may be
 * 0. */
const struct finding *profile_path_findings(const struct result *result, size_t *count_out);
/* "waiting for vda", "on the CPU". The caller frees it. */
char *profile_words_of(const struct graph *graph, enum resource resource, uint32_t on);
