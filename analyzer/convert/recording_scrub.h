/* The parts that scrub one of whywait's recordings. Private to this folder. */
#pragma once

#include <zstd.h>

#include "analyzer/convert/raw_scrub.h"
#include "analyzer/symbols/samples.h"
#include "common/section.h"

struct recording_scrubber {
	const struct input *input;
	const struct recording *recording;
	int folder_fd; /* The new one. */
	struct aliases aliases;
	ZSTD_DCtx *decompressor;
	uint64_t *file_sizes; /* For each CPU. */
	struct section_writer file;
	byte_vector fields;
};

/* Ends the file before, if any, and begins another. */
struct error *scrubber_begin_file(struct recording_scrubber *scrubber, const char *name) MUST_CHECK;
/* Adds to the fields the size of the data, then the data compressed. It empties the data. */
struct error *scrubber_put_packed(struct recording_scrubber *scrubber, byte_vector *data)
	MUST_CHECK;
/* The same, and writes the fields as a section. */
struct error *scrubber_write_packed(struct recording_scrubber *scrubber, enum section_type type,
				    byte_vector *data) MUST_CHECK;

/* One of these two writes the files of the CPUs: for tracefs, and for BPF. */
struct error *scrub_pages(struct recording_scrubber *scrubber) MUST_CHECK;
struct error *scrub_events(struct recording_scrubber *scrubber) MUST_CHECK;
struct error *scrub_samples(struct recording_scrubber *scrubber,
			    const struct symbol_options *options) MUST_CHECK;
/* It comes last, since it tells of the other files. */
struct error *scrub_meta(struct recording_scrubber *scrubber) MUST_CHECK;
