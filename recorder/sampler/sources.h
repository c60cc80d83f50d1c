/* Where samples come from: the perf events of every CPU, and BPF's stacks if there are any. */
#pragma once

#include <poll.h>

#include "recorder/sampler/collector.h"
#include "recorder/sampler/wakers.h"
#include "recorder/source.h"

struct cpu_sources {
	struct ring samples; /* Belongs to the clock; switches and wakers share it. */
	struct ring changes; /* Apart, so that a burst of samples cannot crowd them out. */
	int switch_fd;       /* -1 where BPF takes those stacks. */
	uint64_t switch_id, clock_id, changes_end;
};

struct sources {
	VECTOR(struct cpu_sources) cpus;
	VECTOR(struct pollfd) watched;
	struct wakers wakers;
	struct stack_feed *copied; /* Or NULL. */
	const struct kernel_names *kernel_names;
	struct pace pace;
	int32_t own_pid;
	byte_vector record;
};

/* Leaves it to the caller to initialise the wakers, which may fail. */
struct error *sources_open(struct source *source, const struct kernel_names *kernel_names,
			   struct sources **sources_out) MUST_CHECK;
void sources_close(struct sources *sources);
DEFINE_AUTO(struct sources, sources_close)

void sources_enable(struct sources *sources);
/* Also stops the wakers. */
void sources_disable(struct sources *sources);
/* Returns early when a ring is filling. */
void sources_await(struct sources *sources, int timeout_ms);
/* Hands over what the rings hold, and adapts the rate of sampling. */
void sources_drain(struct sources *sources, struct collector *collector);
