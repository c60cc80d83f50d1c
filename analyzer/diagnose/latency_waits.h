/* What the table of causes says about a single wait. */
#pragma once

#include "analyzer/graph/graph.h"
#include "analyzer/symbols/causes.h"

/* Whether it went on for longer than we saw. */
bool wait_is_open(const struct timeline *timeline, const struct segment *wait);
/* Always has words. stack may be NO_INDEX. */
struct cause wait_cause(const struct graph *graph, struct causes *causes, uint32_t thread,
			const struct segment *wait, uint32_t stack);
const char *wait_label_of(const struct graph *graph, uint32_t actor);
/* The label of whoever had the CPU. There is a cursor for each CPU. */
const char *wait_rival_at(const struct graph *graph, struct cursor *cursors, uint32_t cpu,
			  int64_t time_ns);
