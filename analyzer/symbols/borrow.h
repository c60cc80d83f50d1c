/* One set of stacks for several hosts. Each host's own still finds the names, when asked. */
#pragma once

#include "analyzer/symbols/stacks.h"

/* Free it with the samples that it goes into. */
struct stacks *stacks_for_borrowing(void);
/*
 * Returns the new number of each of the lender's stacks. Lenders of one tier share the places that
 * they have in common; NO_INDEX is none. The lender must outlive the stacks.
 */
index_vector stacks_borrow(struct stacks *stacks, struct stacks *lender, uint32_t tier);
