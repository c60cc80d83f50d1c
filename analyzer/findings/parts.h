/* The parts of a path that each have one cause with a remedy. Private to this folder. */
#pragma once

#include "analyzer/findings/finding.h"

#define CAUSE_FAULT "memory.fault"
#define CAUSE_FORK "process.fork"
#define CAUSE_START "process.start"
#define CAUSE_RESTART "process.restart"
#define CAUSE_CONNECT "net.connect"
#define CAUSE_ROUND_TRIPS "net.round_trips"
#define CAUSE_HANDOFFS "sync.handoffs"
#define CAUSE_GC "runtime.gc"
#define CAUSE_REREAD "disk.reread"

struct part {
	struct fix fix;
	double largest;       /* The share of the piece that gave it its limit and its place. */
	double running_share; /* The part of its share that is CPU time. */
	double further_share; /* What may go with it, beyond its share. */
	index_vector groups;
};

struct parts {
	const struct path *path;
	const struct graph *graph;
	const struct census *census;
	struct finding *finding;
	VECTOR(struct part) all;
	double forking_share; /* In the call itself. */
};

/* Adds that much of the path, which lies within the limit, to the part of its cause. */
struct part *parts_add(struct parts *parts, const char *cause, const struct limit *limit,
		       double share, const struct location *where);
/* NULL if the cause has none. */
struct part *parts_find(struct parts *parts, const char *cause);
void part_locate(struct part *part, double weight, const struct limit *limit,
		 const struct location *where);
/* Gives each part that is large enough a gain, adds it to the finding's fixes, and frees all. */
void parts_conclude(struct parts *parts);

static inline const struct cost *parts_cost_of(const struct parts *parts, const struct limit *limit)
{
	return &parts->path->costs.items.items[limit - parts->finding->limits.items];
}

/* For a fix whose cause is the garbage collector: finds the code that gives it work. */
void overheads_ground_collector(const struct graph *graph, struct fix *fix);
/* What a sample of the group is spent on, if that is not the work itself; or NULL. */
const char *overheads_cause_of(const struct graph *graph, uint32_t group, uint32_t stack);
/* CPU time that goes on something other than the work: starts, faults, connections. */
void overheads_find(struct parts *parts);
/* The time that a server lets pass before it replaces the workers that have exited. */
void restarts_find(struct parts *parts);
/* What the kernel and cgroups impose. It also finds the limits behind the overheads. */
void settings_find(struct parts *parts);
/* The time that many small exchanges take, where a few large ones would do. */
void exchanges_find(struct parts *parts);
