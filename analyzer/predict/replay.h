/*
 * Runs a flow again with some of its time cut, with one clock a thread. A wait that is a dependency
 * ends at the later of the thread's own clock and its waker's, and a pickup is read no sooner than
 * it arrives.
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

/* Each sets, for each scenario, the fraction that is cut. */
struct cutter {
	void (*of_time)(const struct activity *activity, float *cuts, void *context);
	/* Of the time that the messages which end a wait are on the wire. */
	void (*of_flights)(const struct activity *wait, float *cuts, void *context);
	void *context;
};

struct outcome {
	int64_t saved_ns; /* How much sooner the flow gets as far. */
	int64_t cut_ns;   /* Summed over all threads. */
	uint32_t slowest; /* The group whose own work then takes longest. */
};

/* The flow's CPU time on one tier of hosts, within what is judged. */
struct cpu_use {
	int64_t spinning_ns, running_ns, cut_ns[MOST_SCENARIOS];
};

struct replay {
	struct interval judged;
	struct cpu_use *of_tier; /* The caller frees it. */
	struct outcome outcomes[MOST_SCENARIOS];
};

void replay_run(const struct path *path, struct cutter cutter, struct replay *replay);
