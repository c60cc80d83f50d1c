/* From a place in bytecode or in generated code to places in the source. */
#pragma once

#include "recorder/runtimes/node/functions.h"

enum {
	CODE_PAGE_BYTES = 256 << 10, /* They are aligned so, too. */
	MOST_INLINED = 12,
};

struct code {
	uint64_t object, start;
	uint64_t bytecode; /* If it is the baseline compiler's. */
	uint64_t shared;   /* If it is optimized. A regular expression has neither. */
};

enum code_search {
	CODE_FOUND,
	CODE_GONE,
	CODE_NOT_GENERATED, /* No code object starts between the page's start and there. */
};

struct place {
	uint64_t shared;
	int32_t position;
};

enum code_search code_find(const struct v8_heap *heap, uint64_t pc, struct code *code_out);

/* Both give NO_POSITION if they cannot tell. A frame or a suspended function saves its place. */
int32_t code_saved_position(const struct v8_heap *heap, uint64_t bytecode, uint64_t saved);
int32_t code_baseline_position(const struct v8_heap *heap, const struct code *code, uint64_t pc);
/* Innermost first; all but the last were inlined. Returns how many there are, at least 1. */
size_t code_optimized_places(const struct v8_heap *heap, const struct code *code, uint64_t pc,
			     struct place places[MOST_INLINED]);
