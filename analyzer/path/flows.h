/* Grows the scope along dependencies, and divides it into flows: the groups that work together. */
#pragma once

#include "analyzer/path/dependencies.h"

struct flow {
	uint32_t number;
	index_vector members; /* Vertices. */
	index_vector core;    /* The members whose progress is the flow's. */
	/* Mostly how often work changes hands. Going by CPU time would put every hog first. */
	double activity;
	uint64_t progress_points;
};

struct flows {
	const struct graph *graph;
	struct dependencies *dependencies;
	bool *in_scope;          /* For each vertex. */
	uint32_t *flow_of;       /* For each vertex: a flow's number, or NO_INDEX. */
	VECTOR(struct flow) all; /* Only those at work, unless is_idle. */
	bool is_idle; /* Nothing is at work; the one flow, if any, is the least idle target. */
};

struct flows *flows_find(const struct graph *graph, const struct selection *selection);
void flows_free(struct flows *flows);
DEFINE_AUTO(struct flows, flows_free)

/* When the group's program started, as far as that can be ordered: a server is there first. */
int64_t flows_age_rank(const struct flows *flows, uint32_t group);

/*
 * Appends the kernel threads and devices that the flow waits for, directly or
 * not, along edges that weigh at least least_share of the window.
 */
void flows_list_services(const struct flows *flows, const struct flow *flow, double least_share,
			 index_vector *services);
