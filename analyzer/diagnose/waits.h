/* Divides a finding's edges by where in the code their waits happen. */
#pragma once

#include "analyzer/diagnose/result.h"

/* Fills the finding's waits from its edges. */
void waits_list(const struct graph *graph, struct finding *finding);
