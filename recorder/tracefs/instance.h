/* The recorder's private tracefs instance. */
#pragma once

#include "common/error.h"
#include "recorder/source.h"
#include "recorder/tracefs/probes.h"

struct instance;

/*
 * Mounts tracefs if need be, removes instances left by dead recorders, and
 * makes one with tracing off. It completes the layout.
 */
struct error *instance_open(struct buffer_layout *layout, struct instance **instance_out)
	MUST_CHECK;
/* Removes the instance. Every descriptor from instance_open_buffer must be closed first. */
void instance_close(struct instance *instance);
DEFINE_AUTO(struct instance, instance_close)

/* The event's format, which the caller frees; NULL if this kernel lacks the event. */
char *instance_event_format(struct instance *instance, const struct probe *probe);
struct error *instance_enable(struct instance *instance, const struct probe *probe) MUST_CHECK;
struct error *instance_set_tracing(struct instance *instance, bool on) MUST_CHECK;
/* Opens one CPU's raw pages for reading without blocking. */
struct error *instance_open_buffer(struct instance *instance, uint32_t cpu, int *fd_out) MUST_CHECK;
struct buffer_counts instance_counts(struct instance *instance, uint32_t cpu);
