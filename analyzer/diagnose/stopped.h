/* Finds threads that stopped with their waits open: a deadlock, or load that ended. */
#pragma once

#include "analyzer/diagnose/flows.h"
#include "analyzer/diagnose/result.h"

/* Adds a finding if there are any. It goes first unless they seem merely to have run out of work.
 */
void stopped_add_finding(const struct flows *flows, struct result *result);
