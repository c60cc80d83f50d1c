/* Samples and dumps of tasks as they were taken, one a line. */
#pragma once

#include "analyzer/symbols/samples.h"

/* Without pids, those of every process. */
void write_stacks_as_taken(const struct samples *samples, const pid_vector *pids, bool as_json,
			   FILE *out);
