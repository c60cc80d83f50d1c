/*
 * A host's side of --hosts. It runs a recorder as the controller says, and hands the recording
 * over. If the controller goes away, it finishes the recording and leaves it on the host.
 */
#pragma once

/* Returns the exit status. */
int agent_run(void);
