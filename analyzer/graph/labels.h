/* Gives each vertex its label, for scripts, and its title, for people. */
#pragma once

#include "analyzer/graph/graph.h"

void labels_add(struct graph *graph);
/* Whether each thread of the group is a process of its own. */
bool labels_are_processes(const struct timeline *timeline, const struct vertex *group);
