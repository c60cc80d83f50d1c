/* What differs between two results. Groups are matched by name. Texts are not escaped. */
#pragma once

#include "analyzer/findings/services.h"

enum side {
	BEFORE,
	AFTER,
	SIDES,
};

enum shift {
	SHIFT_UNKNOWN, /* A side has no answer. */
	SHIFT_NONE,
	SHIFT_MOVED,
};

/* What throughput is measured by, best first. */
enum yardstick {
	YARDSTICK_NONE,
	YARDSTICK_PROGRESS,
	YARDSTICK_REQUESTS,
	YARDSTICK_HANDOFFS,
};

struct throughput_change {
	const char *name; /* Of a progress point, a server or a waiter that both sides have. */
	double per_second[SIDES];
};

/* A service whose requests were timed on both sides. */
struct service_change {
	const struct service *services[SIDES];
};

/* One item of the first finding's path. */
struct limit_change {
	const char *group;
	const struct limit *limit; /* From the later side that has it. */
	const struct graph *graph; /* Likewise. */
	const char *on;            /* Or NULL. */
	double share[SIDES];
};

/* The times of this and the next are in threads: seconds for each second observed. */
struct group_change {
	const char *name;
	uint64_t threads[SIDES];
	double running[SIDES], runnable[SIDES], blocked[SIDES];
};

struct wait_change {
	const char *from, *to;
	double waiting[SIDES], per_second[SIDES];
	bool is_handoff; /* From one group of a program to another. */
};

/* Each list has the largest change first. */
struct comparison {
	const struct result *results[SIDES];
	enum shift shift;
	const struct limit_change *bottlenecks[SIDES]; /* NULL where nothing limits. */
	enum yardstick yardstick;
	struct throughput_change throughput;
	VECTOR(struct throughput_change)
	throughputs;                            /* Of progress points, the most frequent first. */
	VECTOR(struct service_change) services; /* In the order of the first side. */
	VECTOR(struct limit_change) limits;
	VECTOR(struct group_change) groups;
	VECTOR(struct wait_change) waits;
	struct names names;
};

/* The results must outlive the comparison. */
struct comparison *comparison_make(const struct result *before, const struct result *after);
void comparison_free(struct comparison *comparison);
DEFINE_AUTO(struct comparison, comparison_free)
