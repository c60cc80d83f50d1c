/*
 * Samples the threads that wake others. The tracepoint slows every wake-up for as long as it
 * is open, so on a busy machine it is open only in bursts. Closing it blocks, hence a thread.
 */
#pragma once

#include <pthread.h>

#include "recorder/sampler/pace.h"
#include "recorder/sampler/perf.h"

struct wakers {
	uint64_t event_id;
	size_t wakee_offset;
	struct waker_cpu {
		int cpu, ring_fd, fd;
	} * cpus;
	size_t cpu_count;

	pthread_t thread;
	int nudge_fd;
	bool is_running;
	_Atomic bool must_stop, is_busy;
	_Atomic uint64_t switch_period;
};

/* format is that of sched_waking, or NULL. Release the wakers even on failure. */
struct error *wakers_init(struct wakers *wakers, const char *format) MUST_CHECK;
/* The CPU's samples will go to that ring. */
void wakers_add_cpu(struct wakers *wakers, int cpu, const struct ring *ring);
void wakers_release(struct wakers *wakers);

/* Does nothing if wakers_init failed. */
struct error *wakers_start(struct wakers *wakers) MUST_CHECK;
void wakers_follow(struct wakers *wakers, const struct pace *pace);
void wakers_stop(struct wakers *wakers);
