#include "recorder/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <sys/file.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

#include "common/files.h"
#include "recorder/ring/shelf.h"

#define ELSEWHERE "move it away, or choose another place with -o"

enum occupant {
	OCCUPANT_NONE,
	OCCUPANT_EMPTY_FOLDER,
	OCCUPANT_RECORDING,
	OCCUPANT_RECORDING_AND_MORE,
};

static struct error *open_folder(int parent_fd, const char *name, int access, int *fd_out)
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

/* Opens the folder that is to hold path, and points *name_out at the last part of path. */
static struct error *open_parent(char *path, int *fd_out, const char **name_out)
{
	AUTO(close) int fd = -1;
	TRY(open_folder(AT_FDCWD, *path == '/' ? "/" : ".", O_PATH, &fd));
	char *rest = NULL;
	const char *name = strtok_r(path, "/", &rest);
	for (const char *next; name && (next = strtok_r(NULL, "/", &rest)); name = next) {
		AUTO(close) int outer = take_fd(&fd);
		TRY(open_folder(outer, name, O_PATH, &fd));
	}
	if (!name || strcmp(name, ".") == 0 || strcmp(name, "..") == 0)
		return error_hint(error_new(ERROR_USAGE, "a recording needs a folder of its own"),
				  "end the path with a new name");
	*fd_out = take_fd(&fd);
	*name_out = name;
	return NULL;
}

static DIR *list(int folder_fd)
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

static struct error *inspect(int parent_fd, const char *name, enum occupant *occupant_out)
{
	*occupant_out = OCCUPANT_NONE;
	if (faccessat(parent_fd, name, F_OK, AT_SYMLINK_NOFOLLOW) != 0 && errno == ENOENT)
		return NULL;
	AUTO(close) int fd = -1;
	TRY(open_folder(parent_fd, name, O_RDONLY, &fd));
	if (flock(fd, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK)
		return error_hint(error_new(ERROR_SYSTEM, "another recorder is writing '%s'", name),
				  "stop it, or choose another place with -o");
	AUTO(closedir) DIR *entries = list(fd);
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

static struct error *remove_old_recording(int parent_fd, const char *name)
{
	enum occupant occupant;
	TRY(inspect(parent_fd, name, &occupant));
	if (occupant == OCCUPANT_NONE)
		return NULL;
	if (occupant == OCCUPANT_RECORDING_AND_MORE)
		return error_new(ERROR_SYSTEM, "'%s' holds files that are not the recorder's",
				 name);
	AUTO(close) int fd = -1;
	TRY(open_folder(parent_fd, name, O_RDONLY, &fd));
	AUTO(closedir) DIR *entries = list(fd);
	for (const char *entry; (entry = folder_next(entries));)
		if (strcmp(entry, FORMAT_META_FILE) != 0 && is_recording_file(fd, entry) &&
		    unlinkat(fd, entry, 0) != 0)
			return error_from_errno("cannot remove '%s/%s'", name, entry);
	/* Last, so that what a kill leaves is still known to be a recording. */
	if (occupant == OCCUPANT_RECORDING)
		unlinkat(fd, FORMAT_META_FILE, 0);
	if (unlinkat(parent_fd, name, AT_REMOVEDIR) != 0)
		return error_from_errno("cannot remove '%s'", name);
	return NULL;
}

static struct error *keep_as_old(int parent_fd, const char *name)
{
	AUTO(free) char *old = text_format("%s.old", name);
	TRY(remove_old_recording(parent_fd, old));
	if (renameat(parent_fd, name, parent_fd, old) != 0)
		return error_from_errno("cannot rename '%s' to '%s'", name, old);
	return NULL;
}

/* Someone else's empty folder, or one swapped in after our mkdir, is not ours to give away. */
static struct error *claim(int fd, const char *name, const struct owner *owner, bool is_new)
{
	struct stat status;
	if (fstat(fd, &status) != 0 || flock(fd, LOCK_EX | LOCK_NB) != 0)
		return error_from_errno("cannot lock '%s'", name);
	AUTO(closedir) DIR *entries = list(fd);
	if (folder_next(entries) || (!is_new && status.st_uid != owner->uid))
		return error_new(ERROR_SYSTEM, "'%s' is someone else's folder", name);
	if (fchmod(fd, S_IRWXU) != 0 ||
	    (owner->is_other && fchown(fd, owner->uid, owner->gid) != 0))
		return error_from_errno("cannot make '%s' private", name);
	return NULL;
}

static struct error *create(const char *path, const struct owner *owner, int *fd_out)
{
	AUTO(free) char *parts = text_copy(path);
	AUTO(close) int parent_fd = -1;
	const char *name = "";
	TRY(open_parent(parts, &parent_fd, &name));

	enum occupant occupant;
	TRY(inspect(parent_fd, name, &occupant));
	bool is_new = occupant != OCCUPANT_EMPTY_FOLDER;
	if (is_new && occupant != OCCUPANT_NONE)
		TRY(keep_as_old(parent_fd, name));
	if (is_new && mkdirat(parent_fd, name, S_IRWXU) != 0)
		return error_from_errno("cannot make '%s'", name);

	AUTO(close) int fd = -1;
	TRY(open_folder(parent_fd, name, O_RDONLY, &fd));
	TRY(claim(fd, name, owner, is_new));
	*fd_out = take_fd(&fd);
	return NULL;
}

static struct error *check(const char *path)
{
	AUTO(free) char *parts = text_copy(path);
	AUTO(close) int parent_fd = -1;
	const char *name = "";
	TRY(open_parent(parts, &parent_fd, &name));
	if (faccessat(parent_fd, ".", W_OK, AT_EACCESS) != 0)
		return error_from_errno("its parent folder");
	enum occupant occupant;
	return inspect(parent_fd, name, &occupant);
}

static struct error *explain(struct error *err, const char *path)
{
	return !err ? NULL
		    : error_hint(error_wrap(err, "cannot record to '%s'", path),
				 err->code ? "choose another place with -o" : ELSEWHERE);
}

struct error *folder_check(const char *path)
{
	return explain(check(path), path);
}

struct error *folder_create(const char *path, const struct owner *owner, struct folder *folder_out)
{
	folder_out->owner = owner;
	return explain(create(path, owner, &folder_out->fd), path);
}

static struct error *add_plain_file(const struct folder *folder, const char *name, int *fd_out)
{
	if (folder->shelf)
		return shelf_add(folder->shelf, name, fd_out);
	const struct owner *owner = folder->owner;
	int flags = O_WRONLY | O_CREAT | O_EXCL | O_NOFOLLOW | O_CLOEXEC;
	*fd_out = openat(folder->fd, name, flags, S_IRUSR | S_IWUSR);
	if (*fd_out < 0 || (owner->is_other && fchown(*fd_out, owner->uid, owner->gid) != 0))
		return error_from_errno("cannot make the file '%s'", name);
	return NULL;
}

struct error *folder_add_file(const struct folder *folder, const char *name,
			      struct section_writer *writer)
{
	writer->size = 0;
	TRY(add_plain_file(folder, name, &writer->fd));
	return section_write_header(writer);
}

bool folder_add_copy(const struct folder *folder, const char *name, int fd, uint64_t size)
{
	if (folder->shelf)
		return shelf_hold_foreign(folder->shelf, name, fd, size);
	AUTO(close) int copy = -1;
	AUTO(error_free) struct error *err = add_plain_file(folder, name, &copy);
	off_t done = 0;
	while (!err && (uint64_t)done < size && sendfile(copy, fd, &done, size - done) > 0)
		continue;
	if (!err && (uint64_t)done == size)
		return true;
	if (copy >= 0)
		unlinkat(folder->fd, name, 0);
	return false;
}
