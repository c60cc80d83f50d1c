/* Moves threads between running, runnable and blocked, and keeps track of who is on each CPU. */
#pragma once

#include "analyzer/timeline/builder.h"

/* An event shows that thread (which may be IDLE_THREAD) is on the CPU. */
void states_observe(struct builder *builder, uint32_t cpu, uint32_t thread);
void states_switch(struct builder *builder, const struct event *event, uint32_t previous,
		   uint32_t next);
/* waker is an actor. */
void states_wake(struct builder *builder, uint32_t thread, uint32_t waker, bool by_packet);
/* A sched_wakeup: if the thread has yet to leave its CPU, its sleep was called off. */
void states_complete_wake(struct builder *builder, uint32_t thread);
void states_start_life(struct builder *builder, uint32_t thread, uint32_t cpu);
/* A SIGKILL arrives: whoever last woke the thread was not what it waited for. */
void states_kill(struct builder *builder, uint32_t thread);
/* Notes the state that /proc gave for an unseen thread. */
void states_presume(struct builder *builder, uint32_t thread, char state);
/* Ends the thread's track at end_ns, or where it stands if that is later. */
void states_end_life(struct builder *builder, uint32_t thread, int64_t end_ns);
/* Writes down every open state as far as time_ns; from there on, all is unknown. */
void states_forget(struct builder *builder, int64_t time_ns);
