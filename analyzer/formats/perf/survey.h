/* The first pass through a perf.data file's records. Private to this folder. */
#pragma once

#include "analyzer/formats/perf/file.h"

/*
 * Decompresses them, takes in what a pipe sends in place of a header, checks every sample and
 * finds the runs. After a failure the file holds what came before it.
 */
struct error *perf_survey(struct perf_file *file, bool is_piped) MUST_CHECK;
