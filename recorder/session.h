/* The recorder's main loop: decides when to start, pause and finish. */
#pragma once

#include "recorder/config.h"
#include "recorder/supervisor.h"

/*
 * Returns the exit status: the command's, if there is one and the recording did not fail. With a
 * supervisor, it reports its progress there instead of to the user.
 */
int session_run(const struct config *config, int supervisor_fd);
