/* What the recorder and the analyzer both know of system calls. */
#pragma once

#include <stdbool.h>

/* Whether its first argument is a descriptor that it may wait on. */
bool call_takes_descriptor(const char *call);
