/* The answer: one plain struct, which the output formats only render. Its texts are not escaped. */
#pragma once

#include "analyzer/diagnose/counters.h"
#include "analyzer/diagnose/progress.h"
#include "analyzer/diagnose/route.h"

enum verdict {
	VERDICT_LIMITED,
	VERDICT_SERIALISED,
	VERDICT_OUTSIDE,
	VERDICT_UNSATURATED,
	VERDICT_STOPPED,
	VERDICT_UNDECIDED,
};

/* Where in the code. Each member is NULL if it is not known. */
struct location {
	const char *call;
	const frame_vector *frames;
	const struct site *site;
	char *object; /* The lock or the file. */
	char *trail;  /* The program's innermost frames: "commit (log.c:80) < main". */
};

/* How much of some waiting has a stack. */
struct evidence {
	int64_t sampled_ns, inferred_ns;
};

/* The waits of one edge at one site, or those that are left. */
struct wait {
	const struct edge *edge;
	uint64_t count, open_count;
	int64_t wait_ns, weight_ns;
	struct location where, waker;
	struct evidence evidence;
};

struct hot_function {
	const char *name;
	bool in_kernel;
	uint64_t samples;
	double share; /* Of its limit. */
};

/* What a change is worth. */
struct prediction {
	const char *withheld;    /* Why there is none, or NULL. */
	double gain, phase_gain; /* Throughput ratios: over the whole run, and within the phase. */
	bool is_cut_short;       /* The wall comes well before the change is used up. */
	uint32_t wall; /* The group that limits it afterwards; NO_INDEX for the CPUs, or unknown. */
	enum resource wall_resource;
};

#define NO_PREDICTION ((struct prediction){ .wall = NO_INDEX })

/* One thing that the critical path is spent on. */
struct limit {
	uint32_t vertex;
	enum resource resource;
	uint32_t on;        /* The device or rival that it waits for, or NO_INDEX. */
	bool is_interrupts; /* CPU time that interrupts took from the group. */
	const char *scope;  /* The named scope that it is in, or NULL. */
	int64_t time_ns;
	int64_t waited_ns; /* The part of that spent blocked. */
	uint64_t count;    /* Operations on the path. */
	double rate;       /* A second, on the path or off it; 0 for time that is not operations. */
	double share;
	struct prediction prediction; /* If it took half the time. */
	char *words;                  /* "waiting for vda" */
	struct location where;
	struct evidence evidence;
	VECTOR(struct hot_function) hot; /* Hottest first. */
};

struct count {
	uint32_t vertex;
	enum counter counter;
	struct counter_total total;
};

typedef VECTOR(struct limit) limit_vector;
typedef VECTOR(char *) sentence_vector;

struct finding {
	enum verdict verdict;
	char *summary;
	int64_t from_ns, to_ns;
	uint32_t phase, phases; /* Counted from 1. */
	bool looks_paced;
	struct progress_rate progress; /* Its most frequent progress point; no name if none. */
	index_vector members;          /* The flow's vertices. */
	index_vector knot;             /* Vertices, in the order of its cycle where it is one. */
	bool knot_is_sink, knot_is_cycle;
	index_vector edges;          /* Within the knot or into the sink, best first. */
	VECTOR(struct wait) waits;   /* The same by site. */
	int64_t waited_ns;           /* In those waits, and in the limits that are waits. */
	struct evidence evidence;    /* For that time. */
	VECTOR(struct count) counts; /* For the groups that limit it. */
	limit_vector limits;         /* Best first. */
	sentence_vector notes;       /* Evidence, and what the trace cannot tell. */
	char *advice;                /* Or NULL. */
	char *outlook; /* The first limit's prediction, or the asked one, in words; or NULL. */
	bool is_asked;
	struct prediction asked; /* For --what-if. */
	struct route route;      /* Empty unless asked for. */
};

/* Where a group that was set aside does most of its waiting. */
struct idler {
	uint32_t vertex;
	int64_t wait_ns;
	struct location where;
};
typedef VECTOR(struct finding) finding_vector;

struct result {
	const struct graph *graph;
	char *subject;               /* What was looked at: "postgres (8 threads) + pgbench". */
	bool *in_scope;              /* For each vertex. */
	VECTOR(struct idler) idlers; /* The first few of those that have a stack. */
	finding_vector findings;     /* Best first; never empty. */
	size_t flow_count;           /* How many flows they are of. */
	index_vector idle;           /* Vertices in scope that are in no finding. */
	rate_vector progress;        /* Of the whole scope and window. */
	uint64_t idle_threads;
	int64_t idle_wait_ns;
	warning_vector warnings;
	size_t grave_warnings; /* The first so many bear on the answer; the rest only on names. */
};

const char *resource_name(enum resource resource);
const char *verdict_name(enum verdict verdict);
const char *kind_name(enum kind kind);

void location_release(struct location *location);
void finding_release(struct finding *finding);
void result_free(struct result *result);
DEFINE_AUTO(struct result, result_free)
