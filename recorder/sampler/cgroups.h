/* The limits that cgroups and affinities put on processes. Events show a limit's effect, but not
 * its setting. */
#pragma once

#include "recorder/sampler/output.h"

struct cgroup_limit {
	char *cgroup, *value;
	const char *setting;
};

/* Zeroed, it is empty. */
struct cgroups {
	struct names lines; /* Of /proc/PID/cgroup, numbered like the ends. */
	index_vector ends;  /* Where the limits that each line stands for end. */
	VECTOR(struct cgroup_limit) limits;
	long cpus; /* Online; 0 until they are counted. */
};

/* Saves the limits that hold for the process. Each cgroup is read once, until the next release. */
void cgroups_save(struct cgroups *cgroups, struct output *output, int32_t pid, int64_t time_ns);
/* Leaves it empty and usable. */
void cgroups_release(struct cgroups *cgroups);
