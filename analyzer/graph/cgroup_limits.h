/* What the limits that the recorder read from the cgroups mean for a group. */
#pragma once

#include "analyzer/graph/graph.h"

/* The settings of each, in both versions of cgroups. */
#define CPU_SETTINGS "cpu.", "cpu."
#define IO_SETTINGS "io.", "blkio."
#define MEMORY_SETTINGS "memory.", "memory."

/* The innermost limit whose setting begins with one of these, or NULL. */
const struct recorded_limit *cgroup_limit_on(const struct graph *graph, uint32_t group,
					     const char *prefix, const char *other_prefix);
/* How many CPUs a quota allows; infinite for NULL, or for text that is no quota. */
double cgroup_limit_cpus(const struct recorded_limit *quota);

/* One device's line of an I/O limit. */
struct io_limit {
	const struct recorded_limit *limit; /* NULL for none. */
	struct span line;
};

/* The limit that explains so many requests and bytes a second, if one does. */
struct io_limit cgroup_limit_reached(const struct graph *graph, uint32_t group, double operations,
				     double bytes);
