/* What /proc says about threads. */
#pragma once

#include "common/error.h"
#include "common/map.h"
#include "common/options.h"

struct task {
	int32_t tid, pid, parent_pid;
	char state;           /* R, S, D and so on. */
	bool in_kernel;       /* A kernel thread. */
	uint64_t start_ticks; /* Since boot. With the tid, it names one life. */
	char name[64];
};

typedef VECTOR(struct task) task_vector;

/* False if the thread does not exist. */
bool task_read(int32_t pid, int32_t tid, struct task *task_out);
/* The process that a thread is in, or 0 if the thread does not exist. */
int32_t task_process(int32_t tid);
/* Its number in its own PID namespace. */
int32_t task_inner_tid(int32_t tid);
/* The last number on the line of /proc/PID/status that has the label, as "\nUid:". */
long status_number(const char *status, const char *label, long otherwise);
/* Whether the process that started at start_ticks still has a live thread. */
bool process_is_alive(int32_t pid, uint64_t start_ticks);
/* Whether it has any thread but its main one. */
bool process_has_other_threads(int32_t pid);
/*
 * The id under which /proc shows the process's maps, map_files, root and cmdline. Those of a main
 * thread that has exited are empty, so it is then another thread's.
 */
int32_t process_living_thread(int32_t pid);
/* Appends the live threads of one process, or of all. */
void tasks_of_process(int32_t pid, task_vector *tasks);
void tasks_of_machine(task_vector *tasks);
/* Appends every pid, with the keys of last at the end. */
void processes_of_machine(const struct map *last, pid_vector *pids);
/* Appends its children, theirs, and so on. */
void processes_below(int32_t ancestor, pid_vector *pids);
/* The start on CLOCK_MONOTONIC, to the nearest tick below. */
int64_t task_start_ns(const struct task *task);

/* Fails inside a PID namespace, where /proc and the kernel's events number threads differently. */
struct error *tasks_check_namespace(void) MUST_CHECK;
