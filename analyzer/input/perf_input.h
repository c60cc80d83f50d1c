/* The samples of a perf.data file, as events. */
#pragma once

#include "analyzer/formats/stream.h"
#include "analyzer/input/input.h"

struct error *perf_input_open(struct stream *stream, bool is_proto, bool salvage,
			      struct input **input_out) MUST_CHECK;
