/* The process that leads to a host's agent: the user's ssh, or a shell for this machine. */
#pragma once

#include "recorder/command.h"
#include "recorder/hosts/channel.h"
#include "recorder/hosts/plan.h"

/* Gives its pid, a channel to the agent, and the reading end of its standard error. */
struct error *ssh_start(const struct planned_host *host, const struct owner *owner,
			struct channel *channel, int *stderr_out, pid_t *pid_out) MUST_CHECK;
void ssh_abort(pid_t pid, bool may_be_prompting);
/* Why it ended, with this status from waitpid, before any agent had greeted. */
struct error *ssh_explain(const struct planned_host *host, int status) MAKES_ERROR;
