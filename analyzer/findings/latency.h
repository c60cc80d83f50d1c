/* Waits added up by cause: one plain struct, which outputs only render. Texts are not escaped. */
#pragma once

#include "analyzer/graph/graph.h"

enum {
	LATENCY_MOST_WAKERS = 3
};

struct latency_waker {
	const char *label; /* NULL ends the list early. */
	double share;      /* Of the row's total. */
};

struct latency_row {
	const char *cause;
	bool is_idle;
	uint64_t count;
	uint64_t open_count; /* Waits whose start or end we did not see: they were longer. */
	int64_t max_ns, avg_ns, total_ns;
	bool max_is_open;
	double sampled_share, inferred_share;             /* Of the total; the rest has no stack. */
	struct latency_waker wakers[LATENCY_MOST_WAKERS]; /* Best first. */
};

/* Idling comes after the rest, in every order. */
typedef VECTOR(struct latency_row) latency_row_vector;

struct latency_process {
	int32_t pid;             /* The thread's own id, where its process is unknown. */
	const char *name, *host; /* The host may be NULL. */
	const char *label;       /* The name, with the host if there are several. */
	latency_row_vector rows;
	struct latency_row overall; /* All its waits but idling; it has no cause and no wakers. */
};

/* It borrows nothing, so it may outlive the graph. */
struct latency {
	int64_t observed_ns;
	bool is_refused;         /* The trace allows no rows. */
	latency_row_vector rows; /* For the whole scope. */
	VECTOR(struct latency_process) processes;
	bool has_stacks;
	double sampled_share, inferred_share; /* Of the time spent blocked. */
	double unplaced_share;                /* Of that, idling aside: what has no stack. */
	struct names names;
};

enum latency_order {
	LATENCY_BY_TOTAL,
	LATENCY_BY_MAX,
	LATENCY_BY_AVG,
	LATENCY_BY_COUNT,
	LATENCY_ORDER_COUNT,
};

/* in_scope is for each vertex. It comes sorted by total. */
struct latency *latency_make(const struct graph *graph, const bool *in_scope);
void latency_free(struct latency *latency);
DEFINE_AUTO(struct latency, latency_free)

/* Sorts the processes and every list of rows, greatest first. */
void latency_sort(struct latency *latency, enum latency_order order);
