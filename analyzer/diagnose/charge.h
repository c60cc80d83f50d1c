/* Decides which item each stretch of the critical path goes to, and adds them up. */
#pragma once

#include "analyzer/diagnose/flows.h"
#include "analyzer/diagnose/result.h"

/* Whose time it is, and where in the code it was waiting. */
struct payer {
	uint32_t vertex;
	struct placement place;
};

struct account {
	struct limit limit;
	struct tally places; /* Nanoseconds by site and stack. */
	struct tally ticks;  /* CPU samples by stack. */
};

struct ledger {
	const struct flows *flows;
	const struct flow *flow;
	VECTOR(struct account) accounts;
	struct map account_by_key;
	struct cursor *cpu_cursors;
};

void ledger_init(struct ledger *ledger, const struct flows *flows, const struct flow *flow);
void ledger_release(struct ledger *ledger);

void ledger_charge(struct ledger *ledger, const struct payer *payer, enum resource resource,
		   uint32_t on, int64_t time_ns);
void ledger_charge_running(struct ledger *ledger, uint32_t thread, const struct segment *segment);
/* A wait that a device, a timer or nothing we know of ended. */
void ledger_charge_source(struct ledger *ledger, const struct payer *payer, uint32_t actor,
			  int64_t time_ns);
/* Time spent runnable goes by what held the CPU meanwhile. */
void ledger_charge_runnable(struct ledger *ledger, const struct payer *payer,
			    const struct segment *segment);
/* Hands over the items with their shares, best first, and returns the length of the path. */
int64_t ledger_close(struct ledger *ledger, limit_vector *limits_out);
