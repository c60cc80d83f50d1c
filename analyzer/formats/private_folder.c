#include "analyzer/formats/private_folder.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <signal.h>
#include <sys/wait.h>

#include "common/text.h"

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
	(void)status;
	(void)kind;
	(void)place;
	remove(path);
	return 0;
}

static void remove_tree(const char *path)
{
	nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

/* The pipe closes when the parent ends, be it by Ctrl-C, SIGPIPE or SIGKILL. */
static _Noreturn void clean_up_after_parent(const char *path, int pipe_fd)
{
	setsid();
	dup2(pipe_fd, STDIN_FILENO);
	closefrom(STDOUT_FILENO);
	char nothing;
	if (read(STDIN_FILENO, &nothing, 1) == 0)
		remove_tree(path);
	_exit(EXIT_SUCCESS);
}

static bool start_cleaner(struct private_folder *folder)
{
	int ends[2];
	if (pipe2(ends, O_CLOEXEC) != 0)
		return false;
	AUTO(close) int read_end = ends[0];
	folder->cleaner_fd = ends[1];
	folder->cleaner = fork();
	if (folder->cleaner == 0)
		clean_up_after_parent(folder->path, read_end);
	return folder->cleaner > 0;
}

bool private_folder_make(struct private_folder *folder, const char *pattern)
{
	/* Past a limit on file sizes, a write must fail with a message. */
	signal(SIGXFSZ, SIG_IGN);
	/* No signal comes between the folder and its cleaner, which keeps them all blocked. */
	sigset_t all, earlier;
	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &earlier);
	*folder = (struct private_folder){ text_copy(pattern), .fd = -1, .cleaner_fd = -1 };
	if (!mkdtemp(folder->path))
		free(TAKE(folder->path));
	else if (start_cleaner(folder))
		folder->fd = open(folder->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	pthread_sigmask(SIG_SETMASK, &earlier, NULL);
	return folder->fd >= 0;
}

void private_folder_release(struct private_folder *folder)
{
	if (!folder->path)
		return;
	remove_tree(folder->path);
	close_on_exit(&folder->fd);
	close_on_exit(&folder->cleaner_fd);
	if (folder->cleaner > 0)
		TEMP_FAILURE_RETRY(waitpid(folder->cleaner, NULL, 0));
	free(TAKE(folder->path));
}
