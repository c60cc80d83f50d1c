#include "analyzer/convert/destination.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "common/files.h"
#include "common/text.h"

#define OTHER_NAME "give -o another name"

static bool is_input(const char *path, const char *input)
{
	struct stat own, other;
	bool has_input = strcmp(input, "-") == 0 ? fstat(STDIN_FILENO, &other) == 0
						 : stat(input, &other) == 0;
	return has_input && stat(path, &own) == 0 && own.st_dev == other.st_dev &&
	       own.st_ino == other.st_ino;
}

static struct error *name_draft(struct destination *destination, const char *input)
{
	AUTO(free) char *copy = text_copy(destination->path);
	const char *folder = dirname(copy);
	if (is_input(destination->path, input) || is_input(folder, input))
		return error_hint(error_new(ERROR_USAGE, "'%s' is the input, or within it",
					    destination->path),
				  OTHER_NAME);
	destination->draft = text_format("%s/.whywait-draft-XXXXXX", folder);
	return NULL;
}

static struct error *cannot_write(const struct destination *destination)
{
	return error_from_errno("cannot write '%s'", destination->path);
}

struct error *destination_open_file(struct destination *destination, const char *input)
{
	struct stat status;
	if (strcmp(destination->path, "-") == 0 ||
	    (stat(destination->path, &status) == 0 && !S_ISREG(status.st_mode)))
		return error_hint(
			error_new(ERROR_USAGE, "'%s' is not a regular file", destination->path),
			OTHER_NAME);
	TRY(name_draft(destination, input));
	/* Where a file can start without a name, not even a kill leaves anything behind. */
	AUTO(free) char *folder = text_copy(destination->draft);
	int fd = open(dirname(folder), O_TMPFILE | O_WRONLY | O_CLOEXEC, S_IRUSR | S_IWUSR);
	destination->is_nameless = fd >= 0 && access("/proc/self/fd", F_OK) == 0;
	if (!destination->is_nameless) {
		close_on_exit(&fd);
		fd = mkostemp(destination->draft, O_CLOEXEC);
	}
	if (fd < 0)
		return cannot_write(destination);
	destination->file = memory_require(fdopen(fd, "w"));
	return NULL;
}

struct error *destination_open_folder(struct destination *destination, const char *input)
{
	TRY(name_draft(destination, input));
	struct stat status;
	if (lstat(destination->path, &status) == 0)
		return error_hint(error_new(ERROR_SYSTEM, "'%s' exists", destination->path),
				  OTHER_NAME);
	if (!mkdtemp(destination->draft) ||
	    (destination->folder_fd =
		     open(destination->draft, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) < 0)
		return cannot_write(destination);
	return NULL;
}

/* A link cannot replace a file, so it takes a free name first. */
static bool give_name(struct destination *destination)
{
	AUTO(close) int fd = mkostemp(destination->draft, O_CLOEXEC);
	AUTO(free) char *self = text_format("/proc/self/fd/%d", fileno(destination->file));
	destination->is_nameless = fd < 0;
	return fd >= 0 && unlink(destination->draft) == 0 &&
	       linkat(AT_FDCWD, self, AT_FDCWD, destination->draft, AT_SYMLINK_FOLLOW) == 0;
}

struct error *destination_finish(struct destination *destination)
{
	FILE *file = destination->file;
	if (file && (fflush(file) != 0 || ferror(file) || fsync(fileno(file)) != 0 ||
		     (destination->is_nameless && !give_name(destination))))
		return cannot_write(destination);
	if (rename(destination->draft, destination->path) != 0)
		return cannot_write(destination);
	free(TAKE(destination->draft));
	return NULL;
}

void destination_release(struct destination *destination)
{
	bool has_draft = destination->draft && (destination->folder_fd >= 0 ||
						(destination->file && !destination->is_nameless));
	AUTO(closedir)
	DIR *files = has_draft && !destination->file ? opendir(destination->draft) : NULL;
	for (const char *name; (name = folder_next(files));)
		unlinkat(destination->folder_fd, name, 0);
	if (has_draft)
		remove(destination->draft);
	fclose_on_exit(&destination->file);
	close_on_exit(&destination->folder_fd);
	free(destination->draft);
}
