/* Reads from a goroutine's frames what it waits at, and what it holds or will serve. */
#pragma once

#include "recorder/runtimes/go/program.h"

/* The position has its state and its trace. A select may change the state. */
void go_facts_of_stopped(struct go_program *program, const struct go_stack *stack,
			 const struct go_walk *walk, struct go_position *at);
/* The frame is at the latest call that it made, which may have returned. */
void go_facts_of_running(struct go_program *program, const struct go_stack *stack,
			 const struct go_frame *frame, struct go_position *at);
/* Adds nothing if it has any fact about that object. */
void go_facts_add_unless_known(struct go_position *at, uint64_t object, enum go_fact_kind kind);
