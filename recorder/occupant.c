#include "recorder/occupant.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "common/files.h"
#include "common/format.h"
#include "common/text.h"

enum {
	HOST_LIST_BYTES = 64 << 10
};

struct error *occupant_open(int parent_fd, const char *name, int access, int *fd_out)
{
	*fd_out = openat(parent_fd, name, access | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	if (*fd_out >= 0)
		return NULL;
	struct error *err = error_from_errno("'%s'", name);
	struct stat status;
	if (fstatat(parent_fd, name, &status, AT_SYMLINK_NOFOLLOW) != 0 || !S_ISLNK(status.st_mode))
		return err;
	error_free(err);
	return error_hint(error_new(ERROR_SYSTEM, "'%s' is a symbolic link", name),
			  "links are not followed, for safety: give -o the real path");
}

DIR *occupant_list(int folder_fd)
{
	return fdopendir(openat(folder_fd, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC));
}

bool occupant_is_copy_name(const char *name)
{
	return fnmatch("@(object|debug|jit)-+([0-9])", name, FNM_EXTMATCH) == 0;
}

bool occupant_is_file_name(const char *name)
{
	return occupant_is_copy_name(name) || fnmatch("@(" FORMAT_META_FILE "|" FORMAT_SAMPLES_FILE
						      "|" FORMAT_MARKS_FILE "|cpu+([0-9]))",
						      name, FNM_EXTMATCH) == 0;
}

static bool is_regular(int folder_fd, const char *name)
{
	struct stat status;
	return fstatat(folder_fd, name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
	       S_ISREG(status.st_mode);
}

static ssize_t read_start(int folder_fd, const char *name, char *buffer, size_t size)
{
	AUTO(close)
	int fd = openat(folder_fd, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	return fd < 0 ? -1 : read(fd, buffer, size);
}

/* A recorder that was killed at once may leave a file empty. */
static bool is_recording_file(int folder_fd, const char *name)
{
	if (!occupant_is_file_name(name) || !is_regular(folder_fd, name))
		return false;
	char magic[sizeof(FORMAT_MAGIC)] = "";
	ssize_t got = read_start(folder_fd, name, magic, sizeof(magic) - 1);
	return occupant_is_copy_name(name) || got == 0 || strcmp(magic, FORMAT_MAGIC) == 0;
}

/* With a newline before and after each name. NULL if the folder is not that of several hosts. */
static char *read_host_list(int folder_fd)
{
	if (!is_regular(folder_fd, FORMAT_HOSTS_FILE) || is_regular(folder_fd, FORMAT_META_FILE))
		return NULL;
	char *list = NEW_ARRAY(char, HOST_LIST_BYTES + 2);
	list[0] = '\n';
	read_start(folder_fd, FORMAT_HOSTS_FILE, list + 1, HOST_LIST_BYTES);
	return list;
}

static bool is_listed(const char *list, const char *name)
{
	AUTO(free) char *line = text_format("\n%s\n", name);
	return list && strstr(list, line);
}

static struct error *open_unless_busy(int parent_fd, const char *name, DIR **entries_out)
{
	AUTO(close) int fd = -1;
	TRY(occupant_open(parent_fd, name, O_RDONLY, &fd));
	if (flock(fd, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK)
		return error_hint(error_new(ERROR_SYSTEM, "another recorder is writing '%s'", name),
				  "stop it, or choose another place with -o");
	*entries_out = occupant_list(fd);
	return *entries_out ? NULL : error_from_errno("cannot list '%s'", name);
}

/* OCCUPANT_NONE if it holds something, but no recording. */
static enum occupant inspect_one(DIR *entries)
{
	size_t files = 0, ours = 0;
	for (const char *entry; (entry = folder_next(entries)); files++)
		ours += is_recording_file(dirfd(entries), entry);
	if (files && !is_recording_file(dirfd(entries), FORMAT_META_FILE))
		return OCCUPANT_NONE;
	return !files          ? OCCUPANT_EMPTY_FOLDER
	       : ours == files ? OCCUPANT_RECORDING
			       : OCCUPANT_RECORDING_AND_MORE;
}

static enum occupant inspect_host(int folder_fd, const char *name)
{
	AUTO(closedir) DIR *entries = NULL;
	error_free(open_unless_busy(folder_fd, name, &entries));
	return entries ? inspect_one(entries) : OCCUPANT_NONE;
}

/* Many folders have a file named like the list; ours also has a recording that it names. */
static enum occupant inspect_hosts(DIR *entries, const char *list)
{
	bool has_host = false, has_more = false;
	for (const char *entry; (entry = folder_next(entries));) {
		if (strcmp(entry, FORMAT_HOSTS_FILE) == 0)
			continue;
		enum occupant host = is_listed(list, entry) ? inspect_host(dirfd(entries), entry)
							    : OCCUPANT_NONE;
		has_host |= host != OCCUPANT_NONE;
		has_more |= host == OCCUPANT_NONE || host == OCCUPANT_RECORDING_AND_MORE;
	}
	return !has_host  ? OCCUPANT_NONE
	       : has_more ? OCCUPANT_RECORDING_AND_MORE
			  : OCCUPANT_RECORDING;
}

struct error *occupant_inspect(int parent_fd, const char *name, enum occupant *occupant_out)
{
	*occupant_out = OCCUPANT_NONE;
	if (faccessat(parent_fd, name, F_OK, AT_SYMLINK_NOFOLLOW) != 0 && errno == ENOENT)
		return NULL;
	AUTO(closedir) DIR *entries = NULL;
	struct error *err = open_unless_busy(parent_fd, name, &entries);
	if (!entries)
		return err;
	AUTO(free) char *list = read_host_list(dirfd(entries));
	*occupant_out = list ? inspect_hosts(entries, list) : inspect_one(entries);
	if (*occupant_out == OCCUPANT_NONE)
		return error_new(ERROR_SYSTEM, "'%s' exists and is not a recording", name);
	return NULL;
}

struct error *occupant_check_removal(int parent_fd, const char *name)
{
	enum occupant occupant;
	TRY(occupant_inspect(parent_fd, name, &occupant));
	if (occupant != OCCUPANT_RECORDING_AND_MORE)
		return NULL;
	return error_new(ERROR_SYSTEM, "'%s' holds files that are not the recorder's", name);
}

struct error *occupant_clear(int folder_fd, const char *name)
{
	AUTO(closedir) DIR *entries = occupant_list(folder_fd);
	for (const char *entry; (entry = folder_next(entries));)
		if (strcmp(entry, FORMAT_META_FILE) != 0 && is_recording_file(folder_fd, entry) &&
		    unlinkat(folder_fd, entry, 0) != 0)
			return error_from_errno("cannot remove '%s/%s'", name, entry);
	/* Last, so that what a kill leaves is still known to be a recording. */
	if (is_recording_file(folder_fd, FORMAT_META_FILE))
		unlinkat(folder_fd, FORMAT_META_FILE, 0);
	return NULL;
}

static struct error *clear_hosts(int folder_fd, const char *name)
{
	AUTO(free) char *list = read_host_list(folder_fd);
	AUTO(closedir) DIR *entries = list ? occupant_list(folder_fd) : NULL;
	for (const char *entry; (entry = folder_next(entries));) {
		if (!is_listed(list, entry))
			continue;
		AUTO(close) int fd = -1;
		TRY(occupant_open(folder_fd, entry, O_RDONLY, &fd));
		TRY(occupant_clear(fd, entry));
		if (unlinkat(folder_fd, entry, AT_REMOVEDIR) != 0)
			return error_from_errno("cannot remove '%s/%s'", name, entry);
	}
	if (list)
		unlinkat(folder_fd, FORMAT_HOSTS_FILE, 0);
	return NULL;
}

struct error *occupant_remove(int parent_fd, const char *name)
{
	if (faccessat(parent_fd, name, F_OK, AT_SYMLINK_NOFOLLOW) != 0 && errno == ENOENT)
		return NULL;
	TRY(occupant_check_removal(parent_fd, name));
	AUTO(close) int fd = -1;
	TRY(occupant_open(parent_fd, name, O_RDONLY, &fd));
	TRY(clear_hosts(fd, name));
	TRY(occupant_clear(fd, name));
	if (unlinkat(parent_fd, name, AT_REMOVEDIR) != 0)
		return error_from_errno("cannot remove '%s'", name);
	return NULL;
}
