#include "analyzer/convert/destination.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <sys/xattr.h>

#include "analyzer/formats/blob.h"
#include "common/files.h"

#define OTHER_NAME "give -o another name"
enum {
	MOST_LINKS = 40 /* As in the kernel. */
};

static struct error *cannot_write(const struct destination *destination)
{
	return error_from_errno("cannot write '%s'", destination->path);
}

static bool is_open_as(const char *path, int fd)
{
	struct stat own, other;
	return stat(path, &own) == 0 && fstat(fd, &other) == 0 && own.st_dev == other.st_dev &&
	       own.st_ino == other.st_ino;
}

bool destination_is_input(const char *path, const char *input)
{
	if (strcmp(input, "-") == 0)
		return is_open_as(path, STDIN_FILENO);
	AUTO(close) int fd = open(input, O_PATH | O_CLOEXEC);
	return is_open_as(path, fd);
}

static struct error *protect_input(const char *path, const char *input)
{
	AUTO(free) char *folder = path_folder(path);
	if (destination_is_input(path, input) || destination_is_input(folder, input))
		return error_hint(error_new(ERROR_USAGE, "'%s' is the input, or within it", path),
				  OTHER_NAME);
	return NULL;
}

static bool is_in_proc(const char *path)
{
	AUTO(free) char *folder = path_folder(path);
	struct statfs system;
	return statfs(folder, &system) == 0 && system.f_type == PROC_SUPER_MAGIC;
}

/* The last link may lead to nothing yet. One in /proc stands for a descriptor, not for a name. */
static char *follow_links(const char *path)
{
	char *place = text_copy(path);
	for (int links = 0; links < MOST_LINKS && !is_in_proc(place); links++) {
		char target[PATH_MAX] = "";
		if (readlink(place, target, sizeof(target) - 1) < 0)
			break;
		AUTO(free) char *folder = path_folder(place);
		free(place);
		place = *target == '/' ? text_copy(target) : text_format("%s/%s", folder, target);
	}
	return place;
}

static bool is_replaceable(const struct destination *destination)
{
	struct stat status;
	return !is_in_proc(destination->place) &&
	       (stat(destination->path, &status) != 0 || S_ISREG(status.st_mode));
}

/* Opening one of our descriptors anew would lose its position, and fails for a socket. */
static struct error *open_directly(struct destination *destination)
{
	int own = (int)strtol(basename(destination->place), NULL, 10);
	AUTO(close)
	int fd = is_in_proc(destination->place) && is_open_as(destination->path, own)
			 ? fcntl(own, F_DUPFD_CLOEXEC, 0)
			 : open(destination->path, O_WRONLY | O_APPEND | O_CLOEXEC);
	if (fd < 0 || !(destination->file = fdopen(fd, "w")))
		return cannot_write(destination);
	take_fd(&fd);
	return NULL;
}

/* A rename asks only the folder's leave, so let the kernel judge the file and its links too. */
static struct error *open_old(struct destination *destination)
{
	int guards_shared_folders = access(destination->path, F_OK) == 0 ? O_CREAT : 0;
	destination->old_fd =
		open(destination->path, O_WRONLY | O_CLOEXEC | guards_shared_folders, S_IWUSR);
	return destination->old_fd < 0 && errno != ENOENT ? cannot_write(destination) : NULL;
}

static bool open_draft(struct destination *destination, mode_t mode)
{
	AUTO(free) char *folder = path_folder(destination->place);
	destination->parent_fd = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (destination->parent_fd < 0 ||
	    !draft_open(&destination->draft, destination->parent_fd, mode))
		return false;
	destination->file = destination->draft.file;
	return true;
}

/* False if the old file has something that a new one cannot be given. */
static bool make_alike(int old_fd, int new_fd)
{
	struct stat old;
	return fstat(old_fd, &old) == 0 && old.st_nlink == 1 &&
	       fgetxattr(old_fd, "system.posix_acl_access", NULL, 0) <= 0 &&
	       fchown(new_fd, old.st_uid, old.st_gid) == 0 &&
	       fchmod(new_fd, old.st_mode & ACCESSPERMS) == 0;
}

struct error *destination_open(struct destination *destination)
{
	destination->place = follow_links(destination->path);
	if (!is_replaceable(destination))
		return open_directly(destination);
	TRY(open_old(destination));
	if (destination->old_fd < 0)
		return open_draft(destination, DEFFILEMODE) ? NULL : cannot_write(destination);
	if (open_draft(destination, S_IRUSR | S_IWUSR)) {
		destination->keeps_inode =
			!make_alike(destination->old_fd, fileno(destination->file));
		return NULL;
	}
	if (errno != EACCES && errno != EPERM && errno != EROFS)
		return cannot_write(destination);
	destination->keeps_inode = true;
	return spool_open(&destination->file);
}

struct error *destination_open_private(struct destination *destination, const char *input)
{
	destination->place = follow_links(destination->path);
	if (strcmp(destination->path, "-") == 0 || !is_replaceable(destination))
		return error_hint(
			error_new(ERROR_USAGE, "'%s' is not a regular file", destination->path),
			OTHER_NAME);
	TRY(protect_input(destination->path, input));
	TRY(open_old(destination));
	return open_draft(destination, S_IRUSR | S_IWUSR) ? NULL : cannot_write(destination);
}

struct error *destination_open_folder(struct destination *destination, const char *input)
{
	TRY(protect_input(destination->path, input));
	struct stat status;
	if (lstat(destination->path, &status) == 0)
		return error_hint(error_new(ERROR_SYSTEM, "'%s' exists", destination->path),
				  OTHER_NAME);
	AUTO(free) char *parent = path_folder(destination->path);
	AUTO(free) char *draft = text_format("%s/.whywait-draft-XXXXXX", parent);
	return private_folder_make(&destination->folder, draft) ? NULL : cannot_write(destination);
}

/* The room is taken first, so that a full disk leaves the old content as it is. */
static bool copy_into_old(const struct destination *destination)
{
	int from = fileno(destination->file), to = destination->old_fd;
	off_t size = lseek(from, 0, SEEK_END);
	if (size && fallocate(to, FALLOC_FL_KEEP_SIZE, 0, size) != 0 && errno != EOPNOTSUPP)
		return false;
	return file_copy(from, to, &size) && ftruncate(to, size) == 0 && fsync(to) == 0;
}

static bool finish_file(struct destination *destination)
{
	if (fflush(destination->file) != 0 || ferror(destination->file))
		return false;
	if (destination->keeps_inode)
		return copy_into_old(destination);
	if (!destination->draft.file)
		return true;
	if (!draft_sync(&destination->draft))
		return false;
	/* A file that is mounted by itself, as into a container, cannot be replaced. */
	return draft_replace(&destination->draft, basename(destination->place)) ||
	       (errno == EBUSY && copy_into_old(destination));
}

struct error *destination_finish(struct destination *destination)
{
	if (destination->file ? !finish_file(destination)
			      : rename(destination->folder.path, destination->path) != 0)
		return cannot_write(destination);
	return NULL;
}

void destination_release(struct destination *destination)
{
	private_folder_release(&destination->folder);
	if (!destination->draft.file)
		fclose_on_exit(&destination->file);
	draft_release(&destination->draft);
	close_on_exit(&destination->parent_fd);
	close_on_exit(&destination->old_fd);
	free(destination->place);
}
