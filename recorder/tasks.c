#include "recorder/tasks.h"

#include <sys/stat.h>
#include <time.h>

#include "common/files.h"
#include "common/text.h"
#include "common/units.h"

enum {
	KERNEL_THREAD_FLAG = 0x00200000
};
/* Fields of /proc/PID/stat, numbered as in proc(5). */
enum {
	STAT_PARENT = 4,
	STAT_FLAGS = 9,
	STAT_START = 22
};
#define ROOT_PID_NAMESPACE_INODE 0xeffffffcU

bool task_read(int32_t pid, int32_t tid, struct task *task_out)
{
	AUTO(free) char *text = file_text("/proc/%d/task/%d/stat", pid, tid);
	/* The name may itself hold parentheses and spaces. */
	char *open = text ? strchr(text, '(') : NULL, *close = text ? strrchr(text, ')') : NULL;
	if (!open || !close || strlen(close) < 4)
		return false;
	uint64_t field[STAT_START + 1] = { 0 };
	char *at = close + 3;
	for (int i = STAT_PARENT; i <= STAT_START; i++)
		field[i] = strtoull(at, &at, 10);
	*task_out = (struct task){
		.tid = tid,
		.pid = pid,
		.parent_pid = (int32_t)field[STAT_PARENT],
		.state = close[2],
		.in_kernel = field[STAT_FLAGS] & KERNEL_THREAD_FLAG,
		.start_ticks = field[STAT_START],
	};
	snprintf(task_out->name, sizeof(task_out->name), "%.*s", (int)(close - open - 1), open + 1);
	return true;
}

int32_t task_process(int32_t tid)
{
	AUTO(free) char *status = file_text("/proc/%d/status", tid);
	const char *line = status ? strstr(status, "\nTgid:") : NULL;
	return line ? (int32_t)strtol(line + strlen("\nTgid:"), NULL, 10) : 0;
}

static bool has_ended(const struct task *task)
{
	return task->state == 'Z' || task->state == 'X';
}

bool process_is_alive(int32_t pid, uint64_t start_ticks)
{
	struct task leader;
	if (!task_read(pid, pid, &leader) || leader.start_ticks != start_ticks)
		return false;
	if (!has_ended(&leader))
		return true;
	SCOPED(vector_release) task_vector others = { 0 };
	tasks_of_process(pid, &others);
	return others.count > 0;
}

/* The folder has two links of its own and one for each thread, even a main one that has exited. */
bool process_has_other_threads(int32_t pid)
{
	AUTO(free) char *path = text_format("/proc/%d/task", pid);
	struct stat status;
	return stat(path, &status) == 0 && status.st_nlink > 3;
}

int32_t process_living_thread(int32_t pid)
{
	if (!process_has_other_threads(pid))
		return pid;
	AUTO(free) char *path = text_format("/proc/%d/task", pid);
	AUTO(closedir) DIR *folder = opendir(path);
	/* The oldest come first, and are the likeliest to last. The link goes with the memory. */
	for (const char *name; (name = folder_next(folder));) {
		AUTO(free) char *link = text_format("%s/exe", name);
		char first;
		if (readlinkat(dirfd(folder), link, &first, 1) > 0)
			return (int32_t)strtol(name, NULL, 10);
	}
	return pid;
}

void tasks_of_process(int32_t pid, task_vector *tasks)
{
	AUTO(free) char *path = text_format("/proc/%d/task", pid);
	AUTO(closedir) DIR *folder = opendir(path);
	for (const char *name; (name = folder_next(folder));) {
		struct task task;
		if (task_read(pid, (int32_t)strtol(name, NULL, 10), &task) && !has_ended(&task))
			VECTOR_PUSH(tasks, task);
	}
}

void tasks_of_machine(task_vector *tasks)
{
	AUTO(closedir) DIR *folder = opendir("/proc");
	for (const char *name; (name = folder_next(folder));) {
		int32_t pid = (int32_t)strtol(name, NULL, 10);
		if (pid > 0)
			tasks_of_process(pid, tasks);
	}
}

void processes_of_machine(const struct map *last, pid_vector *pids)
{
	SCOPED(vector_release) pid_vector later = { 0 };
	AUTO(closedir) DIR *folder = opendir("/proc");
	for (const char *name; (name = folder_next(folder));) {
		int32_t pid = (int32_t)strtol(name, NULL, 10);
		pid_vector *list = map_get(last, pid) == NO_INDEX ? pids : &later;
		if (pid > 0)
			VECTOR_PUSH(list, pid);
	}
	VECTOR_EACH(pid, &later)
		VECTOR_PUSH(pids, *pid);
}

void processes_below(int32_t ancestor, pid_vector *pids)
{
	SCOPED(vector_release) pid_vector all = { 0 };
	processes_of_machine(&(struct map){ 0 }, &all);
	SCOPED(map_release) struct map parents = { 0 };
	struct task leader;
	VECTOR_EACH(pid, &all)
		if (task_read(*pid, *pid, &leader))
			map_set(&parents, *pid, leader.parent_pid);
	VECTOR_EACH(pid, &all) {
		uint32_t above = map_get(&parents, *pid);
		/* Pids that were used again while we looked could make a circle. */
		for (size_t left = all.count;
		     left && above != NO_INDEX && above != (uint32_t)ancestor; left--)
			above = map_get(&parents, above);
		if (above == (uint32_t)ancestor)
			VECTOR_PUSH(pids, *pid);
	}
}

int64_t task_start_ns(const struct task *task)
{
	/* /proc counts from boot, time spent suspended included. */
	struct timespec boot;
	clock_gettime(CLOCK_BOOTTIME, &boot);
	int64_t suspended_ns = boot.tv_sec * SECOND + boot.tv_nsec - monotonic_ns();
	int64_t start_ns = (int64_t)task->start_ticks * (SECOND / sysconf(_SC_CLK_TCK));
	return GREATER(start_ns - suspended_ns, 0);
}

struct error *tasks_check_namespace(void)
{
	struct stat status;
	if (stat("/proc/self/stat", &status) != 0)
		return error_hint(error_from_errno("cannot read /proc"),
				  "mount it: mount -t proc proc /proc");
	if (stat("/proc/self/ns/pid", &status) != 0 || status.st_ino == ROOT_PID_NAMESPACE_INODE)
		return NULL;
	return error_hint(
		error_new(ERROR_SYSTEM, "this is a PID namespace (a container), whose "
					"process ids are not those in the kernel's events"),
		"record on the host with --cgroup, or start the container with --pid=host");
}

long status_number(const char *status, const char *label, long otherwise)
{
	const char *line = strstr(status, label);
	const char *tab = line ? memrchr(line, '\t', strcspn(line + 1, "\n") + 1) : NULL;
	return tab ? strtol(tab, NULL, 10) : otherwise;
}

int32_t task_inner_tid(int32_t tid)
{
	AUTO(free) char *status = file_text("/proc/%d/status", tid);
	return (int32_t)status_number(status ?: "", "\nNSpid:", tid);
}
