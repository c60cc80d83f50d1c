/* What a trace lacks, in words, and how to capture it. */
#pragma once

#include "analyzer/timeline/timeline.h"

void gaps_add_warnings(const struct timeline *timeline, warning_vector *warnings);
/* A sentence with the command that captures all that an analysis uses. The caller frees it. */
char *gaps_advice(const struct input_facts *facts);
/* Whether the trace is unusable. If so, sets a sentence on why and one on what to do, to free. */
bool gaps_rule_out(const struct timeline *timeline, char **summary_out, char **advice_out);
