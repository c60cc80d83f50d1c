/* What another tool's trace lacks, and how to capture it. */
#pragma once

#include "analyzer/timeline/timeline.h"

void gaps_add_warnings(const struct timeline *timeline, warning_vector *warnings);
/* A sentence with the command that captures all that an analysis uses. The caller frees it. */
char *gaps_advice(const struct input_facts *facts);
