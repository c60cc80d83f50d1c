/* A step of a script or a build is known by its arguments, and by who started it. */
#pragma once

#include "analyzer/diagnose/result.h"

/* Says what the groups that limit the finding are, where their names do not. */
void steps_add_notes(const struct graph *graph, struct finding *finding);
