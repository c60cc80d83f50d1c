/*
 * Sampling one switch in many misses a rare long wait, and a wait that began before the
 * recording. Looking at /proc now and then finds exactly those.
 */
#pragma once

#include "recorder/sampler/allowance.h"
#include "recorder/sampler/output.h"

struct polled_thread {
	int32_t pid, tid;
	uint32_t serial; /* Tells it from other threads that had its tid. */
	int fd;          /* Its schedstat, or -1. */
	uint64_t token;  /* Changes whenever it runs. */
	bool predates_us, is_taken;
	int64_t due_ns, warm_until_ns;
};

struct thread_list {
	VECTOR(struct polled_thread) threads;
	size_t next;
};

/* A wait of which the receiver wants another sample. */
struct repeat {
	int32_t pid, tid;
	uint64_t token;
	int64_t due_ns, delay_ns;
};

struct poller {
	sample_receiver *deliver;
	void *receiver;
	bool waits_have_keys; /* Then it only checks them, and can take its time. */

	struct map target_pids;
	struct map serials; /* Of the living, by tid. */
	uint32_t last_serial;
	struct thread_list arrivals, targets, others;
	size_t spare_fds;
	int64_t round_ns, credit_ns;
	VECTOR(struct repeat) repeats;
	struct allowance repeating;
};

/* The recorder's children count as the target too. */
void poller_start(struct poller *poller, const struct map *target_pids);
bool poller_is_target(const struct poller *poller, int32_t pid);
/* Forgets every thread. */
void poller_stop(struct poller *poller);

/* A process from before the start. Each of its blocked threads is taken once. */
void poller_add_process(struct poller *poller, int32_t pid);
void poller_add_target(struct poller *poller, int32_t pid);
void poller_note_fork(struct poller *poller, int32_t parent_pid, int32_t pid, int32_t tid);
void poller_note_thread_exit(struct poller *poller, int32_t tid);
void poller_note_process_exit(struct poller *poller, int32_t pid);

/* Takes a first look at new threads until the deadline. Returns whether any are left. */
bool poller_greet(struct poller *poller, int64_t deadline_ns);
/* Polls the others, if it is time to and as far as its share of the CPU goes. */
void poller_round(struct poller *poller);
