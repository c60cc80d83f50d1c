/* Keeps what the kernel told of each wait: its call, its object and the key of its stack. */
#pragma once

#include "analyzer/timeline/builder.h"

/* For each switch of a real thread away from its CPU, before its state changes. */
void spots_note_switch(struct builder *builder, const struct event *event, uint32_t thread);
void spots_note_file(struct builder *builder, const struct event *event);
/* Call it when the open wait has been appended to the thread's track. */
void spots_keep_wait(struct builder *builder, uint32_t thread);
/* The thread's waits were on another track, and some have since been joined, split or added. */
void spots_follow_track(struct thread *thread, const struct track *before);
