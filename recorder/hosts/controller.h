/* The main loop of --hosts: starts and stops the hosts together, and gathers their recordings. */
#pragma once

#include "recorder/config.h"

/* Returns the exit status: the command's if that failed, otherwise 1 if any host did. */
int controller_run(const struct config *config);
