/* The CPUs that a group's processes are confined to, by taskset or by a cpuset. */
#pragma once

#include "analyzer/graph/graph.h"

struct affinity {
	const struct recorded_limit *limit; /* That of one process; NULL if the group is free. */
	double cpus;                        /* That any of its processes may use. */
};

struct affinity affinity_of(const struct graph *graph, uint32_t group);
/* How many of the other CPUs were idle in that time, on average. */
double affinity_idle_beyond(const struct graph *graph, uint32_t group, struct interval span);
