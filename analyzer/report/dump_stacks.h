/* Samples and dumps of tasks as they were taken, one a line. */
#pragma once

#include "analyzer/symbols/samples.h"

void write_stacks_as_taken(const struct samples *samples, bool as_json, FILE *out);
