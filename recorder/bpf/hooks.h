/* Which programs give what. A feature is recorded whole or not at all. */
#pragma once

#include "common/format.h"

enum {
	MOST_WAYS = 2,
	MOST_HOOKS = 6,
	FEATURE_COUNT = 16,
};

struct feature {
	enum fact fact;         /* FACT_COUNT for one that tracefs has too. */
	const char *needed_for; /* What any report lacks without it, or NULL. */
	/* The names of its programs. Where the first way is closed, the second is tried. */
	const char *ways[MOST_WAYS][MOST_HOOKS + 1];
};

/* Nothing can be recorded without the first. */
extern const struct feature features[FEATURE_COUNT];
