/* Writes what runtimes tell into the samples file. */
#pragma once

#include "recorder/runtimes/reader.h"
#include "recorder/sampler/output.h"

/* Zeroed but for the two pointers, it is at the start of a file. */
struct runtime_records {
	struct output *output;
	const struct frame_table *frames;
	struct map numbers;     /* Those that the table's frames have in this file. */
	struct keys names_told; /* Pairs of a thread and its name. */
};

void records_runtime(struct runtime_records *records, const struct subject *subject,
		     enum language language, enum runtime_status status);
void records_thread_name(struct runtime_records *records, int32_t tid, const char *name);
void records_dump(struct runtime_records *records, const struct dump *dump);
/* Writes the frames that are new, and turns the table's numbers into the file's. */
void records_renumber(struct runtime_records *records, uint32_t *frames, size_t count);
void records_release(struct runtime_records *records);
