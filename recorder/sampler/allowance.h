/* Holds work that comes in bursts to a small share of a CPU. Zeroed, nothing has been spent. */
#pragma once

#include "common/memory.h"

enum {
	ALLOWANCE_PRICE = 200 /* Work is earned by waiting this many times its length. */
};

struct allowance {
	int64_t paid_ns; /* When the work so far will have been earned. */
};

/* advance_ns is the CPU time that may be spent before it is earned. */
static inline bool allowance_remains(const struct allowance *allowance, int64_t now_ns,
				     int64_t advance_ns)
{
	return allowance->paid_ns < now_ns + advance_ns * ALLOWANCE_PRICE;
}

static inline void allowance_charge(struct allowance *allowance, int64_t now_ns, int64_t cpu_ns)
{
	allowance->paid_ns = GREATER(allowance->paid_ns, now_ns) + cpu_ns * ALLOWANCE_PRICE;
}
