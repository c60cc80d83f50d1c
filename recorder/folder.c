#include "recorder/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

#include "common/files.h"
#include "recorder/occupant.h"
#include "recorder/ring/shelf.h"

#define ELSEWHERE "move it away, or choose another place with -o"
#define OLD_NAME "%s.old"
/* These two last for a moment, unless the recorder is killed in it. */
#define DRAFT_NAME ".%s.whywait-new"
#define DISCARD_NAME ".%s.whywait-old"

/* Opens the folder that is to hold path, and points *name_out at the last part of path. */
static struct error *open_parent(char *path, int *fd_out, const char **name_out)
{
	AUTO(close) int fd = -1;
	TRY(occupant_open(AT_FDCWD, *path == '/' ? "/" : ".", O_PATH, &fd));
	char *rest = NULL;
	const char *name = strtok_r(path, "/", &rest);
	for (const char *next; name && (next = strtok_r(NULL, "/", &rest)); name = next) {
		AUTO(close) int outer = take_fd(&fd);
		TRY(occupant_open(outer, name, O_PATH, &fd));
	}
	if (!name || strcmp(name, ".") == 0 || strcmp(name, "..") == 0)
		return error_hint(error_new(ERROR_USAGE, "a recording needs a folder of its own"),
				  "end the path with a new name");
	*fd_out = take_fd(&fd);
	*name_out = name;
	return NULL;
}

/* Finds the folder's place, and what is in it. Changes nothing. */
static struct error *survey(const char *path, struct folder *folder, enum occupant *occupant_out)
{
	AUTO(free) char *parts = text_copy(path);
	const char *name = "";
	TRY(open_parent(parts, &folder->parent_fd, &name));
	folder->path = path;
	folder->name = text_copy(name);
	TRY(occupant_inspect(folder->parent_fd, name, occupant_out));
	if (*occupant_out == OCCUPANT_EMPTY_FOLDER)
		return NULL;
	if (faccessat(folder->parent_fd, ".", W_OK, AT_EACCESS) != 0)
		return error_from_errno("its parent folder");
	AUTO(free) char *old = text_format(OLD_NAME, name);
	return *occupant_out == OCCUPANT_NONE ? NULL
					      : occupant_check_removal(folder->parent_fd, old);
}

/* Someone else's empty folder, or one swapped in after our mkdir, is not ours to give away. */
static struct error *claim(struct folder *folder, const char *name, bool is_new)
{
	const struct owner *owner = folder->owner;
	AUTO(close) int fd = -1;
	TRY(occupant_open(folder->parent_fd, name, O_RDONLY, &fd));
	struct stat status;
	if (fstat(fd, &status) != 0 || flock(fd, LOCK_EX | LOCK_NB) != 0)
		return error_from_errno("cannot lock '%s'", name);
	AUTO(closedir) DIR *entries = occupant_list(fd);
	if (folder_next(entries) || (!is_new && status.st_uid != owner->uid))
		return error_new(ERROR_SYSTEM, "'%s' is someone else's folder", name);
	folder->fd = take_fd(&fd);
	folder->found_mode = is_new ? 0 : status.st_mode;
	if (fchmod(folder->fd, S_IRWXU) != 0 ||
	    (owner->is_other && fchown(folder->fd, owner->uid, owner->gid) != 0))
		return error_from_errno("cannot make '%s' private", name);
	return NULL;
}

static struct error *create(const char *path, struct folder *folder)
{
	enum occupant occupant = OCCUPANT_NONE;
	TRY(survey(path, folder, &occupant));
	if (occupant == OCCUPANT_EMPTY_FOLDER)
		return claim(folder, folder->name, false);
	AUTO(free) char *draft = text_format(DRAFT_NAME, folder->name);
	AUTO(free) char *discard = text_format(DISCARD_NAME, folder->name);
	TRY(occupant_remove(folder->parent_fd, draft));
	TRY(occupant_remove(folder->parent_fd, discard));
	if (occupant != OCCUPANT_NONE)
		folder->draft = TAKE(draft);
	const char *name = folder->draft ?: folder->name;
	if (mkdirat(folder->parent_fd, name, S_IRWXU) != 0)
		return error_from_errno("cannot make a folder");
	return claim(folder, name, true);
}

static struct error *explain(struct error *err, const char *path)
{
	return !err ? NULL
		    : error_hint(error_wrap(err, "cannot record to '%s'", path),
				 err->code ? "choose another place with -o" : ELSEWHERE);
}

struct error *folder_check(const char *path)
{
	SCOPED(folder_close) struct folder folder = NO_FOLDER;
	enum occupant occupant;
	return explain(survey(path, &folder, &occupant), path);
}

struct error *folder_create(const char *path, const struct owner *owner, struct folder *folder)
{
	folder->owner = owner;
	folder->made = shelf_new();
	return explain(create(path, folder), path);
}

struct error *folder_create_within(const struct folder *parent, const char *name,
				   struct folder *folder)
{
	folder->owner = parent->owner;
	folder->path = parent->path;
	folder->name = text_copy(name);
	folder->parent_fd = fcntl(parent->fd, F_DUPFD_CLOEXEC, 0);
	if (folder->parent_fd < 0 || mkdirat(folder->parent_fd, name, S_IRWXU) != 0)
		return explain(error_from_errno("cannot make the folder '%s'", name), parent->path);
	return explain(claim(folder, name, true), parent->path);
}

/* Gives each folder the name before its own in the list, or undoes that. Any but the last may be
 * absent. */
static struct error *shift_names(int parent_fd, const char *const *names, size_t count)
{
	for (size_t i = 1; i < count; i++) {
		if (renameat(parent_fd, names[i], parent_fd, names[i - 1]) == 0 ||
		    (errno == ENOENT && i + 1 < count))
			continue;
		struct error *err =
			error_from_errno("cannot rename '%s' to '%s'", names[i], names[i - 1]);
		while (--i && (renameat(parent_fd, names[i - 1], parent_fd, names[i]) == 0 ||
			       errno == ENOENT))
			continue;
		return err;
	}
	return NULL;
}

static struct error *displace(struct folder *folder)
{
	/* A ring takes a while to save, and anything may have come here since. */
	enum occupant occupant;
	TRY(occupant_inspect(folder->parent_fd, folder->name, &occupant));
	if (occupant == OCCUPANT_NONE)
		return shift_names(folder->parent_fd,
				   (const char *[]){ folder->name, folder->draft }, 2);
	AUTO(free) char *old = text_format(OLD_NAME, folder->name);
	AUTO(free) char *discard = text_format(DISCARD_NAME, folder->name);
	TRY(occupant_check_removal(folder->parent_fd, old));
	const char *names[] = { discard, old, folder->name, folder->draft };
	TRY(shift_names(folder->parent_fd, names, ARRAY_SIZE(names)));
	AUTO(error_free) struct error *err = occupant_remove(folder->parent_fd, discard);
	if (err)
		say("warning: %s", err->message);
	return NULL;
}

struct error *folder_publish(struct folder *folder)
{
	if (folder->draft)
		TRY(explain(displace(folder), folder->path));
	free(TAKE(folder->draft));
	folder->is_published = true;
	return NULL;
}

void folder_close(struct folder *folder)
{
	if (folder->fd >= 0 && !folder->is_published) {
		const char *name = folder->draft ?: folder->name;
		error_free(occupant_clear(folder->fd, name));
		if (folder->found_mode)
			fchmod(folder->fd, folder->found_mode & ALLPERMS);
		else
			unlinkat(folder->parent_fd, name, AT_REMOVEDIR);
	}
	close_on_exit(&folder->fd);
	close_on_exit(&folder->parent_fd);
	shelf_free(folder->shelf);
	shelf_free(folder->made);
	free(folder->name);
	free(folder->draft);
}

bool folder_has_lost_a_file(const struct folder *folder)
{
	return folder->made && shelf_has_deleted_file(folder->made);
}

static bool leads_to(int parent_fd, const char *path, int fd)
{
	struct stat there, ours;
	return fstatat(parent_fd, path, &there, 0) == 0 && fstat(fd, &ours) == 0 &&
	       there.st_dev == ours.st_dev && there.st_ino == ours.st_ino;
}

/* A file that someone has emptied grows again, with a hole where its header was. */
static struct error *verify_file(const struct folder *folder, const struct shelved_file *file)
{
	SCOPED(section_reader_close) struct section_reader reader = { .fd = -1 };
	AUTO(error_free) struct error *err = section_reader_open(&reader, folder->fd, file->name);
	if (!err && leads_to(folder->fd, file->name, file->fd))
		return NULL;
	if (err && err->code && err->code != ENOENT)
		return error_wrap(TAKE(err), "the file '%s'", file->name);
	return error_new(ERROR_SYSTEM,
			 "its file '%s' was deleted, moved or overwritten while recording",
			 file->name);
}

struct error *folder_verify(const struct folder *folder)
{
	if (folder->shelf)
		return NULL;
	struct stat status;
	if (fstat(folder->fd, &status) == 0 && !status.st_nlink)
		return error_new(ERROR_SYSTEM,
				 "'%s' was deleted while recording, so nothing is saved",
				 folder->path);
	VECTOR_EACH(file, &folder->made->files) {
		struct error *err = verify_file(folder, file);
		if (err)
			return error_wrap(err, "'%s' is not whole", folder->path);
	}
	if (folder->draft ? leads_to(folder->parent_fd, folder->draft, folder->fd)
			  : leads_to(AT_FDCWD, folder->path, folder->fd))
		return NULL;
	AUTO(free) char *link = text_format("/proc/self/fd/%d", folder->fd);
	AUTO(free) char *now = realpath(link, NULL);
	struct error *err = error_new(ERROR_SYSTEM, "'%s' was moved while recording", folder->path);
	return now && folder->is_published ? error_hint(err, "the recording is in '%s'", now) : err;
}

struct error *folder_add_plain_file(const struct folder *folder, const char *name, int *fd_out)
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
	TRY(folder_add_plain_file(folder, name, &writer->fd));
	if (folder->made && !shelf_hold(folder->made, name, writer->fd))
		return error_from_errno("cannot make the file '%s'", name);
	return section_write_header(writer);
}

bool folder_add_copy(const struct folder *folder, const char *name, int fd, uint64_t size)
{
	if (folder->shelf)
		return shelf_hold_foreign(folder->shelf, name, fd, size);
	AUTO(close) int copy = -1;
	AUTO(error_free) struct error *err = folder_add_plain_file(folder, name, &copy);
	off_t done = 0;
	while (!err && (uint64_t)done < size && sendfile(copy, fd, &done, size - done) > 0)
		continue;
	if (!err && (uint64_t)done == size)
		return true;
	if (copy >= 0)
		unlinkat(folder->fd, name, 0);
	return false;
}
