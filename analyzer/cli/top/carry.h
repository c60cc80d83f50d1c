/* Follows waits from one window into the next, so that a long one shows its whole length. */
#pragma once

#include "analyzer/findings/latency.h"

struct carried_wait {
	int64_t length_ns;
	bool start_is_unseen;
};

/* The waits still open at the end of a window. Zeroed, it is empty. */
struct carry {
	int64_t end_ns; /* On the recorder's clock. */
	VECTOR(struct carried_wait) waits;
	struct map wait_by_tid;
};

/* Raises the maxima of the latency made from the other arguments, and moves on to its window. */
void carry_over(struct carry *carry, const struct graph *graph, const bool *in_scope,
		struct latency *latency);
void carry_release(struct carry *carry);
