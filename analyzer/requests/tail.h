/* Why some requests are slow: what they spend beyond the typical ones, and who holds them up. */
#pragma once

#include "analyzer/requests/holders.h"
#include "analyzer/requests/percentiles.h"

/* One time that something held requests up. */
struct stall {
	struct holder holder;
	const struct request *worst; /* The one that it held longest. */
	struct interval time;        /* From the first to the last step in which it did. */
	int64_t held_ns;             /* The sum of those steps. */
	int64_t began_ns;            /* When the first of those behind it arrived. */
	int64_t reach_ns;            /* Its last step in any request. */
	int64_t drained_ns;          /* When the last of those behind it was answered. */
	uint64_t held_up;
	uint64_t like_it;  /* Requests elsewhere that were not walked, and are taken to be alike. */
	int64_t excess_ns; /* Of all those, beyond the median. */
	uint32_t root;     /* The first stall since there was last no slow request. */
	uint32_t cause;    /* Or NO_INDEX. */
};

/* Whoever floods the disk while the holder waits for it. */
struct neighbour {
	uint32_t vertex; /* Or NO_INDEX. */
	double share;    /* Of the bytes. */
	struct tally stacks;
};

/* The stalls that have one holder, doing one thing. */
struct tail_cause {
	struct holder holder;
	index_vector stalls; /* In time order. */
	uint64_t requests;
	int64_t excess_ns;
	/* These are of the holder's steps, in the worst request of each stall. */
	struct costs costs;
	struct tally stacks, functions, hosts; /* Nanoseconds in each. */
	struct tally behind;                   /* By activity: the waits that led straight to it. */
	int64_t unread_ns;
	struct tally origins; /* What all its requests were doing meanwhile, as in a cost. */
	int64_t brought_ns;   /* The excess of the causes that only follow it. */
	bool follows;

	bool matters;
	bool queues;   /* Requests wait behind it, and are not only slow by themselves. */
	bool is_burst; /* Nothing stalled: the thread kept answering, but too many came at once. */
	int64_t p99_without_ns;
	struct neighbour neighbour;
};

struct slow_request {
	const struct request *request;
	uint32_t stall;
};

struct tail {
	const struct graph *graph;
	const struct request *requests;
	size_t count;
	int64_t p50_ns, p99_ns, max_ns;
	int64_t slow_ns; /* A request that takes longer is slow. */
	struct costs typical;
	struct tally typical_ns; /* Of one request, by holder_key. */

	VECTOR(struct slow_request) slow; /* In order of arrival. */
	int64_t excess_ns;
	int64_t troubled_ns; /* The time in which any was under way. */
	VECTOR(struct stall) stalls;
	struct tally origins; /* By stall and activity. */
	VECTOR(struct tail_cause)
	causes;          /* The costliest first, but those that matter before the rest. */
	size_t reported; /* How many matter. Only they have a prediction. */
};

/* The requests must outlive the tail. Without a walker, it gets only its percentiles. */
void tail_of_requests(struct tail *tail, struct walker *walker, const struct graph *graph,
		      const struct request *requests, size_t count);
/* The same where only the slow ones are given, as those of turns.h. */
void tail_of_turns(struct tail *tail, struct walker *walker, const struct graph *graph,
		   const struct request *turns, size_t count);
void tail_release(struct tail *tail);

/* The rest is for this folder. */

/* Gives each slow request its stall. */
void stalls_find(struct tail *tail, struct walker *walker);
/* Gives the stalls their causes. */
void causes_find(struct tail *tail, struct walker *walker);
/* Decides which matter, and sorts them. The stalls still have their causes' earlier numbers. */
void causes_rank(struct tail *tail);
void cause_release(struct tail_cause *cause);
void neighbour_find(const struct tail *tail, struct walker *walker, struct tail_cause *cause);
