/* Divides a finding's edges by where in the code their waits happen. */
#pragma once

#include "analyzer/diagnose/result.h"

/* Fills the finding's waits from its edges, and sums the evidence for them and its limits. */
void waits_list(const struct graph *graph, struct finding *finding);
