/* The kernel keeps 15 bytes of a thread's name. A runtime may know the rest. */
#pragma once

#include "analyzer/formats/samples_file.h"
#include "analyzer/timeline/timeline.h"

/* The file may be NULL. */
void full_names_apply(struct timeline *timeline, const struct samples_file *file);
