/* The evidence and caveats of a finding, and its next step, in words. */
#pragma once

#include "analyzer/diagnose/verdict.h"

/* The finding has limits, and each has its words. */
void notes_add(const struct flows *flows, const struct judgement *judgement,
	       struct finding *finding);
/* The stranger that gives a device most of its work, or NO_INDEX. */
uint32_t notes_find_neighbour(const struct flows *flows, const struct limit *limit,
			      double *share_out);
/* Puts the first prediction, or the asked one, into words. */
void notes_add_outlook(const struct graph *graph, struct finding *finding);
