/* The answer: one plain struct, which the output formats only render. Its texts are not escaped. */
#pragma once

#include "analyzer/graph/graph.h"

enum resource {
	RESOURCE_CPU,
	RESOURCE_RUNQUEUE,
	RESOURCE_THROTTLED,
	RESOURCE_WAKEUP,
	RESOURCE_DISK,
	RESOURCE_NETWORK,
	RESOURCE_TIMER,
	RESOURCE_UNKNOWN,
};

enum verdict {
	VERDICT_LIMITED,
	VERDICT_SERIALISED,
	VERDICT_OUTSIDE,
	VERDICT_UNSATURATED,
	VERDICT_UNDECIDED,
};

/* One thing that the critical path is spent on. */
struct limit {
	uint32_t vertex;
	enum resource resource;
	uint32_t on; /* The device or rival that it waits for, or NO_INDEX. */
	int64_t time_ns;
	uint64_t count;
	double share;
	char *words; /* "waiting for vda" */
};

typedef VECTOR(struct limit) limit_vector;
typedef VECTOR(char *) sentence_vector;

struct finding {
	enum verdict verdict;
	char *summary;
	int64_t from_ns, to_ns;
	index_vector members; /* The flow's vertices. */
	index_vector knot;    /* Vertices, in the order of its cycle where it is one. */
	bool knot_is_sink, knot_is_cycle;
	index_vector waits;    /* Edges, best first. */
	limit_vector limits;   /* Best first. */
	sentence_vector notes; /* Evidence, and what the trace cannot tell. */
	char *advice;          /* Or NULL. */
};

struct result {
	const struct graph *graph;
	char *subject;                   /* What was looked at: "postgres (8 threads) + pgbench". */
	bool *in_scope;                  /* For each vertex. */
	VECTOR(struct finding) findings; /* Best first; never empty. */
	index_vector idle;               /* Vertices in scope that are in no finding. */
	uint64_t idle_threads;
	int64_t idle_wait_ns;
	warning_vector warnings;
};

const char *resource_name(enum resource resource);
const char *verdict_name(enum verdict verdict);
const char *kind_name(enum kind kind);

void finding_release(struct finding *finding);
void result_free(struct result *result);
DEFINE_AUTO(struct result, result_free)
