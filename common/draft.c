#include "common/draft.h"

#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>

#include "common/text.h"
#include "common/units.h"

static char *passing_name(void)
{
	return text_format(".whywait-draft-%d-%" PRIx64, getpid(), monotonic_ns());
}

bool draft_open(struct draft *draft, int folder_fd, mode_t mode)
{
	/* Past a limit on file sizes, the write must fail so that we can clean up. */
	signal(SIGXFSZ, SIG_IGN);
	*draft = (struct draft){ .folder_fd = folder_fd };
	/* Where a file can start without a name, not even a kill leaves anything behind. */
	int fd = access("/proc/self/fd", F_OK) == 0
			 ? openat(folder_fd, ".", O_TMPFILE | O_RDWR | O_CLOEXEC, mode)
			 : -1;
	if (fd < 0) {
		AUTO(free) char *name = passing_name();
		fd = openat(folder_fd, name, O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, mode);
		if (fd < 0)
			return false;
		draft->name = TAKE(name);
	}
	draft->file = memory_require(fdopen(fd, "w+"));
	return true;
}

bool draft_sync(struct draft *draft)
{
	return fflush(draft->file) == 0 && !ferror(draft->file) && fsync(fileno(draft->file)) == 0;
}

bool draft_add_as(struct draft *draft, const char *name)
{
	if (draft->name)
		return linkat(draft->folder_fd, draft->name, draft->folder_fd, name, 0) == 0;
	AUTO(free) char *self = text_format("/proc/self/fd/%d", fileno(draft->file));
	return linkat(AT_FDCWD, self, draft->folder_fd, name, AT_SYMLINK_FOLLOW) == 0;
}

bool draft_replace(struct draft *draft, const char *name)
{
	/* A link cannot replace a file, so it takes a free name first. */
	if (!draft->name) {
		AUTO(free) char *passing = passing_name();
		if (!draft_add_as(draft, passing))
			return false;
		draft->name = TAKE(passing);
	}
	if (renameat(draft->folder_fd, draft->name, draft->folder_fd, name) != 0)
		return false;
	free(TAKE(draft->name));
	return true;
}

void draft_release(struct draft *draft)
{
	if (draft->name)
		unlinkat(draft->folder_fd, draft->name, 0);
	fclose_on_exit(&draft->file);
	free(draft->name);
	*draft = (struct draft){ 0 };
}
