/* Predicts what easing a limit is worth. */
#pragma once

#include "analyzer/diagnose/verdict.h"
#include "analyzer/diagnose/what_if.h"

/* Sets the predictions and rates of the finding's leading limits, and its answer to the changes. */
void gain_predict(const struct ledger *ledger, const struct judgement *judgement,
		  const change_vector *changes, struct finding *finding);
/* Makes each gain one over the whole run: an item that is eased is eased in every phase. */
void gain_join_phases(struct finding *phases, size_t count, int64_t run_ns);
