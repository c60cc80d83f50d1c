/* Writes a recording of scheduler events that never happened. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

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
