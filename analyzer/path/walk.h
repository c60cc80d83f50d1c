/* Walks back in time along whatever a thread was waiting for, and shows each step to a visitor. */
#pragma once

#include "analyzer/path/flows.h"

enum resource {
	RESOURCE_CPU,
	RESOURCE_RUNQUEUE,
	RESOURCE_THROTTLED,
	RESOURCE_WAKEUP,
	RESOURCE_DISK, /* From here on, the thread is blocked. */
	RESOURCE_NETWORK,
	RESOURCE_TIMER,
	RESOURCE_UNKNOWN,
};

/* One stretch of the path: whose time it was, and what that went on. */
struct step {
	struct interval time;
	uint32_t vertex, on; /* on is the device or the rival, or NO_INDEX. */
	enum resource resource;
	uint32_t thread; /* The one that ran or waited; but in a request, any rival. */
	const struct activity *within; /* The wait whose call it is in, or NULL. */
	const struct activity *origin; /* What the flow's own thread did meanwhile. */
	const struct activity *behind; /* The innermost wait that led here, or NULL. */
};

struct visitor {
	void (*visit)(void *context, const struct step *step); /* Latest first. */
	void *context;
};

/* It keeps its place in each track, so one serves many walks. */
struct walker *walker_new(const struct flows *flows);
/* One that walks without flows only. */
struct walker *walker_for_requests(const struct graph *graph);
const struct graph *walker_graph(const struct walker *walker);
void walker_free(struct walker *walker);
DEFINE_AUTO(struct walker, walker_free)

/*
 * From a thread at the end of the period. Returns how far back it got: a gap or a birth stops it.
 * Without a flow, it follows one request: it comes back from each wait, and leaves clients alone.
 */
int64_t walk_from(struct walker *walker, const struct flow *flow, uint32_t thread,
		  struct interval period, struct visitor visitor);
/* The flow's critical path, from whichever of its threads ran last. Returns what that spans. */
struct interval walk_flow(struct walker *walker, const struct flow *flow, struct interval period,
			  struct visitor visitor);

/* The step that an activity is by itself, without its time. A wait for a thread is unknown. */
struct step walk_step_of(const struct graph *graph, const struct activity *activity,
			 uint32_t waker);
/* The same for the time that its message is on the wire. Both ways count for the caller. */
struct step walk_flight_of(const struct graph *graph, const struct activity *wait);
const char *resource_name(enum resource resource);

/* Whether the thread is waiting for any of several things, as an event loop does. */
static inline bool is_loop_wait(const struct thread *thread, const struct activity *wait)
{
	/* One that watches sockets and never reads them does so for other threads. */
	bool has_many = thread->traffic ? thread->traffic->interleavings : wait->trigger;
	return cause_is(wait->cause.name, "runtime.idle") ||
	       (has_many && cause_is(wait->cause.name, "event."));
}
