/* The formats of a perf.data file's tracepoints. */
#pragma once

#include "analyzer/formats/perf/file.h"
#include "analyzer/input/decoder.h"

/* A killed perf has written none. Those of the scheduler are then guessed, with a warning. */
struct error *perf_formats_load(const struct perf_file *file, warning_vector *warnings,
				struct decoder **decoder_out) MUST_CHECK;
