/* Finds the group that does too little at a time, and says what more at a time is worth. */
#pragma once

#include "analyzer/predict/replay.h"
#include "analyzer/predict/room.h"
#include "analyzer/waits/backlog.h"

enum shortage {
	SHORTAGE_NONE,
	SHORTAGE_WORKERS, /* Work queues for the group, and none of it is free. */
	SHORTAGE_LOOP,    /* The same, for an event loop that blocks. */
	SHORTAGE_SERIAL,  /* Nothing queues: it makes its own work, and waits for each job. */
	SHORTAGE_CALLS,   /* It takes every request, but lets only a few call the next program. */
	SHORTAGE_POOL,    /* Its threads queue for one of a few things. */
	SHORTAGE_LOCK,    /* They queue for one. */
};

struct crew {
	enum shortage shortage;
	uint32_t vertex;
	double size, workers;         /* Its threads, and how many jobs get on at a time. */
	double queued;                /* Requests or threads that wait for it; 0 if unknown. */
	double spinning;              /* The threads among those that keep their CPU. */
	double most_gain;             /* Until all that queues is served; or infinite. */
	const struct activity *wait;  /* What a job mostly waits in, or NULL. */
	double waiting_share;         /* Of a job's time. */
	double path_share;            /* With that of the programs that it calls. */
	uint32_t starved;             /* A group that waits for it, or NO_INDEX. */
	const struct activity *queue; /* At a pool or a lock: the wait for it, or NULL. */
	const char *interpreter;      /* The one whose own lock it is, as "Python"; or NULL. */
	bool is_tied;                 /* The wait is for each worker's own client. */
	bool pipelines;   /* Each worker has several calls in flight, and no trace says how many. */
	bool is_of_tasks; /* It is a runtime's tasks that queue, and not threads. */
	uint32_t spin_stack; /* Or NO_INDEX. */
};

/* One call at a time is more often a lock than a pool of one, and both are mended alike. */
static inline bool crew_takes_turns(const struct crew *crew)
{
	return crew->shortage == SHORTAGE_LOCK ||
	       (crew->shortage == SHORTAGE_CALLS && crew->workers == 1);
}

struct estimate {
	double gain, at_most; /* Ratios of throughput. */
	bool is_bound;        /* The gain itself may be less. */
	struct room room;
};

/* Whether it mostly makes a call before it has the answer to the last on that connection. */
bool crew_pipelines(const struct census *census, const struct load *caller);
/* queue is the wait of a group that is known to take turns, or NULL. */
struct crew crew_find(const struct path *path, const struct census *census,
		      const struct activity *queue);
/* For tasks that queue in the group's process. */
struct crew crew_of_tasks(const struct backlog *backlog, uint32_t group);
/* For that many jobs at a time. An infinite number does away with a lock. */
struct estimate crew_estimate(const struct census *census, const struct crew *crew, double workers);
struct estimate estimate_within(struct room room, double gain, bool is_bound);
