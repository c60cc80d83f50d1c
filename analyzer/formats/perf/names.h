/* What a perf.data file's events are called. Private to this folder. */
#pragma once

#include "analyzer/formats/perf/file.h"

void perf_name_events(struct perf_file *file);
