/* A thread's named frames. The thread may be running, so what is read is checked for tears. */
#pragma once

#include "recorder/runtimes/python/code.h"
#include "recorder/runtimes/python/gil.h"
#include "recorder/runtimes/python/walk.h"

/* Zeroed, it is empty. */
struct python_stack {
	link_vector links;
	index_vector frames; /* Innermost first. */
	bool is_whole;       /* The frames stand for all the links. A torn read leaves none. */
	bool has_finalizer;
};

/* state is what the PyThreadState at that address has just said. */
void python_stack_update(struct python_stack *stack, struct codes *codes, uint64_t address,
			 struct thread_state state, uint64_t gil_address);
void python_stack_release(struct python_stack *stack);
