/* The recorder's private tracefs instance. */
#pragma once

#include "common/error.h"
#include "recorder/probes.h"

struct instance;

struct buffer_layout {
	index_vector cpus;   /* All that are present: one that is offline may come back. */
	index_vector online; /* At the start. */
	uint32_t page_size;
	uint32_t long_size;    /* The kernel's, which need not be ours. */
	uint64_t buffer_bytes; /* For each CPU. */
};

struct buffer_counts {
	uint64_t saved, lost;
};

/*
 * Mounts tracefs if need be, removes instances left by dead recorders, and
 * makes one with tracing off. A buffer_bytes of 0 picks a size.
 */
struct error *instance_open(uint64_t buffer_bytes, struct instance **instance_out) MUST_CHECK;
/* Removes the instance. Every descriptor from instance_open_buffer must be closed first. */
void instance_close(struct instance *instance);
DEFINE_AUTO(struct instance, instance_close)

const struct buffer_layout *instance_layout(const struct instance *instance);
/* The event's format, which the caller frees; NULL if this kernel lacks the event. */
char *instance_event_format(struct instance *instance, const struct probe *probe);
struct error *instance_enable(struct instance *instance, const struct probe *probe) MUST_CHECK;
struct error *instance_set_tracing(struct instance *instance, bool on) MUST_CHECK;
/* Opens one CPU's raw pages for reading without blocking. */
struct error *instance_open_buffer(struct instance *instance, uint32_t cpu, int *fd_out) MUST_CHECK;
struct buffer_counts instance_counts(struct instance *instance, uint32_t cpu);
