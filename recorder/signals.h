/* Turns every signal that would end the recorder into an event of its main loop. */
#pragma once

#include <signal.h>

#include "common/error.h"

/*
 * Blocks those signals, for this thread and later ones, and gives a signalfd.
 * The earlier mask is for the command.
 */
struct error *signals_capture(int *fd_out, sigset_t *earlier_mask_out) MUST_CHECK;
/* Names the tracing instance to remove should the recorder crash, or NULL for none. */
void signals_remove_on_crash(const char *instance_path);
