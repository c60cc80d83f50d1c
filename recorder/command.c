#include "recorder/command.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "common/text.h"

enum {
	STATUS_CANNOT_RUN = 126,
	STATUS_NOT_FOUND = 127,
	STATUS_SIGNAL_BASE = 128
};

/* Returns 0 if path can be run, or the errno that says why not. */
static int why_not_runnable(const char *path)
{
	struct stat status;
	if (stat(path, &status) != 0 || access(path, X_OK) != 0)
		return errno;
	return S_ISREG(status.st_mode) ? 0 : EACCES;
}

static int why_not_on_path(const char *name)
{
	AUTO(free) char *folders = text_copy(getenv("PATH") ?: "/bin:/usr/bin");
	int reason = ENOENT;
	for (char *rest = folders, *folder; reason && (folder = strsep(&rest, ":"));) {
		AUTO(free) char *path = text_format("%s/%s", *folder ? folder : ".", name);
		if (access(path, F_OK) == 0)
			reason = why_not_runnable(path);
	}
	return reason;
}

struct error *command_check(const char *name, int *status_out)
{
	int reason = strchr(name, '/') ? why_not_runnable(name) : why_not_on_path(name);
	if (!reason)
		return NULL;
	*status_out = reason == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN;
	errno = reason;
	return error_hint(error_from_errno("cannot run '%s'", name),
			  "check the name, or give its full path (sudo changes PATH)");
}

static void run_child(char **words, const struct owner *owner,
		      const struct inheritance *inheritance, int report_fd)
{
	setrlimit(RLIMIT_NOFILE, &inheritance->file_limit);
	sigprocmask(SIG_SETMASK, &inheritance->signal_mask, NULL);
	/* Capabilities that were granted for tracing are not the command's. */
	prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_CLEAR_ALL, 0, 0, 0);
	if (owner_become(owner))
		execvp(words[0], words);
	int reason = errno;
	bool reported = write(report_fd, &reason, sizeof(reason)) == sizeof(reason);
	_exit(reported && reason == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN);
}

struct error *command_start(char **words, const struct owner *owner,
			    const struct inheritance *inheritance, pid_t *pid_out)
{
	if (owner->lacks_account)
		say("warning: no account is found for user %u, so the command gets root's HOME and "
		    "only group %u",
		    owner->uid, owner->gid);
	int ends[2];
	if (pipe2(ends, O_CLOEXEC) != 0)
		return error_from_errno("cannot start '%s'", words[0]);
	AUTO(close) int reading = ends[0];
	AUTO(close) int writing = ends[1];
	/* What the command orphans comes to us, which is how a daemon is noticed. */
	prctl(PR_SET_CHILD_SUBREAPER, 1);
	pid_t pid = fork();
	if (pid < 0)
		return error_from_errno("cannot start '%s'", words[0]);
	if (pid == 0)
		run_child(words, owner, inheritance, writing);
	close(take_fd(&writing));

	*pid_out = pid;
	int reason;
	if (read(reading, &reason, sizeof(reason)) != sizeof(reason))
		return NULL;
	errno = reason;
	struct error *err = error_from_errno("cannot run '%s' as user %u", words[0], owner->uid);
	return reason == ENOENT ? error_hint(err, "its interpreter or loader may be missing") : err;
}

int command_status(int status)
{
	return WIFSIGNALED(status) ? STATUS_SIGNAL_BASE + WTERMSIG(status) : WEXITSTATUS(status);
}

bool command_reap(pid_t *pid, int *status_out)
{
	int status;
	pid_t child;
	while ((child = waitpid(-1, &status, WNOHANG)) > 0) {
		if (child != *pid)
			continue;
		*pid = 0;
		*status_out = command_status(status);
	}
	return child == 0;
}
