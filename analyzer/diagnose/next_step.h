/* Chooses the command that is most worth running after a report. */
#pragma once

#include "analyzer/diagnose/result.h"

struct next_step {
	const char *purpose; /* "To see it drawn" */
	char *command;       /* For a shell. */
};

/* same is the input and the scope of this report, as shell words, each after a space. */
struct next_step next_step_after(const struct result *result, const char *same);
void next_step_release(struct next_step *step);
