/* Makes a recording readable on another machine, by copying the files that name its stacks. */
#pragma once

#include "analyzer/symbols/samples.h"

struct bundle_totals {
	size_t added, missing;
	size_t missing_of_others; /* Of processes that are neither the target nor busy. */
	uint64_t bytes;
};

/* Says on stderr what it adds and what it cannot find. It replaces nothing. */
struct error *bundle_files(struct samples *samples, struct bundle_totals *totals) MUST_CHECK;
