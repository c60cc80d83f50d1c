/* Decides which item each stretch of the critical path goes to. */
#pragma once

#include "analyzer/diagnose/ledger.h"

/* Whose time it is, and where in the code it was waiting. */
struct payer {
	uint32_t vertex;
	struct placement place;
};

void charge_wait(struct ledger *ledger, const struct payer *payer, enum resource resource,
		 uint32_t on, int64_t time_ns);
/* A wait that a device, a timer or nothing we know of ended. */
void charge_source(struct ledger *ledger, const struct payer *payer, uint32_t actor,
		   int64_t time_ns);
/* caller is whom a kernel thread is working for, or NULL. */
void charge_running(struct ledger *ledger, uint32_t thread, const struct segment *segment,
		    const struct payer *caller);
/* Time spent runnable goes by what held the CPU meanwhile. The place is that of the wait before. */
void charge_runnable(struct ledger *ledger, const struct payer *payer,
		     const struct segment *segment);
/* The item of a wait for a vertex that is not threads. */
struct item charge_item_of(const struct graph *graph, const struct payer *payer, uint32_t waker);
/* The resource of a wait for a vertex of this kind, other than threads. */
enum resource charge_resource_of(enum kind kind);
