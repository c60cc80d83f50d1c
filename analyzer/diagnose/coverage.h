/* Whether the trace is good enough to answer from, and what it lacks. */
#pragma once

#include "analyzer/diagnose/result.h"

void coverage_add_warnings(const struct graph *graph, warning_vector *warnings);
/* Returns true, with the reason and what to record instead in finding, if there can be no answer.
 */
bool coverage_rules_out_answer(const struct timeline *timeline, const struct selection *selection,
			       struct finding *finding);
/* For one of our recordings that lost events. */
unsigned long long coverage_better_buffer_mib(const struct input_facts *facts);
