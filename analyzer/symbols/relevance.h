/* A recording has the stacks of every process. This finds the objects that a user cares about. */
#pragma once

#include "analyzer/symbols/objects.h"

/*
 * Sets is_relevant for what the target and its descendants map, and for what is mapped in a fair
 * share of all samples. Notes those processes too. It uses up the samples of the file, which lists
 * the same objects.
 */
void relevance_mark(struct objects *objects, struct samples_file *file,
		    const struct recording *metadata);
