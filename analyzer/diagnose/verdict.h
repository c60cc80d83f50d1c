/* Reads a flow's critical path, and says what kind of answer it is. */
#pragma once

#include "analyzer/diagnose/ledger.h"

/* Each group is a vertex, or NO_INDEX. */
struct judgement {
	enum verdict verdict;
	uint32_t contended;   /* For VERDICT_SERIALISED: the group that takes turns. */
	double peers_waiting; /* How many of it wait for another, on average. */
	/* The path is one sleep that nobody seems held up by, as with a ticker and its listeners.
	 */
	bool looks_paced;
	const struct limit *pace; /* The sleep whose lengths show that it keeps a rate, or NULL. */
	uint32_t poller, falsely_woken;
	double poll_rate, false_share;
};

struct judgement verdict_judge(const struct ledger *ledger, const limit_vector *limits);
