/* Runs the knot search over one flow and the devices and kernel threads that it waits for. */
#pragma once

#include "analyzer/diagnose/flows.h"
#include "analyzer/diagnose/result.h"

/* Both are fractions of the observed time. */
struct knot_thresholds {
	double drop_below, refine_up_to;
};

#define DEFAULT_KNOT_THRESHOLDS \
	{                       \
		0.01, 0.20      \
	}

/* Sets the finding's knot and edges. Its limits must be known. */
struct error *flow_knot_find(const struct flows *flows, const struct flow *flow,
			     const struct knot_thresholds *thresholds, struct finding *finding)
	MUST_CHECK;
