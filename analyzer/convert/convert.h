/* Writes an input out again: in another form, or made safe to share. */
#pragma once

#include "analyzer/formats/perf/file.h"
#include "analyzer/symbols/samples.h"

struct convert_options {
	bool scrubs, keeps_names;
	struct symbol_options symbols;
};

/* out must be able to seek. */
struct error *convert_to_perf(const struct perf_file *file, const struct convert_options *options,
			      FILE *out) MUST_CHECK;
struct error *convert_to_proto(const struct perf_file *file, const struct convert_options *options,
			       FILE *out) MUST_CHECK;
/* Into an empty folder. */
struct error *convert_recording(const char *path, const struct convert_options *options,
				int folder_fd) MUST_CHECK;
