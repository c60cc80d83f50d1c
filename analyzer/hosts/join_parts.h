/* The state of a join. Private to this folder. */
#pragma once

#include "analyzer/hosts/join.h"
#include "analyzer/timeline/lives.h"

/* The unknown waker and the timer lead each timeline's sources, and all hosts share them. */
enum {
	SHARED_SOURCES = 2
};

/* Where a host's things begin among those of all. */
struct firsts {
	uint32_t thread, process, source, cpu, spot, cgroup, connection;
};

/* What a host did not see, as the first reading of it showed. Zeroed unless the gaps are shared. */
struct blindness {
	int64_t shared_ns, lost_ns;
};

/* One host. Its timeline has the host's own times and numbers until it is renumbered. */
struct part {
	uint32_t host;
	const struct clock *clock;
	struct input *input;
	struct timeline *timeline;
	struct samples *samples;
	struct error *error;

	uint32_t tier;
	struct blindness blindness;
	struct firsts first;
	int64_t own_from_ns;
	struct lives lives; /* These two keep its own times and numbers. */
	struct map connection_by_socket;
};

struct joining {
	const struct messages *messages;
	struct join_options options;
	struct part *parts; /* For each host. */
	struct timeline *whole;
	interval_vector gaps;          /* That all leave out, in shared time. */
	struct keys stack_keys, files; /* By host, and the number that it gave. */
};

static inline uint32_t index_after(uint32_t first, uint32_t index)
{
	return index == NO_INDEX ? NO_INDEX : first + index;
}

static inline uint32_t part_source(const struct part *part, uint32_t source)
{
	return source < SHARED_SOURCES ? source : part->first.source + source - SHARED_SOURCES;
}

static inline uint32_t part_actor(const struct part *part, uint32_t actor)
{
	return actor_is_thread(actor) ? actor_of_thread(part->first.thread + actor_index(actor))
				      : actor_of_source(part_source(part, actor_index(actor)));
}

/* For a time within the window, which rounding must not take it out of. */
static inline int64_t part_time(const struct joining *joining, const struct part *part,
				int64_t own_ns)
{
	int64_t shared_ns = clock_to_shared(part->clock, own_ns);
	return LESSER(GREATER(shared_ns, joining->whole->from_ns), joining->whole->to_ns);
}

/* 0 stays 0, for none. */
static inline uint32_t joining_number(struct keys *keys, uint32_t host, uint64_t own)
{
	return own ? keys_number(keys, KEY(host, own)) + 1 : 0;
}

/* Lists the gaps that all hosts should have. Returns false if they hardly differ in theirs. */
bool join_find_gaps(struct joining *joining);
/* Gives the whole its tiers, without their hosts, and each part its own. */
void join_find_tiers(struct joining *joining);

/* These two change only the part, so all can be done at once. */

/* Rewrites the threads' tracks, and gives the waits that other hosts ended their wakers. */
void join_tracks(const struct joining *joining, struct part *part);
/* Rewrites all else. */
void join_renumber(const struct joining *joining, struct part *part);

/* Moves all that the part's timeline has into the whole. */
void join_merge(struct joining *joining, struct part *part);
/* Once all is merged: says which source stands for the like ones of a tier. */
void join_liken_sources(struct timeline *whole);
/* Takes each part's samples. */
struct samples *join_samples(struct joining *joining);
/* Gives the whole a wire for each pair of hosts, before any part has its sources there. */
void join_add_wires(const struct joining *joining);
/* Works out the wires' figures and what each thread sent, once all is merged. */
void join_measure_wires(struct timeline *whole);
