/* Makes the findings of one flow: one for each of its phases. */
#pragma once

#include "analyzer/diagnose/flow_knot.h"
#include "analyzer/diagnose/what_if.h"

struct diagnose_options {
	struct knot_thresholds thresholds;
	change_vector changes;
	enum route_detail route;
};

/* Appends them, best first. cursors has one for each thread, and may be shared between flows. */
struct error *finding_examine_flow(const struct flows *flows, const struct flow *flow,
				   const struct diagnose_options *options, struct cursor *cursors,
				   finding_vector *findings) MUST_CHECK;
