/* What 'dump' shows of a perf sample, beyond its event. */
#pragma once

#include "analyzer/formats/perf/record.h"
#include "analyzer/input/input.h"

struct perf_details;

struct perf_details *perf_details_new(const struct perf_file *file);
void perf_details_free(struct perf_details *details);
/* Borrowed until the next call. */
const struct sample_details *perf_details_of(struct perf_details *details,
					     const struct perf_record *record,
					     const struct perf_sample *sample);
