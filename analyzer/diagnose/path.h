/* Walks a flow's critical path, backwards from its last running instant. */
#pragma once

#include "analyzer/diagnose/charge.h"

/* Charges each stretch of the ledger's period, and sets its span. cursors has one for each thread.
 */
void path_walk(struct ledger *ledger, struct cursor *cursors);
