/* Writes a recording of events that never happened. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "common/packed_event.h"
#include "common/text.h"

struct forgery;

/* These exit on failure. Times must not go back. */
struct forgery *forgery_open(const char *folder, uint32_t cpus);
void forgery_finish(struct forgery *forgery, int64_t time_ns);
uint64_t forgery_events(const struct forgery *forgery);

/* A thread is its tid, and 0 is idle. The one on the CPU leaves it in that state. */
void forge_switch(struct forgery *forgery, int64_t time_ns, uint32_t cpu, int state, int32_t next);
/* The thread on the CPU is the waker, or the creator. */
void forge_waking(struct forgery *forgery, int64_t time_ns, uint32_t cpu, int32_t tid);
void forge_birth(struct forgery *forgery, int64_t time_ns, uint32_t cpu, int32_t tid);

enum {
	FORGED_READ_CALL = 0, /* The one system call that has a name. */
	FORGED_FIRST_TID = 1000,
};

/* The same in the format of BPF, with a thread for each CPU. It takes only forge_packed. */
struct forgery *forgery_open_host(const char *folder, uint32_t cpus, const char *host,
				  int64_t start_ns);
void forge_packed(struct forgery *forgery, int64_t time_ns, uint32_t cpu, struct packed_event event,
		  struct span text);
