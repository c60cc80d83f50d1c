#include "recorder/occupant.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "common/files.h"
#include "common/format.h"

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

/* A recorder that was killed at once may leave a file empty. */
static bool is_recording_file(int folder_fd, const char *name)
{
	bool is_copy = fnmatch("@(object|debug|jit)-+([0-9])", name, FNM_EXTMATCH) == 0;
	if (!is_copy && fnmatch("@(" FORMAT_META_FILE "|" FORMAT_SAMPLES_FILE "|" FORMAT_MARKS_FILE
				"|cpu+([0-9]))",
				name, FNM_EXTMATCH) != 0)
		return false;
	struct stat status;
	if (fstatat(folder_fd, name, &status, AT_SYMLINK_NOFOLLOW) != 0 || !S_ISREG(status.st_mode))
		return false;
	AUTO(close)
	int fd = openat(folder_fd, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	char magic[sizeof(FORMAT_MAGIC)] = "";
	ssize_t got = fd < 0 ? -1 : read(fd, magic, sizeof(magic) - 1);
	return is_copy || got == 0 || strcmp(magic, FORMAT_MAGIC) == 0;
}

struct error *occupant_inspect(int parent_fd, const char *name, enum occupant *occupant_out)
{
	*occupant_out = OCCUPANT_NONE;
	if (faccessat(parent_fd, name, F_OK, AT_SYMLINK_NOFOLLOW) != 0 && errno == ENOENT)
		return NULL;
	AUTO(close) int fd = -1;
	TRY(occupant_open(parent_fd, name, O_RDONLY, &fd));
	if (flock(fd, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK)
		return error_hint(error_new(ERROR_SYSTEM, "another recorder is writing '%s'", name),
				  "stop it, or choose another place with -o");
	AUTO(closedir) DIR *entries = occupant_list(fd);
	if (!entries)
		return error_from_errno("cannot list '%s'", name);
	size_t files = 0, ours = 0;
	for (const char *entry; (entry = folder_next(entries)); files++)
		ours += is_recording_file(fd, entry);
	if (files && !is_recording_file(fd, FORMAT_META_FILE))
		return error_new(ERROR_SYSTEM, "'%s' exists and is not a recording", name);
	*occupant_out = !files          ? OCCUPANT_EMPTY_FOLDER
			: ours == files ? OCCUPANT_RECORDING
					: OCCUPANT_RECORDING_AND_MORE;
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

struct error *occupant_remove(int parent_fd, const char *name)
{
	if (faccessat(parent_fd, name, F_OK, AT_SYMLINK_NOFOLLOW) != 0 && errno == ENOENT)
		return NULL;
	TRY(occupant_check_removal(parent_fd, name));
	AUTO(close) int fd = -1;
	TRY(occupant_open(parent_fd, name, O_RDONLY, &fd));
	TRY(occupant_clear(fd, name));
	if (unlinkat(parent_fd, name, AT_REMOVEDIR) != 0)
		return error_from_errno("cannot remove '%s'", name);
	return NULL;
}
