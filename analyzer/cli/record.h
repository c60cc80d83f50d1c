/* Runs the recorder, which is a program of its own. */
#pragma once

#include "common/error.h"

/* Fills in argv[0], and returns only on failure. */
struct error *become_recorder(char **argv) MUST_CHECK;
