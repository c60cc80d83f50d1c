/* Counters for each thread that is sampled. They are saved raw; the analyzer scales them. */
#pragma once

#include "recorder/sampler/output.h"

enum {
	MAX_COUNTED_THREADS = 512
};

struct counted_thread {
	int32_t tid;
	int fds[COUNTER_COUNT];
};

struct counters {
	struct output *output;
	uint32_t wanted;    /* A bit for each enum counter. */
	struct map indexes; /* By tid. */
	VECTOR(struct counted_thread) threads;
	int64_t read_ns;
	bool overflowed;
};

/* A bit for each counter that this machine has. */
uint32_t counters_available(void);

/* Starts to count the thread, unless it is counted already. */
void counters_add(struct counters *counters, int32_t tid);
/* Takes its last readings, if it is counted. */
void counters_remove(struct counters *counters, int32_t tid);
void counters_read_if_due(struct counters *counters, int64_t now_ns);
/* Removes every thread. */
void counters_stop(struct counters *counters);
