/* The VM's Java threads. Each is known by the address of its JavaThread. */
#pragma once

#include "recorder/runtimes/hotspot/oops.h"
#include "recorder/runtimes/hotspot/walk.h"

/* Zeroed but for the pointer, it is empty. */
struct java_threads {
	struct oops *oops;
	VECTOR(uint64_t) all; /* As last read. */
	struct map by_tid;    /* Indexes that were once right. */
	/* Where the next pass of each kind begins. */
	size_t next_found, next_named, next_holder;
	int64_t searched_ns;
};

/* Reads the VM's list anew. */
void java_threads_list(struct java_threads *threads);
void java_threads_release(struct java_threads *threads);

/* The thread that the kernel calls so, or 0. */
uint64_t java_threads_find(struct java_threads *threads, int32_t tid);
/* The reverse. */
int32_t java_threads_tid(const struct java_threads *threads, uint64_t thread);
/* Its innermost Java frame, if it is in native code or the VM right now. Otherwise sp is 0. */
struct frame java_threads_anchor(const struct java_threads *threads, uint64_t thread);
void java_threads_name(struct java_threads *threads, thread_namer *take, void *context);
