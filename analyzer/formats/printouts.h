/* Names text that people take for a trace: what other tools, and whywait itself, print. */
#pragma once

#include "common/error.h"

enum {
	PRINTOUT_HEAD_BYTES = 4096
};

/* For the start of a text that held no event. NULL if it is of no kind that we know. */
struct error *printout_refuse(const char *head) MUST_CHECK;
