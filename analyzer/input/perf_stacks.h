/* The samples of a perf.data file, as events and as stacks. */
#pragma once

#include "analyzer/formats/perf/record.h"
#include "analyzer/formats/samples_file.h"
#include "analyzer/input/decoder.h"

/* Sets all of the event but its time. */
struct error *perf_decode_sample(const struct decoder *decoder, const struct perf_attr *attr,
				 const struct perf_sample *sample, struct event *event) MUST_CHECK;
/* NULL if no event has stacks. Both arguments must outlive the result. */
struct samples_file *perf_stacks_open(const struct perf_file *file, const struct decoder *decoder);
