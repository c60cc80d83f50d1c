#include "analyzer/cli/top/feed.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/mount.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "analyzer/cli/record.h"
#include "common/files.h"
#include "common/text.h"
#include "common/units.h"

#define WINDOW "window"
#define KEPT "kept"

struct feed {
	int folder_fd, messages_fd;
	char *kept_path;
	pid_t recorder;

	char *unread; /* The start of a line. */
	bool is_recording;
	uint64_t windows;
	char *complaint, *hint; /* The latest. */
};

/*
 * A tmpfs that is mounted nowhere: it has no name that could be left behind,
 * even by SIGKILL, and writing to it adds no disk waits to those we show.
 */
static struct error *make_folder(struct feed *feed)
{
	AUTO(close) int setup = (int)syscall(SYS_fsopen, "tmpfs", FSOPEN_CLOEXEC);
	if (setup >= 0 &&
	    syscall(SYS_fsconfig, setup, FSCONFIG_SET_STRING, "mode", "700", 0) == 0 &&
	    syscall(SYS_fsconfig, setup, FSCONFIG_CMD_CREATE, NULL, NULL, 0) == 0)
		feed->folder_fd = (int)syscall(SYS_fsmount, setup, FSMOUNT_CLOEXEC, 0);
	if (feed->folder_fd < 0 || mkdirat(feed->folder_fd, KEPT, S_IRWXU) != 0)
		return error_hint(error_from_errno("cannot make a private folder in memory"),
				  "it takes Linux 5.2 and CAP_SYS_ADMIN; "
				  "'whywait record' and 'whywait latency' work without it");
	feed->kept_path = text_format("/proc/self/fd/%d/" KEPT, feed->folder_fd);
	return NULL;
}

/* In a session of its own, what the terminal or a shell sends to us cannot kill it unprepared. */
static struct error *become_child(const struct feed *feed, pid_t parent, int messages_fd,
				  char **argv)
{
	if (dup2(messages_fd, STDERR_FILENO) < 0 || setsid() < 0 || fchdir(feed->folder_fd) != 0 ||
	    prctl(PR_SET_PDEATHSIG, SIGTERM) != 0 || getppid() != parent)
		return error_from_errno("cannot start the recorder");
	return become_recorder(argv);
}

static struct error *spawn(struct feed *feed, const struct feed_options *options)
{
	int ends[2];
	if (pipe2(ends, O_CLOEXEC) != 0)
		return error_from_errno("cannot make a pipe");
	feed->messages_fd = ends[0];
	AUTO(close) int write_end = ends[1];
	AUTO(free) char *rotate = text_format("--rotate=%.9f", to_seconds(options->interval_ns));
	AUTO(free) char *backend = text_format("--backend=%s", backend_name(options->backend));
	char *argv[] = { NULL,   "-o",    WINDOW,
			 rotate, backend, options->no_stacks ? "--no-stacks" : NULL,
			 NULL };
	pid_t parent = getpid();
	feed->recorder = fork();
	if (feed->recorder == 0)
		_exit(error_report(become_child(feed, parent, write_end, argv)));
	return feed->recorder < 0 ? error_from_errno("cannot start the recorder") : NULL;
}

static void keep_rest(char **kept, const char *line, const char *start)
{
	if (!text_starts_with(line, start))
		return;
	free(*kept);
	*kept = text_copy(line + strlen(start));
}

static void understand(struct feed *feed, const char *line)
{
	feed->is_recording |= text_starts_with(line, "whywait: recording");
	feed->windows += text_starts_with(line, "whywait: rotated");
	keep_rest(&feed->complaint, line, "whywait: error: ");
	keep_rest(&feed->hint, line, "whywait: hint: ");
	if (text_starts_with(line, "whywait: warning: stopped")) {
		keep_rest(&feed->complaint, "a window did not fit in memory", "");
		keep_rest(&feed->hint, "try a shorter --interval", "");
	}
}

static struct error *hear(struct feed *feed)
{
	/* A whole pipeful, so that the latest line is among those heard. */
	size_t room = 64 * KIB;
	AUTO(free) char *news = NEW_ARRAY(char, room + 1);
	if (read(feed->messages_fd, news, room) <= 0) {
		struct error *err = error_new(ERROR_SYSTEM, "%s",
					      feed->complaint ?: "the recorder was stopped");
		return feed->hint ? error_hint(err, "%s", feed->hint) : err;
	}
	text_append(&feed->unread, "%s", news);
	AUTO(free) char *lines = TAKE(feed->unread);
	char *rest = lines;
	while (strchr(rest, '\n'))
		understand(feed, strsep(&rest, "\n"));
	feed->unread = text_copy(rest);
	return NULL;
}

struct error *feed_start(const struct feed_options *options, struct feed **feed_out)
{
	if (geteuid() != 0)
		return error_hint(error_new(ERROR_SYSTEM, "cannot trace the kernel as this user"),
				  "'whywait top' needs root: run the same command with sudo");
	AUTO(feed_stop) struct feed *feed = NEW(struct feed);
	feed->folder_fd = feed->messages_fd = -1;
	TRY(make_folder(feed));
	TRY(spawn(feed, options));
	while (!feed->is_recording)
		TRY(hear(feed));
	*feed_out = TAKE(feed);
	return NULL;
}

void feed_stop(struct feed *feed)
{
	if (!feed)
		return;
	/* First, or the recorder could be stuck writing to a full pipe. */
	close_on_exit(&feed->messages_fd);
	if (feed->recorder > 0) {
		kill(feed->recorder, SIGTERM);
		TEMP_FAILURE_RETRY(waitpid(feed->recorder, NULL, 0));
	}
	close_on_exit(&feed->folder_fd);
	free(feed->kept_path);
	free(feed->unread);
	free(feed->complaint);
	free(feed->hint);
	free(feed);
}

int feed_fd(const struct feed *feed)
{
	return feed->messages_fd;
}

struct error *feed_read(struct feed *feed, uint64_t *windows_out)
{
	TRY(hear(feed));
	*windows_out = feed->windows;
	feed->windows = 0;
	return NULL;
}

static DIR *open_within(const struct feed *feed, const char *name)
{
	return fdopendir(openat(feed->folder_fd, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC));
}

/* Links, since moving the folder could trip up the recorder as it removes it. */
struct error *feed_keep_window(struct feed *feed, const char **path_out)
{
	AUTO(closedir) DIR *kept = open_within(feed, KEPT);
	AUTO(closedir) DIR *window = open_within(feed, WINDOW ".old");
	if (!kept || !window)
		return error_from_errno("cannot open the latest window");
	for (const char *name; (name = folder_next(kept));)
		unlinkat(dirfd(kept), name, 0);
	for (const char *name; (name = folder_next(window));)
		if (linkat(dirfd(window), name, dirfd(kept), name, 0) != 0)
			return error_from_errno("cannot keep the latest window");
	*path_out = feed->kept_path;
	return NULL;
}
