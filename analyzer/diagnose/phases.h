/* Finds where the item at the top of the path changes for a sustained stretch. */
#pragma once

#include "analyzer/diagnose/ledger.h"

typedef VECTOR(struct period) period_vector;

/* Takes a settled ledger. Leaves phases empty unless there are at least two. */
void phases_find(const struct ledger *ledger, period_vector *phases);
