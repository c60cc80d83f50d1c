#include "recorder/signals.h"

#include <errno.h>
#include <limits.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <time.h>

static const int faults[] = { SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGSYS, SIGTRAP };
/* These end no process. */
static const int harmless[] = { SIGTSTP, SIGTTIN, SIGTTOU, SIGCONT, SIGWINCH, SIGURG };

/* For the crash handler, which can be given no argument. */
static char instance_to_remove[PATH_MAX]; // NOLINT(*-avoid-non-const-global-variables)

void signals_remove_on_crash(const char *instance_path)
{
	snprintf(instance_to_remove, sizeof(instance_to_remove), "%s", instance_path ?: "");
}

/* The instance is busy for as long as our threads hold it, so a child outlives us to remove it. */
static void leave_remover_behind(void)
{
	/* fork() itself takes locks that the crashed code may hold. */
	if (!instance_to_remove[0] || syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0) != 0)
		return;
	closefrom(0);
	for (int tries = 0; tries < 3000 && rmdir(instance_to_remove) && errno == EBUSY; tries++)
		nanosleep(&(struct timespec){ .tv_nsec = 10000000 }, NULL);
	_exit(0);
}

static void on_fault(int number, siginfo_t *info, void *context)
{
	(void)context;
	bool sent_by_another = info->si_code <= 0 && info->si_pid != getpid();
	if (sent_by_another) {
		kill(getpid(), SIGTERM);
		return;
	}
	leave_remover_behind();
	signal(number, SIG_DFL);
	raise(number);
}

static bool is_ignored(int number)
{
	struct sigaction action;
	return sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN;
}

struct error *signals_capture(int *fd_out, sigset_t *earlier_mask_out)
{
	sigset_t captured;
	sigfillset(&captured);
	ARRAY_EACH(number, harmless)
		sigdelset(&captured, *number);
	ARRAY_EACH(number, faults) {
		struct sigaction action = { .sa_sigaction = on_fault,
					    .sa_flags = SA_SIGINFO | SA_RESTART };
		sigaction(*number, &action, NULL);
		sigdelset(&captured, *number);
	}
	if (is_ignored(SIGHUP)) /* nohup */
		sigdelset(&captured, SIGHUP);
	/* Ignored, it would discard the command's status. */
	signal(SIGCHLD, SIG_DFL);
	/* Running out of memory exits without unwinding. */
	atexit(leave_remover_behind);

	sigprocmask(SIG_BLOCK, &captured, earlier_mask_out);
	*fd_out = signalfd(-1, &captured, SFD_CLOEXEC | SFD_NONBLOCK);
	return *fd_out < 0 ? error_from_errno("cannot listen for signals") : NULL;
}
