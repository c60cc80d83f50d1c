/* Decides when something slow makes the ring be saved, within the limits, and tells the user. */
#pragma once

#include "recorder/capture.h"
#include "recorder/slow/series.h"

struct trigger {
	const struct config *config;
	struct series series;
	struct slow worst;      /* Of those that the next save is for. */
	int64_t due_ns;         /* When that save is to be made, or 0. */
	int64_t quiet_until_ns; /* The end of --save-interval. */
	uint64_t passed_over;   /* Slow things that have ended within it. */
};

/* Fails if there is no place for the saves. Without --save-slower-than, these all do nothing. */
struct error *trigger_init(struct trigger *trigger, const struct config *config) MUST_CHECK;
void trigger_release(struct trigger *trigger);
/* Call it a few times a second while tracing is on. */
void trigger_tend(struct trigger *trigger, struct capture *capture);
/* Call it before tracing goes off. It saves at once for whatever is slow by now. */
void trigger_settle(struct trigger *trigger, struct capture *capture);
