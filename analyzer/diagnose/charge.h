/* Decides which resource each stretch of the critical path goes to, and adds them up. */
#pragma once

#include "analyzer/diagnose/flows.h"
#include "analyzer/diagnose/result.h"

struct ledger {
	const struct flows *flows;
	const struct flow *flow;
	limit_vector items;
	struct map item_by_key;
	struct cursor *cpu_cursors;
};

void ledger_init(struct ledger *ledger, const struct flows *flows, const struct flow *flow);
void ledger_release(struct ledger *ledger);

void ledger_charge(struct ledger *ledger, uint32_t vertex, enum resource resource, uint32_t on,
		   int64_t time_ns);
/* A wait that a device, a timer or nothing we know of ended. */
void ledger_charge_source(struct ledger *ledger, uint32_t vertex, uint32_t actor, int64_t time_ns);
/* Time spent runnable goes by what held the CPU meanwhile. */
void ledger_charge_runnable(struct ledger *ledger, uint32_t vertex, const struct segment *segment);
/* Hands over the items with their shares, best first, and returns the length of the path. */
int64_t ledger_close(struct ledger *ledger, limit_vector *limits_out);
