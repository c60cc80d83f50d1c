/* The part of the answer that is about slow requests and stalls. */
#pragma once

#include "analyzer/findings/result.h"
#include "analyzer/requests/tail.h"
#include "analyzer/requests/turns.h"

/* Where requests are while their holder is busy elsewhere. */
struct waiting {
	const struct activity *wait; /* NULL unless they wait for another thread. */
	struct location where;
};

struct slow_cause {
	const struct tail_cause *facts;
	limit_vector limits; /* What the holder did. The first stands for the cause. */
	struct waiting waiting;
	struct location caller; /* Where the server calls the holder, if that is another program. */
	struct tasks tasks;     /* Of the server, during the stalls. */
	bool holds_lock; /* The holder is of the waiters' own program, and not one that it calls. */
	bool is_unread;  /* They lay in their sockets. */
	struct location other_at; /* The code of a rival, or of a neighbour at the disk. */
	struct fix setting;       /* Its cause is NULL unless that has a remedy of its own. */

	double share;              /* Of the time by which slow requests exceed the median. */
	bool is_steady;            /* It holds some request up for most of the time. */
	uint64_t times;            /* Stalls that overlap count once. */
	int64_t first_ns;          /* When the first of those began. */
	int64_t each_ns, every_ns; /* Medians. The second is 0 for one time. */
};

struct service {
	const struct endpoint *endpoint; /* NULL for the stalls that were found without one. */
	char *name;      /* Its program's, with the host if there are several. NULL likewise. */
	uint32_t vertex; /* Of its readers; or NO_INDEX. */
	struct tail tail;
	bool is_explained;    /* Otherwise it has only its percentiles. */
	bool hides_slow_ones; /* Among the unmatched. */
	bool has_hung;        /* It has stopped reading. */
	limit_vector typical;
	VECTOR(struct slow_cause) causes; /* Parallel to the tail's. */
};

struct listed_stall {
	const struct stall *stall;
	const struct slow_cause *cause;
};

struct services {
	VECTOR(struct service) all; /* Those with a slow tail first, and of those the outermost. */
	struct service stalled;
	turn_vector turns;
	VECTOR(struct listed_stall) stalls; /* In time order. */
	const struct service *news;         /* The first that has a cause to report, or NULL. */
	bool leads;                         /* That news matters more than the first finding. */
};

/* Requests that wait for a lock have not merely come at once. */
static inline bool slow_cause_is_burst(const struct slow_cause *cause)
{
	return cause->facts->is_burst &&
	       !(cause->waiting.wait && cause->waiting.wait->kind == WAIT_LOCK);
}

/* Of the programs in the result's scope. Its findings must be ranked. */
struct services *services_find(const struct result *result);
void services_free(struct services *services);

/* For this folder. */
struct slow_cause slow_cause_make(const struct tail *tail, const struct tail_cause *facts);
struct waiting waiting_behind(const struct graph *graph, const struct tally *origins);
