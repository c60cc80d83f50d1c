/* The threads of all interpreters in a process, as they were last read. */
#pragma once

#include "recorder/runtimes/python/stack.h"

/* One PyThreadState. A thread has one for each interpreter that it has entered. */
struct thread {
	uint64_t address, interpreter, pthread, native_id;
	int32_t tid; /* 0 if it has no thread in this process. */
	uint32_t failed_lookups;
	uint64_t native_stack; /* Where it last entered the interpreter. */
	struct python_stack stack;
};

typedef VECTOR(struct thread) thread_vector;

/* Zeroed but for the first three members, it is empty. */
struct threads {
	struct subject *subject;
	struct codes *codes;
	uint64_t gil_address; /* The main interpreter's. */
	struct gil gil;
	thread_vector all; /* In order of tid, and then innermost first. */
	bool is_partial, has_other_gils;
	uint32_t updates;
};

void python_threads_update(struct threads *threads);
void python_threads_release(struct threads *threads);
/* The thread that holds the main interpreter's GIL at this moment, or 0. */
int32_t python_gil_holder(struct threads *threads);
