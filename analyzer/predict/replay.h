/*
 * Runs a flow again with some of its time cut, with one clock a thread. A wait that is a dependency
 * ends at the later of the thread's own clock and its waker's.
 */
#pragma once

#include "analyzer/path/costs.h"

/* All are played in one sweep. */
enum {
	MOST_SCENARIOS = 8
};

/* A flow's critical path over one period. */
struct path {
	const struct graph *graph;
	const struct flows *flows;
	const struct flow *flow;
	struct interval span;
	struct costs costs;
};

/* Sets, for each scenario, the fraction of an activity's time that is cut. */
typedef void cut_function(const struct activity *activity, float *cuts, void *context);

struct outcome {
	int64_t saved_ns;       /* How much sooner the flow gets as far. */
	int64_t cut_ns;         /* Summed over all threads. */
	int64_t cut_running_ns; /* The part of that on a CPU. */
	uint32_t slowest;       /* The group whose own work then takes longest. */
};

struct replay {
	struct interval judged;
	int64_t spinning_ns, running_ns; /* The flow's CPU time within that. */
	struct outcome outcomes[MOST_SCENARIOS];
};

void replay_run(const struct path *path, cut_function *cut, void *context, struct replay *replay);
