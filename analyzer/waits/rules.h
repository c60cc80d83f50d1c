/* The rules that name causes, read from text. docs/whywait-latency.1 describes the format. */
#pragma once

#include "analyzer/waits/causes.h"

enum rule_target {
	TARGET_KERNEL_FRAME,
	TARGET_USER_FRAME,
	TARGET_CALL,
};

struct cause_rule {
	enum rule_target target;
	const char *glob;
	/* What the function must be calling: NULL for anything, and empty for nothing. */
	const char *callee;
	unsigned rank; /* The highest wins, wherever its frame is. */
	struct cause cause;
};

/* Zeroed, it is empty. */
struct cause_rules {
	VECTOR(struct cause_rule) all;
	word_vector skipped; /* Globs for kernel functions that say nothing about a wait. */
	struct names names;
};

/* Adds the rules in the text, above all that are there. source is its name in errors. */
struct error *cause_rules_parse(struct cause_rules *rules, const char *source, const char *text)
	MUST_CHECK;
struct error *cause_rules_read(struct cause_rules *rules, const char *path) MUST_CHECK;
void cause_rules_release(struct cause_rules *rules);
