/* The wait-for graph. An edge points from the waiter to what it waits for. */
#pragma once

#include "analyzer/graph/groups.h"
#include "analyzer/waits/waits.h"
#include "common/side_task.h"
#include "common/tally.h"

struct vertex {
	enum kind kind;
	uint32_t host;    /* Or NO_INDEX, as for a source. */
	bool spans_hosts; /* Of that one's tier. */
	char *name;
	char *label; /* The name, with its host if there are several, and made distinct. */
	char *title; /* As its user knows it: "train.py (pid 41)". */
	const struct source *source; /* NULL for threads. */

	index_vector threads;
	uint8_t roles;
	bool in_kernel, is_recorder, is_short_lived;
	uint32_t first_alike; /* The first vertex with the same label. */
	bool has_namesake;    /* So its label has its id. */
	bool is_stream;       /* Short-lived, and so many that this is a way of working. */
	double size;          /* How many threads it has at a time; at least 1. */
	int64_t life_ns, running_ns, runnable_ns, interrupt_ns; /* Summed over its threads. */
	uint64_t progress_points;
	const char *command; /* If it is of one process, and that was recorded; or NULL. */
};

struct edge {
	uint32_t from, to;
	uint64_t count;
	uint64_t open_count; /* Waits whose start or end we did not see. */
	int64_t wait_ns, weight_ns;
	int64_t idle_ns;    /* The part of both that is a pseudo thread's idling. */
	int64_t spin_ns;    /* The part of wait_ns that is marked spinning. */
	index_vector parts; /* Those of its waits that have a site. */
};

/* The waits of one edge at one site. */
struct edge_part {
	uint32_t site;
	uint64_t count, open_count;
	int64_t wait_ns, weight_ns, sampled_ns;
	struct tally stacks, waker_stacks; /* Nanoseconds by stack. */
};

struct graph {
	const struct timeline *timeline;
	const struct policy *policy;
	const struct waits *waits;
	enum grouping grouping;
	VECTOR(struct vertex) vertices; /* The groups lead, in their own order. */
	const uint32_t *vertex_of_thread;
	uint32_t *vertex_of_source; /* Both: NO_INDEX for those that have none. */

	struct side_task *edge_maker; /* The rest belongs to it, until graph_await_edges. */
	VECTOR(struct edge) edges;    /* Heaviest first. */
	index_vector *edges_out;      /* For each vertex, in the same order. */
	VECTOR(struct edge_part) parts;
	struct map edge_by_ends, part_by_key;
};

/*
 * The waits must outlive the graph. Weighing the edges takes a sweep over all waits, and the
 * critical path needs only the vertices, so the edges are still being made when this returns.
 */
struct graph *graph_build(const struct waits *waits, const struct selection *selection,
			  enum grouping grouping);
/* Comes before any use of the edges, on the thread that built the graph. A result's has them. */
void graph_await_edges(const struct graph *graph);
void graph_free(struct graph *graph);
DEFINE_AUTO(struct graph, graph_free)

/* NULL if there is none. */
const struct edge *graph_find_edge(const struct graph *graph, uint32_t from, uint32_t to);

static inline const struct vertex *graph_vertex(const struct graph *graph, uint32_t vertex)
{
	return &graph->vertices.items[vertex];
}

/* For a group. */
static inline const struct host *graph_host_of(const struct graph *graph, uint32_t group)
{
	return &graph->timeline->hosts.items[graph_vertex(graph, group)->host];
}

static inline const struct tier *graph_tier_of(const struct graph *graph, uint32_t group)
{
	return timeline_tier_of(graph->timeline, graph_vertex(graph, group)->host);
}

/* How many hosts it is on, as far as their limits go. */
static inline double graph_count_hosts(const struct graph *graph, uint32_t group)
{
	return graph_vertex(graph, group)->spans_hosts
		       ? (double)graph_tier_of(graph, group)->hosts.count
		       : 1;
}

/* The name, with the vertex's host or tier if there are several hosts. The caller frees it. */
static inline char *graph_name_at(const struct graph *graph, const struct vertex *vertex,
				  const char *name)
{
	return (vertex->spans_hosts ? timeline_name_in_tier : timeline_name_on)(graph->timeline,
										vertex->host, name);
}

static inline bool graph_cpus_are_full(const struct graph *graph, uint32_t group)
{
	const struct tier *tier = graph_tier_of(graph, group);
	return tier->cpus > tier->hosts.count &&
	       tier->busy_cpus >= graph->policy->saturated_share * tier->cpus;
}

/* For groups. */
static inline bool graph_are_namesakes(const struct graph *graph, uint32_t a, uint32_t b)
{
	return graph_tier_of(graph, a) == graph_tier_of(graph, b) &&
	       strcmp(graph_vertex(graph, a)->name, graph_vertex(graph, b)->name) == 0;
}

/* NULL unless the vertex is the network between two hosts. Accepts NO_INDEX. */
static inline const struct wire *graph_wire_at(const struct graph *graph, uint32_t vertex)
{
	const struct source *source =
		vertex == NO_INDEX ? NULL : graph_vertex(graph, vertex)->source;
	return source ? source->wire : NULL;
}

/* That of its first thread; NO_INDEX if unknown. */
static inline uint32_t graph_process_of(const struct graph *graph, uint32_t group)
{
	return graph->timeline->threads.items[graph->waits->groups->first[group]].process;
}

/* That of its first thread; NULL if unknown. Equal names are equal pointers. */
static inline const char *graph_program_of(const struct graph *graph, uint32_t group)
{
	return timeline_program_of(
		graph->timeline,
		&graph->timeline->threads.items[graph->waits->groups->first[group]]);
}

static inline uint32_t graph_vertex_of(const struct graph *graph, uint32_t actor)
{
	return (actor_is_thread(actor) ? graph->vertex_of_thread
				       : graph->vertex_of_source)[actor_index(actor)];
}

/* The same for one of an activity's wakers. */
static inline uint32_t graph_vertex_of_waker(const struct graph *graph, uint32_t waker)
{
	return actor_is_thread(waker) ? actor_index(waker) : graph_vertex_of(graph, waker);
}

/* For this folder: adds the edge if it is missing. */
struct edge *graph_add_edge(struct graph *graph, uint32_t from, uint32_t to);
