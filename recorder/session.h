/* The recorder's main loop: decides when to start, pause and finish. */
#pragma once

#include "recorder/config.h"

/* Returns the exit status: the command's, if there is one and the recording did not fail. */
int session_run(const struct config *config);
