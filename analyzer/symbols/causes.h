/* Names the cause of a wait in plain words, from its stack and a table of rules. */
#pragma once

#include "analyzer/symbols/stacks.h"
#include "common/options.h"

struct cause {
	const char *words; /* "fsync"; "in some_function" if no rule fits; NULL for no frames. */
	bool is_idle;      /* The thread chose to wait: it had nothing to do. */
	bool has_rule;
};

struct causes;

/* The built-in rules, and those in the files, which win over them. */
struct error *causes_load(const word_vector *files, struct causes **causes_out) MUST_CHECK;
void causes_free(struct causes *causes);
DEFINE_AUTO(struct causes, causes_free)

/* The answer is kept by the stack's number. Its words are good until causes_forget. */
struct cause causes_of(struct causes *causes, struct stacks *stacks, uint32_t stack);
/* The same for bare frames, and a call as stacks_call gives it. */
struct cause causes_match(struct causes *causes, const frame_vector *frames, const char *call);
/* Drops the kept answers. Call it before asking about another set of stacks. */
void causes_forget(struct causes *causes);

/* The text of the built-in table. */
const char *causes_built_in(void);
