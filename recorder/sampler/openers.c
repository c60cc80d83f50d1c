#include "recorder/sampler/openers.h"

#include <fcntl.h>
#include <sys/sysmacros.h>

#include "common/files.h"
#include "common/text.h"
#include "recorder/tasks.h"

/* Each takes a few microseconds, in which no samples are fetched. */
enum {
	MOST_LOOKS = 8 << 10
};

/* As in "lock: 1: POSIX ADVISORY WRITE 123 08:01:456 0 EOF". flock and fcntl never meet. */
static bool conflicts(char *line, struct wanted_lock wanted)
{
	enum {
		FAMILY = 2,
		MODE = 4,
		FIRST = 7,
		LAST,
		WORDS
	};
	const char *words[WORDS];
	for (size_t i = 0; i < WORDS; i++)
		if (!(words[i] = strtok_r(line, " \t", &line)))
			return false;
	int64_t last = strcmp(words[LAST], "EOF") == 0 ? INT64_MAX : strtoll(words[LAST], NULL, 10);
	return (strcmp(words[FAMILY], "FLOCK") == 0) == wanted.is_flock &&
	       (!wanted.is_shared || strcmp(words[MODE], "WRITE") == 0) &&
	       strtoll(words[FIRST], NULL, 10) <= wanted.last && last >= wanted.first;
}

static bool any_lock_conflicts(char *info, struct wanted_lock wanted)
{
	for (char *line; (line = strsep(&info, "\n"));)
		if (text_starts_with(line, "lock:") && conflicts(line, wanted))
			return true;
	return false;
}

static bool is_opened_as(int32_t pid, const char *fd, const struct wanted_file *wanted)
{
	enum opened_as manner = wanted->manner;
	if (manner == OPENED_ANYHOW)
		return true;
	AUTO(free) char *info = file_text("/proc/%d/fdinfo/%s", pid, fd);
	if (manner == OPENED_AND_LOCKED)
		return any_lock_conflicts(info, wanted->lock);
	const char *line = strstr(info ?: "", "\nflags:");
	return line && (strtoul(line + strlen("\nflags:"), NULL, 8) & O_ACCMODE) !=
			       (manner == OPENED_TO_READ ? O_WRONLY : O_RDONLY);
}

static bool is_same(DIR *folder, const char *fd, struct wanted_file wanted)
{
	struct stat status;
	return descriptor_status(dirfd(folder), fd, &status) && status.st_ino == wanted.inode &&
	       (wanted.device ? status.st_dev == wanted.device : S_ISSOCK(status.st_mode));
}

static bool has_open(int32_t pid, struct wanted_file wanted, int *looks_left)
{
	if (pid == getpid() || --*looks_left < 0)
		return false;
	AUTO(free) char *path = text_format("/proc/%d/fd", pid);
	AUTO(closedir) DIR *folder = opendir(path);
	for (const char *fd; --*looks_left > 0 && (fd = folder_next(folder));)
		if (is_same(folder, fd, wanted) && is_opened_as(pid, fd, &wanted))
			return true;
	return false;
}

/* Asking a file system for more than it has cached could hang the recorder with its target. */
bool descriptor_status(int folder_fd, const char *link, struct stat *status_out)
{
	struct statx status;
	if (statx(folder_fd, link, AT_STATX_DONT_SYNC, STATX_TYPE | STATX_INO, &status) != 0)
		return false;
	*status_out = (struct stat){ .st_dev = makedev(status.stx_dev_major, status.stx_dev_minor),
				     .st_ino = status.stx_ino,
				     .st_mode = status.stx_mode };
	return true;
}

static int nearest_first(const void *left, const void *right, void *context)
{
	int32_t a = *(const int32_t *)left, b = *(const int32_t *)right,
		near = *(const int32_t *)context;
	return COMPARE(abs(a - near), abs(b - near)) ?: COMPARE(a, b);
}

static void list_by_nearness(int32_t near, pid_vector *pids)
{
	processes_of_machine(&(struct map){ 0 }, pids);
	if (pids->count)
		qsort_r(pids->items, pids->count, sizeof(*pids->items), nearest_first, &near);
}

int32_t openers_find(struct wanted_file wanted, int32_t near)
{
	SCOPED(vector_release) pid_vector pids = { 0 };
	list_by_nearness(near, &pids);
	int looks_left = MOST_LOOKS;
	VECTOR_EACH(pid, &pids)
		if (*pid != near && has_open(*pid, wanted, &looks_left))
			return *pid;
	return looks_left > 0 && has_open(near, wanted, &looks_left) ? near : 0;
}

/* The one whose parent is not among them; or 0. */
static int32_t eldest_of(const struct map *pids)
{
	int32_t eldest = 0;
	struct task task;
	MAP_EACH(slot, pids) {
		int32_t pid = (int32_t)slot->key;
		if (task_read(pid, pid, &task) && map_get(pids, task.parent_pid) != NO_INDEX)
			continue;
		if (eldest)
			return 0;
		eldest = pid;
	}
	return eldest;
}

/* Children inherit both ends, whether they use them or not. A reader mostly closes the other. */
int32_t openers_find_reader(dev_t device, ino_t inode, int32_t writer)
{
	struct wanted_file to_read = { device, inode, .manner = OPENED_TO_READ },
			   to_write = { device, inode, .manner = OPENED_TO_WRITE };
	SCOPED(vector_release) pid_vector pids = { 0 };
	SCOPED(map_release) struct map with_one_end = { 0 };
	SCOPED(map_release) struct map with_both = { 0 };
	list_by_nearness(writer, &pids);
	int looks_left = MOST_LOOKS;
	VECTOR_EACH(pid, &pids)
		if (*pid != writer && has_open(*pid, to_read, &looks_left))
			map_add(has_open(*pid, to_write, &looks_left) ? &with_both : &with_one_end,
				*pid);
	if (with_one_end.count || with_both.count)
		return eldest_of(with_one_end.count ? &with_one_end : &with_both);
	return looks_left > 0 && has_open(writer, to_read, &looks_left) ? writer : 0;
}

int32_t openers_find_among(struct wanted_file wanted, const struct map *pids)
{
	int looks_left = MOST_LOOKS;
	MAP_EACH(pid, pids)
		if (has_open((int32_t)pid->key, wanted, &looks_left))
			return (int32_t)pid->key;
	return 0;
}
