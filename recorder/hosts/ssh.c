#include "recorder/hosts/ssh.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/wait.h>

#include "recorder/hosts/script.h"

enum {
	STATUS_MISUSE = 2,
	STATUS_NO_SSH = 71,
	STATUS_SSH_FAILED = 255,
};

#define PLAIN_COMMAND "sh -c '" PLAIN_SCRIPT "'"
#define COPYING_COMMAND "sh -c '" COPYING_SCRIPT "' sh '' '" RECEIVING_SCRIPT "'"

/*
 * To prompt, ssh must stay in the terminal's process group. What is sent to that group must not
 * end the connection, over which the recording has yet to come.
 */
static void shield_from_signals(void)
{
	static const int numbers[] = { SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGUSR1, SIGUSR2 };
	sigset_t blocked;
	sigemptyset(&blocked);
	ARRAY_EACH(number, numbers) {
		sigaddset(&blocked, *number);
		signal(*number, SIG_IGN);
	}
	signal(SIGALRM, SIG_DFL);
	sigprocmask(SIG_SETMASK, &blocked, NULL);
}

/* A shared connection that we opened would outlive us, and be deaf to signals. */
static void run_ssh(const struct planned_host *host, const struct owner *owner)
{
	if (owner_become(owner))
		execlp("ssh", "ssh", "-T", "-x", "-oClearAllForwardings=yes", "-oControlMaster=no",
		       "-oRemoteCommand=none", "--", host->destination,
		       host->may_get_copy ? COPYING_COMMAND : PLAIN_COMMAND, NULL);
	say("%s", strerror(errno));
	_exit(STATUS_NO_SSH);
}

static void run_shell(void)
{
	char *self = realpath("/proc/self/exe", NULL);
	execl("/bin/sh", "sh", "-c", PLAIN_SCRIPT, "sh", self ?: "", NULL);
	say("cannot run /bin/sh: %s", strerror(errno));
	_exit(EXIT_FAILURE);
}

struct pipe_ends {
	int reading, writing;
};

static void pipe_close(struct pipe_ends *ends)
{
	close_on_exit(&ends->reading);
	close_on_exit(&ends->writing);
}

static bool pipe_open(struct pipe_ends *ends)
{
	int fds[2];
	if (pipe2(fds, O_CLOEXEC) != 0)
		return false;
	*ends = (struct pipe_ends){ fds[0], fds[1] };
	return true;
}

struct error *ssh_start(const struct planned_host *host, const struct owner *owner,
			struct channel *channel, int *stderr_out, pid_t *pid_out)
{
	SCOPED(pipe_close) struct pipe_ends in = { -1, -1 }, out = { -1, -1 }, errors = { -1, -1 };
	pid_t pid = pipe_open(&in) && pipe_open(&out) && pipe_open(&errors) ? fork() : -1;
	if (pid < 0)
		return error_from_errno("cannot start ssh");
	if (pid == 0) {
		dup2(in.reading, STDIN_FILENO);
		dup2(out.writing, STDOUT_FILENO);
		dup2(errors.writing, STDERR_FILENO);
		shield_from_signals();
		if (host->is_local)
			run_shell();
		run_ssh(host, owner);
	}
	channel_open(channel, take_fd(&out.reading), take_fd(&in.writing));
	fcntl(errors.reading, F_SETFL, O_NONBLOCK);
	*stderr_out = take_fd(&errors.reading);
	*pid_out = pid;
	return NULL;
}

/* On SIGALRM, a prompt for a password first turns the terminal's echo back on. */
void ssh_abort(pid_t pid, bool may_be_prompting)
{
	kill(pid, may_be_prompting ? SIGALRM : SIGKILL);
}

static struct error *explain_lack_of_root(const struct planned_host *host)
{
	if (host->is_local)
		return error_hint(error_new(ERROR_SYSTEM, "recording this machine needs root"),
				  "run 'sudo -v' first, or run this under sudo");
	return error_hint(error_new(ERROR_SYSTEM, "the login is not root, and has no sudo without "
						  "a password"),
			  "log in as root, or add to its sudoers: USER ALL=(root) NOPASSWD: "
			  "/PATH/TO/whywait-record " AGENT_OPTION);
}

struct error *ssh_explain(const struct planned_host *host, int status)
{
	if (!WIFEXITED(status))
		return error_new(ERROR_SYSTEM, "ssh was ended by signal %d", WTERMSIG(status));
	switch (WEXITSTATUS(status)) {
	case STATUS_NO_SSH:
		return error_hint(error_new(ERROR_SYSTEM, "cannot run ssh"),
				  "install OpenSSH's client on this machine");
	case STATUS_SSH_FAILED:
		return error_hint(error_new(ERROR_SYSTEM, "ssh could not log in"),
				  "'ssh %s true' must work", host->destination);
	case STATUS_NO_RECORDER:
		return error_hint(error_new(ERROR_SYSTEM, "whywait-record is not installed there"),
				  "add --copy-recorder to lend it one for this recording, or "
				  "install it in /usr/bin, /usr/local/bin or the login's PATH");
	case STATUS_NO_MACHINE:
		return error_hint(error_new(ERROR_SYSTEM,
					    "--copy-recorder is for x86-64 and arm64 hosts only"),
				  "build the recorder there, with './run install --recorder-only'");
	case STATUS_NO_PLACE:
		return error_hint(
			error_new(ERROR_SYSTEM,
				  "no folder there can hold a copy of the recorder and run it"),
			"one of /run, /var/lib, /root, /var/tmp and /tmp must be writable and not "
			"noexec; or install whywait-record there");
	case STATUS_COPY_FAILED:
		return error_hint(
			error_new(ERROR_SYSTEM,
				  "the copy of the recorder could not be written or run there"),
			"install whywait-record there");
	case STATUS_NO_ROOT_TO_COPY:
		return error_hint(error_new(ERROR_SYSTEM,
					    "copying the recorder needs a root login, or sudo "
					    "for any command without a password"),
				  "log in as root, or have whywait-record " WHYWAIT_VERSION
				  " installed there");
	case STATUS_NO_ROOT:
		return explain_lack_of_root(host);
	case STATUS_MISUSE:
		return error_hint(
			error_new(ERROR_SYSTEM, "its whywait-record is too old for --hosts"),
			"install version " WHYWAIT_VERSION " there, or add --copy-recorder");
	default:
		return error_hint(error_new(ERROR_SYSTEM,
					    "whywait-record did not start there (exit status %d)",
					    WEXITSTATUS(status)),
				  "'ssh %s whywait-record --version' must work", host->destination);
	}
}
