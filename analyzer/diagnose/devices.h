/* What a disk's or a link's figures mean. */
#pragma once

#include "analyzer/timeline/timeline.h"

bool device_is_saturated(const struct timeline *timeline, const struct source *device);
/* One sentence of evidence, which the caller frees. */
char *device_describe(const struct timeline *timeline, const struct source *device);
