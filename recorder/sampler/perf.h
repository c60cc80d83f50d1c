/* Perf events, and the rings through which they speak. */
#pragma once

#include <linux/perf_event.h>

#include "common/kernel_names.h"
#include "recorder/sampler/output.h"

/* A disabled event on the recording's clock. */
struct perf_event_attr perf_plain_event(uint32_t type, uint64_t config);
/* The same, taking stacks. */
struct perf_event_attr perf_stack_event(uint32_t type, uint64_t config, uint64_t period);
/* For one thread or one CPU; the other is -1. Returns a descriptor, or -1 with errno set. */
int perf_open(struct perf_event_attr *event, int32_t tid, int cpu);

struct ring {
	int fd;
	struct perf_event_mmap_page *page; /* NULL until it is mapped. */
	size_t size;
};

/* size is a power of two. Close the ring even on failure. */
struct error *ring_open(struct ring *ring, struct perf_event_attr *event, int cpu, size_t size)
	MUST_CHECK;
void ring_close(struct ring *ring);
/* Where the records end as of now. A reader that went further might never catch up. */
uint64_t ring_end(const struct ring *ring);
/* For records that end with their time: that of the next one before end, or INT64_MAX. */
int64_t ring_next_time(const struct ring *ring, uint64_t end);
/* Moves the next record before end into buffer, with a NUL after it. NULL if there is none. */
const struct perf_event_header *ring_next(struct ring *ring, uint64_t end, byte_vector *buffer);

/* How every sample of a perf_stack_event starts. */
struct perf_sample_head {
	struct perf_event_header header;
	uint64_t id;
	int32_t pid, tid;
	uint64_t time_ns;
};

/*
 * Fills in all but the kind and the file; the stack is borrowed from the record. For a
 * SAMPLE_WAKER, wakee_offset locates the wakee in the raw data. False if it is malformed.
 */
bool perf_decode(const struct perf_sample_head *head, const struct kernel_names *names,
		 size_t wakee_offset, struct sample *sample);
