/*
 * What each wait means: its stack, kind, cause and effective waker. That is decided here, once.
 * The later stages look it up, and a new source of facts is one more input to this folder.
 */
#pragma once

#include "analyzer/waits/inference.h"

enum ending {
	ENDED_BY_WAKER,
	ENDED_EARLY,   /* By a timeout, after which the thread went on waiting. */
	ENDED_LOOKING, /* By a timeout. What the thread then found, whoever ran last had done. */
	ENDED_UNSEEN,  /* The waker, if there is one, holds the lock that it waits for. */
};

/* Time that is alike in every way: one group running, or waiting with one stack for one waker. */
struct activity {
	uint32_t group;
	enum state state;
	struct placement place;
	/* Actors, in which a group's number stands for a thread. */
	uint32_t logged_waker, waker;
	enum wait_kind kind;
	enum ending ending;
	enum trigger trigger;
	const struct wire *wire; /* That the waker's messages cross, or NULL. */
	const struct peer *peer; /* The unrecorded machine that ends most of it, or NULL. */
	bool has_other_peers;
	struct cause cause;
	uint32_t flags;       /* Spin, uninterruptible or by packet; SEGMENT_OPEN if lifelong. */
	bool is_presumed;     /* The waker is only the likeliest holder. */
	bool in_event_loop;   /* A timeout, at a place where other threads end waits too. */
	uint32_t first_alike; /* It differs at most in the kernel's frames, or in being sampled. */

	uint64_t count, open_count;
	uint32_t call_site;       /* Its group and site, among the waits' call sites. */
	uint64_t fruitless_count; /* It then did next to nothing, and waited again. */
	uint64_t spread;          /* One bit for each 64th of the window in which one ended. */
	int64_t wait_ns, longest_ns;
	int64_t flight_ns; /* The part of wait_ns in which the message was on the wire. */
};

/* The system calls that one group made at one site, where the input tells them apart. */
struct call_site {
	uint64_t calls, waits;
	uint64_t latest_call;
};

struct waits {
	const struct timeline *timeline;
	const struct sample_index *index;
	struct stacks *stacks;
	const struct groups *groups;
	VECTOR(struct activity) activities; /* It begins with one for each state of each group. */
	VECTOR(struct call_site) call_sites;
	index_vector *of_group; /* The activities that are its waits. */
	uint32_t *of_wait;      /* By thread, then in the order of its track. */
	struct map wakers; /* Likewise: the effective ones, where they differ from those logged. */
	size_t *first_of;  /* For each thread: where its part of that begins. */
	bool *is_poller;   /* For each group: it looks for work on a timer, and seldom finds any. */
};

/* The arguments must outlive the waits. */
struct waits *waits_classify(const struct sample_index *index, const struct groups *groups);
void waits_free(struct waits *waits);
/* For this folder: gives each activity its kind and cause, once all are counted. */
void waits_settle(struct waits *waits);
/* For this folder: gives the settled activities their peers. */
void waits_name_peers(struct waits *waits);

/* For these two, the cursor stands on a wait of the thread. */
static inline uint32_t waits_number(const struct waits *waits, uint32_t thread,
				    const struct cursor *cursor)
{
	return waits->of_wait[waits->first_of[thread] + cursor->waits_before];
}

/* The activity's waker as one thread, where it is a group and that thread is known. */
static inline uint32_t waits_waker(const struct waits *waits, uint32_t thread,
				   const struct cursor *cursor)
{
	uint32_t waker = waits->activities.items[waits_number(waits, thread, cursor)].waker;
	if (!actor_is_thread(waker) || actor_is_thread(cursor->segment.other))
		return actor_is_thread(waker) ? cursor->segment.other : waker;
	waker = map_get(&waits->wakers, waits->first_of[thread] + cursor->waits_before);
	return waker == NO_INDEX ? cursor->segment.other : waker;
}

/* What the thread is doing where the cursor stands. */
static inline const struct activity *waits_activity(const struct waits *waits, uint32_t thread,
						    const struct cursor *cursor)
{
	enum state state = cursor->segment.state;
	return &waits->activities.items[state == STATE_BLOCKED
						? waits_number(waits, thread, cursor)
						: waits->groups->of[thread] * STATE_COUNT + state];
}

/* Never NULL, but all its members are for a wait without a stack. */
static inline const struct site *waits_site(const struct waits *waits, const struct activity *wait)
{
	static const struct site nowhere = { .user_stack = NO_INDEX };
	return wait->place.site == NO_INDEX ? &nowhere
					    : &waits->index->sites.items[wait->place.site];
}
