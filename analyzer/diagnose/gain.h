/* Predicts what easing a limit is worth. */
#pragma once

#include "analyzer/diagnose/verdict.h"
#include "analyzer/diagnose/what_if.h"

/*
 * Sets the predictions and rates of the finding's leading limits, and its answer to the
 * changes. run_ns is the length of the whole run, of which the ledger may be one phase.
 */
void gain_predict(const struct ledger *ledger, const struct judgement *judgement,
		  const change_vector *changes, int64_t run_ns, struct finding *finding);
