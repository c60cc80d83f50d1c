/* Decides which item each stretch of the critical path goes to. */
#pragma once

#include "analyzer/diagnose/ledger.h"

/* A payer is the activity whose time it is: that says where in the code it was waiting. */
void charge_wait(struct ledger *ledger, const struct activity *payer, enum resource resource,
		 uint32_t on, int64_t time_ns);
/* A wait that a device, a timer or nothing we know of ended. */
void charge_source(struct ledger *ledger, const struct activity *payer, uint32_t actor,
		   int64_t time_ns);
/* caller is whom a kernel thread is working for, or NULL. */
void charge_running(struct ledger *ledger, uint32_t thread, int64_t start_ns, int64_t end_ns,
		    const struct activity *caller);
/* Time spent runnable goes by what held the CPU meanwhile. The payer may be the wait before. */
void charge_runnable(struct ledger *ledger, const struct activity *payer,
		     const struct segment *segment);

/* The item of a wait for a vertex that is not threads. */
struct item charge_item_of(const struct graph *graph, const struct activity *wait);
/* The resource of a wait for a vertex of this kind, other than threads. */
enum resource charge_resource_of(enum kind kind);
