/* The command that the recorder runs. */
#pragma once

#include <signal.h>
#include <sys/resource.h>

#include "recorder/owner.h"

/* What the recorder changed for itself, and the command must get back. */
struct inheritance {
	sigset_t signal_mask;
	struct rlimit file_limit;
};

/*
 * Finds out, before anything is touched, whether the command could start. On
 * failure *status_out is what a shell would return: 126 or 127.
 */
struct error *command_check(const char *name, int *status_out) MUST_CHECK;
/* If the exec fails, there is still a child in *pid_out to reap, with the status 126 or 127. */
struct error *command_start(char **words, const struct owner *owner,
			    const struct inheritance *inheritance, pid_t *pid_out) MUST_CHECK;
/* What a shell would make of a status from waitpid. */
int command_status(int status);
/*
 * Once the command has ended, clears *pid and gives its exit status or 128 + its signal. Returns
 * whether it, or any process that it left behind, still runs.
 */
bool command_reap(pid_t *pid, int *status_out);
