/* Turns a walked path into ranked limits. */
#pragma once

#include "analyzer/diagnose/ledger.h"

/* Gives each blocking call all the time inside it, sets interrupts apart, and ranks the accounts.
 */
void items_settle(struct ledger *ledger);
/* Limit n is made from account n. */
void items_list(const struct ledger *ledger, limit_vector *limits);
/* The length of the path. */
int64_t items_total_ns(const struct ledger *ledger);
