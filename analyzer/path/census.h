/* What the threads of each group of a flow are taken up with, on the path or off it. */
#pragma once

#include "analyzer/path/flows.h"

/* A thread that blocks for each answer has at most one call open. This allows for noise. */
#define MOST_CALLS_OF_BLOCKER 1.1

enum use {
	USE_FREE, /* It waits for work, or for room to pass its work on. */
	USE_RUNNING,
	USE_RUNNABLE,
	USE_OWN_WAIT, /* For a device, a timer or the kernel. */
	USE_CALL,     /* For another program's answer, and it can do nothing else meanwhile. */
	USE_QUEUE,    /* For its turn at a lock or a pool. */
	USE_COUNT,
};

/* All figures are averages over time: numbers of threads, or of requests. */
struct load {
	uint32_t vertex;
	double size, in[USE_COUNT];
	const struct activity *longest[USE_COUNT]; /* The wait with most of that time, or NULL. */
	uint64_t waits[USE_COUNT];                 /* Over the whole window. */

	/* From sockets; 0 where the input does not tell. */
	uint64_t requests, calls, connections, kept_connections;
	uint64_t piled_requests, piled_calls; /* With another under way on the same connection. */
	double request_rate, call_rate, unread, serving, calling;
	bool multiplexes;    /* Each thread takes turns among connections: an event loop. */
	bool is_tied;        /* Each stays with one client, however slow, while others queue. */
	bool holds_for_pool; /* Requests queue in it for its few connections to the next program. */
};

struct census {
	const struct flows *flows;
	const struct flow *flow;
	struct interval span;
	VECTOR(struct load) loads; /* For each member. */
	struct map load_of;        /* By vertex. */
	struct map uses;           /* By activity. */
	struct tally times;        /* Nanoseconds within the span, by activity. */
	int64_t seen_ns;
};

void census_measure(struct census *census, const struct flows *flows, const struct flow *flow,
		    struct interval span);
void census_release(struct census *census);
/* NULL for a vertex that is no member. */
const struct load *census_load(const struct census *census, uint32_t vertex);
/* For a wait of a member. */
enum use census_use(const struct census *census, const struct activity *wait);
/* Whether the sockets show requests that queue in a member, though little may be running. */
bool census_has_queue(const struct census *census);
/* How many threads are in that activity. */
double census_threads(const struct census *census, const struct activity *activity);
/* Of the span. */
double census_busy_share(const struct census *census, const struct source *device);

static inline double load_taken(const struct load *load)
{
	return load->size - load->in[USE_FREE];
}

/* Of a worker that is tied to one client. That client's hanging up, or a timeout, ends some. */
static inline bool is_wait_for_client(const struct activity *wait)
{
	const char *cause = wait->cause.name;
	return cause_is(cause, "socket.write") ||
	       (wait->kind == WAIT_SLEEP && wait->in_event_loop) ||
	       (wait->trigger != TRIGGER_REPLY &&
		(cause_is(cause, "socket.read") || cause_is(cause, "event.poll")));
}

/* The group that ends the wait, or NO_INDEX. */
static inline uint32_t waker_group(const struct activity *wait)
{
	return actor_is_thread(wait->waker) ? actor_index(wait->waker) : NO_INDEX;
}
