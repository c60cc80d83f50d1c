/* Collects the stacks that a trace's text prints below its events. */
#pragma once

#include "analyzer/formats/samples_file.h"
#include "analyzer/formats/trace_line.h"
#include "analyzer/input/event.h"

struct text_stacks;

struct text_stacks *text_stacks_new(void);
void text_stacks_free(struct text_stacks *stacks);

/* The frames that follow belong to this event; or, if it is a stack's title, to the one before. */
void text_stacks_note_event(struct text_stacks *stacks, const struct event *event, int64_t time_ns);
void text_stacks_add_frame(struct text_stacks *stacks, const struct line_frame *frame);
/* NULL if there were none. The stacks must outlive the file. */
struct samples_file *text_stacks_open(struct text_stacks *stacks);
