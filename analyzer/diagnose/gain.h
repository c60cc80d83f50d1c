/* Predicts what easing a limit is worth. */
#pragma once

#include "analyzer/diagnose/replay.h"
#include "analyzer/diagnose/verdict.h"
#include "analyzer/diagnose/what_if.h"

/* Replays the flow with each of the finding's leading limits halved, and with the changes. */
void gain_replay(const struct ledger *ledger, const change_vector *changes,
		 const struct finding *finding, struct replay *replay_out);
/* Sets the predictions and rates of the finding's leading limits, and its answer to the changes. */
void gain_predict(const struct ledger *ledger, const struct judgement *judgement,
		  const change_vector *changes, const struct replay *replay,
		  struct finding *finding);
/* Makes each gain one over the whole run: an item that is eased is eased in every phase. */
void gain_join_phases(struct finding *phases, size_t count, int64_t run_ns);
