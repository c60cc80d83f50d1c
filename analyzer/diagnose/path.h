/* Walks a flow's critical path, backwards from its last running instant. */
#pragma once

#include "analyzer/diagnose/charge.h"

/*
 * Charges each stretch to the ledger, and gives the time that the path spans.
 * cursors has one for each thread, and may be shared between walks.
 */
void path_walk(struct ledger *ledger, struct cursor *cursors, int64_t *from_ns_out,
	       int64_t *to_ns_out);
