/* From the wait-for graph to an answer. */
#pragma once

#include "analyzer/diagnose/flow_knot.h"

/* The graph must outlive the result. */
struct error *diagnose(const struct graph *graph, const struct selection *selection,
		       const struct knot_thresholds *thresholds, struct result **result_out)
	MUST_CHECK;
