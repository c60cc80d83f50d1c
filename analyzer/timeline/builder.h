/* The state shared by the parts that build a timeline. Private to this folder. */
#pragma once

#include "analyzer/timeline/patches.h"
#include "analyzer/timeline/timeline.h"

/* Stands for a thread where a CPU is idle; NO_INDEX means that we do not know who is on it. */
#define IDLE_THREAD (NO_INDEX - 1)

enum phase {
	PHASE_UNSEEN, /* No event yet, or none since a gap. The next one says what it was doing. */
	PHASE_RUNNING,
	PHASE_RUNNABLE,
	PHASE_BLOCKED,
	PHASE_WOKEN, /* Its wait is written down only once it runs. */
	PHASE_ENDED,
};

/* Whether a thread's entries to a CPU were followed by its leaving it. */
struct pairing {
	uint32_t unpaired_entries;
	bool has_left; /* Ever. */
};

/* What a thread is in the middle of. */
struct progress {
	enum phase phase;
	int64_t since_ns; /* Its track reaches this far. */
	uint32_t flags;   /* For the open segment. */
	uint32_t cpu;

	uint32_t waker; /* NO_INDEX, or the actor behind a waking not yet acted on. */
	int64_t woken_ns;
	int64_t ran_since_wait_ns;
	int64_t burst_until_ns; /* On that same clock; 0 if it has woken nobody. */
	bool may_retry;         /* It has woken nobody since its last wait. */
	bool woke_in_vain;      /* By its own mark. */

	struct wait_facts wait_facts; /* For the open wait. */
	uint32_t socket; /* The one that the open wait is at, as the events name it; or 0. */
	uint32_t recent_spots[2]; /* Ordinals, the latest first. */
	/* Since its latest wait, as far as its switches tell. */
	enum user_mode user_mode;

	struct pairing pairing;
	int64_t first_seen_ns;
	uint32_t stretch;  /* The latest in which it is known to have existed. */
	char raw_name[16]; /* As the latest event had it, if that was in full: quick to compare. */
	char listed_state; /* From /proc, until an event knows better; or 0. */
	bool has_run, is_exiting, is_tracked;
};

struct cpu_progress {
	uint32_t current;
	uint32_t entered; /* At its latest switch, or unseen since; or NO_INDEX. */
	int64_t left_tid; /* At its latest switch; or -1. */
	bool has_switched;
	int64_t since_ns, latest_event_ns;
	uint32_t interrupt_depth;
	int64_t interrupted_ns; /* When the outermost began. */
};

struct builder {
	struct timeline *timeline;
	struct timeline_options *options; /* A copy: a late start narrows the window. */
	const struct recording *metadata;
	int64_t now_ns;
	int64_t killed_ns; /* When a thread last got a fatal signal, or 0. */

	VECTOR(struct progress) progress; /* Parallel to the timeline's threads. */
	VECTOR(struct cpu_progress) cpus;
	struct map thread_by_tid, process_by_pid, work_by_pair, cgroup_by_id;
	struct keys spot_keys, endpoint_keys, peer_keys;
	struct pairing idle_pairing;
	struct wakers *wakers;
	struct sockets *sockets;
	struct marks *marks;
	patch_vector patches;
	index_vector tracked; /* Threads whose state a gap would end. */

	/* During a pause or a loss, on any CPU, no state on any CPU can be trusted. */
	bool is_blind, is_paused;
	bool loss_is_open; /* It lasts until the next event. */
	int64_t blind_from_ns, loss_until_ns, sighted_ns;
	uint32_t stretch;
	size_t gaps_passed; /* Of the options'. */
};

static inline struct thread *builder_thread(struct builder *builder, uint32_t thread)
{
	return &builder->timeline->threads.items[thread];
}

static inline struct progress *builder_progress(struct builder *builder, uint32_t thread)
{
	return &builder->progress.items[thread];
}

static inline struct source *builder_source(struct builder *builder, uint32_t source)
{
	return &builder->timeline->sources.items[source];
}

static inline bool is_real_thread(uint32_t thread)
{
	return thread < IDLE_THREAD;
}

/* The part of a stretch of time that lies within the window. */
static inline int64_t builder_clip(const struct builder *builder, int64_t start_ns, int64_t end_ns)
{
	return GREATER(LESSER(end_ns, builder->options->to_ns) -
			       GREATER(start_ns, builder->options->from_ns),
		       0);
}

static inline bool builder_in_window(const struct builder *builder)
{
	return builder->now_ns >= builder->options->from_ns &&
	       builder->now_ns <= builder->options->to_ns;
}

/* Returns the new source's index. */
uint32_t builder_add_source(struct builder *builder, enum kind kind, struct span name);
/* Returns their sum so far; or NULL if this does not count. */
struct work *builder_add_work(struct builder *builder, uint32_t source, uint32_t thread,
			      uint64_t bytes);
/* Appends the part of the segment that lies within the window. */
static inline void builder_append(const struct builder *builder, struct track *track,
				  struct segment segment)
{
	/* A wait of no length still counts as a wait. */
	bool counts_anyway = segment.state == STATE_BLOCKED && !segment_ns(&segment) &&
			     !(segment.flags & (SEGMENT_OPEN_START | SEGMENT_OPEN_END));
	segment.start_ns = GREATER(segment.start_ns, builder->options->from_ns);
	segment.end_ns = LESSER(segment.end_ns, builder->options->to_ns);
	if (segment_ns(&segment) > 0 || (counts_anyway && segment_ns(&segment) == 0))
		track_append(track, &segment);
}
