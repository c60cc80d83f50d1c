/* Runs a function beside the caller, or at once if no thread can be had. */
#pragma once

#include <pthread.h>
#include <stdbool.h>

/* Zeroed, it is finished. */
struct side_task {
	pthread_t thread;
	bool is_running;
};

static inline void side_task_start(struct side_task *task, void *(*run)(void *), void *argument)
{
	task->is_running = pthread_create(&task->thread, NULL, run, argument) == 0;
	if (!task->is_running)
		run(argument);
}

static inline void side_task_finish(struct side_task *task)
{
	if (task->is_running)
		pthread_join(task->thread, NULL);
	task->is_running = false;
}
