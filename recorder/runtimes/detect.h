/* Finds out which mapped files hold a runtime, and opens a reader on a process. */
#pragma once

#include "recorder/runtimes/reader.h"
#include "recorder/sampler/objects.h"

/* Remembers its answer for each file. Zeroed, it is empty. */
struct detector {
	struct keys files;
	VECTOR(const struct runtime_reader *) readers;
};

/* NULL if the file holds none. */
const struct runtime_reader *detector_examine(struct detector *detector,
					      const struct mapping *mapping);
void detector_release(struct detector *detector);

/* The mapping is one that the reader was found in. */
enum opening reader_open(const struct runtime_reader *reader, const struct mapping *mapping,
			 struct subject *subject, void **state_out);
