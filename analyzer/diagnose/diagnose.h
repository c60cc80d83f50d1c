/* From the wait-for graph to an answer. */
#pragma once

#include "analyzer/diagnose/finding.h"

/* The graph must outlive the result. */
struct error *diagnose(const struct graph *graph, const struct selection *selection,
		       const struct diagnose_options *options, struct result **result_out)
	MUST_CHECK;
