/* What the tasks of one process were doing at one moment, as in a thread dump. */
#pragma once

#include "recorder/runtimes/frames.h"

struct dumped_task {
	int32_t tid; /* The kernel's number for the thread that it is on, or 0. */
	enum task_state state;
	/*
	 * A lock, a channel or a pool has a number from 1, which holds within one dump. queue is
	 * the one that the task waits at. holds is the one that it holds or serves. Either may be
	 * 0.
	 */
	uint32_t queue, holds;
	uint32_t flags; /* TASK_IS_PRESUMED and TASK_IN_REQUEST. */
	uint32_t count; /* Of tasks that are alike. */
	uint32_t first_frame, depth;
};

/* Zeroed, it is empty. */
struct dump {
	int32_t pid;
	int64_t start_ns, end_ns;
	bool is_partial; /* It has too many tasks to look at each time. */
	VECTOR(struct dumped_task) tasks;
	index_vector frames;
	struct keys keys;
};

/* The task's last three members are filled in. One that is like an earlier one only counts. */
void dump_add(struct dump *dump, struct dumped_task task, const struct runtime_stack *stack);
/* Leaves it empty and usable. */
void dump_release(struct dump *dump);
