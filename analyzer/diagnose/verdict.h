/* Reads a flow's critical path, and says what kind of answer it is. */
#pragma once

#include "analyzer/diagnose/flows.h"
#include "analyzer/diagnose/result.h"

struct judgement {
	enum verdict verdict;
	uint32_t contended;   /* For VERDICT_SERIALISED: the group that takes turns. */
	double peers_waiting; /* How many of it wait for another, on average. */
	/* The path is one sleep that nobody seems held up by, as with a ticker and its listeners.
	 */
	bool looks_paced;
};

struct judgement verdict_judge(const struct flows *flows, const struct flow *flow,
			       const limit_vector *limits);

/* The share of the path spent on one resource, by anyone. */
double verdict_share_of(const limit_vector *limits, enum resource resource);
