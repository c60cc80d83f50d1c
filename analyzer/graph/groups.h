/* Finds the threads that do the same job. */
#pragma once

#include "analyzer/graph/selection.h"
#include "analyzer/timeline/sightings.h"

enum grouping {
	GROUPING_AUTO,
	GROUPING_NONE,
};

/*
 * Gives each thread a group number, or NO_INDEX if it plays no part in the
 * window. Threads with different roles never share a group. The caller frees it.
 */
uint32_t *groups_assign(const struct timeline *timeline, const struct sightings *sightings,
			const struct selection *selection, enum grouping grouping);

/* The length of a name without its trailing index. */
size_t groups_stem_length(const char *name);
/* Whether it came or went within a small part of the window. */
bool groups_is_short_lived(const struct timeline *timeline, const struct thread *thread);
