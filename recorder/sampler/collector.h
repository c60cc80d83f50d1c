/* Takes in what perf events and /proc say, and makes one samples file of it. */
#pragma once

#include <linux/perf_event.h>

#include "common/options.h"
#include "recorder/runtimes/runtimes.h"
#include "recorder/sampler/cgroups.h"
#include "recorder/sampler/commands.h"
#include "recorder/sampler/connections.h"
#include "recorder/sampler/counters.h"
#include "recorder/sampler/descriptors.h"
#include "recorder/sampler/jits.h"
#include "recorder/sampler/objects.h"
#include "recorder/sampler/poller.h"
#include "recorder/sampler/unread.h"

struct collector {
	struct output *output;
	struct objects objects;
	struct jits jits;
	struct commands commands;
	struct cgroups cgroups;
	struct descriptors descriptors;
	struct counters counters;
	struct poller poller;
	struct blockers blockers;
	struct unread_watch unread;
	struct connection_watch connections;
	struct runtimes *runtimes; /* Borrowed; or NULL. */
	int64_t resumed_ns, flushed_ns;
	pid_vector unmapped; /* Processes whose mappings are still to be read; the last is next. */
	uint64_t lost_changes;
	bool knows_target;
};

/* counters has a bit for each enum counter to record. */
struct error *collector_open(const struct folder *folder, struct budget *budget, uint32_t counters,
			     struct collector **collector_out) MUST_CHECK;
void collector_free(struct collector *collector);
/* Saves all that the samples so far need. Returns how many files had to go without a copy. */
size_t collector_flush(struct collector *collector);

/* Starts to learn what exists already. target_pids has the target's processes as keys. */
void collector_resume(struct collector *collector, int64_t time_ns, const struct map *target_pids);
/* Does a short turn of the work that no event prompts. Returns whether more is waiting. */
bool collector_work(struct collector *collector);
void collector_pause(struct collector *collector);

/* A sample_receiver. */
void collector_take_sample(void *receiver, struct sample *sample);
/* A record of a mapping, an exec, a fork or an exit, which ends with its time. */
void collector_add_change(struct collector *collector, const struct perf_event_header *record);
