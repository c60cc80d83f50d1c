/* Makes a perf.data file safe to share. What is not known to be harmless is left out. */
#pragma once

#include "analyzer/convert/raw_scrub.h"
#include "analyzer/formats/perf/code.h"
#include "analyzer/formats/perf/writer.h"

struct perf_scrubber {
	const struct perf_code *code;
	const struct perf_file *file;
	struct aliases aliases;
	struct raw_scrubber *raw; /* NULL without formats. */
	struct map change_by_offset;
	uint64_t *new_starts; /* For each change; 0 until it is needed. */
	uint64_t next_user, next_kernel;
	struct packer body, features[FEATURE_COUNT];
};

struct perf_scrubber *perf_scrubber_new(const struct perf_code *code, bool keeps_names);
void perf_scrubber_free(struct perf_scrubber *scrubber);

/* Borrowed until the next call. */
struct span perf_scrub_attr(struct perf_scrubber *scrubber, const struct perf_attr *attr);
/* The data is NULL if the feature is left out. Call it before any record is scrubbed. */
struct span perf_scrub_feature(struct perf_scrubber *scrubber, enum perf_feature feature);
/* Gives the record a new body, borrowed until the next call. False if it is left out. */
bool perf_scrub_record(struct perf_scrubber *scrubber, struct perf_record *record);
