/* The perf events of every CPU. */
#pragma once

#include <poll.h>

#include "recorder/sampler/collector.h"
#include "recorder/sampler/wakers.h"

struct cpu_sources {
	struct ring samples; /* Belongs to the switch event; the clock and the wakers share it. */
	struct ring changes; /* Apart, so that a burst of samples cannot crowd them out. */
	int clock_fd;
	uint64_t switch_id, clock_id, changes_end;
};

struct sources {
	VECTOR(struct cpu_sources) cpus;
	VECTOR(struct pollfd) watched;
	struct wakers wakers;
	struct kernel_names kernel_names;
	struct pace pace;
	int32_t own_pid;
	byte_vector record;
};

/* Leaves it to the caller to initialise the wakers and the kernel's names, which may fail. */
struct error *sources_open(const index_vector *cpus, struct sources **sources_out) MUST_CHECK;
void sources_close(struct sources *sources);
DEFINE_AUTO(struct sources, sources_close)

void sources_enable(struct sources *sources);
/* Also stops the wakers. */
void sources_disable(struct sources *sources);
/* Returns early when a ring is filling. */
void sources_await(struct sources *sources, int timeout_ms);
/* Hands over what the rings hold, and adapts the rate of sampling. */
void sources_drain(struct sources *sources, struct collector *collector);
