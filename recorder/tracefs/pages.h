/* One CPU's buffer in tracefs. Its pages are saved as they are. */
#pragma once

#include "recorder/tracefs/instance.h"

struct error *pages_open(const struct source *source, struct instance *instance, uint32_t cpu,
			 struct buffer **buffer_out) MUST_CHECK;
