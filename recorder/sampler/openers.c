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

static bool is_opened_as(int32_t pid, const char *fd, enum opened_as manner)
{
	if (manner == OPENED_ANYHOW)
		return true;
	AUTO(free) char *info = file_text("/proc/%d/fdinfo/%s", pid, fd);
	const char *line = strstr(info ?: "", manner == OPENED_TO_READ ? "\nflags:" : "\nlock:");
	return line && (manner == OPENED_AND_LOCKED ||
			(strtoul(line + strlen("\nflags:"), NULL, 8) & O_ACCMODE) != O_WRONLY);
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
		if (is_same(folder, fd, wanted) && is_opened_as(pid, fd, wanted.manner))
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

int32_t openers_find(struct wanted_file wanted, int32_t near)
{
	SCOPED(vector_release) pid_vector pids = { 0 };
	processes_of_machine(&(struct map){ 0 }, &pids);
	if (pids.count)
		qsort_r(pids.items, pids.count, sizeof(*pids.items), nearest_first, &near);
	int looks_left = MOST_LOOKS;
	VECTOR_EACH(pid, &pids)
		if (*pid != near && has_open(*pid, wanted, &looks_left))
			return *pid;
	return looks_left > 0 && has_open(near, wanted, &looks_left) ? near : 0;
}

int32_t openers_find_among(struct wanted_file wanted, const struct map *pids)
{
	int looks_left = MOST_LOOKS;
	MAP_EACH(pid, pids)
		if (has_open((int32_t)pid->key, wanted, &looks_left))
			return (int32_t)pid->key;
	return 0;
}
