/* Finds the threads that do the same job. */
#pragma once

#include "analyzer/graph/selection.h"
#include "analyzer/waits/inference.h"

enum grouping {
	GROUPING_AUTO,
	GROUPING_NONE,
};

/* Threads with different roles never share a group. */
struct groups groups_assign(const struct sample_index *index, const struct selection *selection,
			    enum grouping grouping);
void groups_release(struct groups *groups);
/* The length of a name without its trailing index. */
size_t groups_stem_length(const char *name);
/* Whether it came or went within a small part of the window. */
bool groups_is_short_lived(const struct timeline *timeline, const struct thread *thread);
