/* What the user asked the recorder to do. */
#pragma once

#include "common/facts.h"
#include "common/options.h"

struct config {
	const char *output;
	int64_t duration_ns; /* 0: until told to stop. */
	int64_t rotate_ns;   /* 0: one recording only. */
	word_vector hosts;   /* Each is a list with commas. */
	struct {
		struct host_pids pids;
		word_vector globs, cgroups;
	} given;
	bool copy_recorder;
	/* The target, if there are no hosts. The pids are borrowed from those given. */
	pid_vector pids;
	char *comm;
	const char *cgroup;
	enum backend backend;
	bool paused;
	bool no_stacks, no_runtimes, counters, bundle;
	uint64_t max_bytes;
	uint64_t ring_bytes;   /* 0 unless it is a flight recorder. */
	uint64_t buffer_bytes; /* For each CPU; 0 picks a size. */
	int64_t slow_ns;       /* 0 unless the ring saves itself. */
	int64_t save_interval_ns;
	uint64_t save_max_bytes;
	char **command; /* NULL if there is none. */
	bool check, version, helped;
};

/* Release the config even on failure. */
struct error *config_parse(int argc, char **argv, struct config *config) MUST_CHECK;
void config_release(struct config *config);
