/* Writes the samples file. After a failure, or once out of room, it drops what it is given. */
#pragma once

#include <zstd.h>

#include "common/names.h"
#include "recorder/budget.h"
#include "recorder/folder.h"
#include "recorder/runtimes/reader.h"

/* The records of one type of section. They are one zstd stream, so old stacks shrink new ones. */
struct record_stream {
	enum section_type type;
	ZSTD_CCtx *compressor;
	byte_vector records;
};

struct output {
	const struct folder *folder;
	struct budget *budget;
	struct section_writer file;
	uint64_t grace_used;
	bool stopped;
	struct error *failure;

	struct record_stream context, samples;
	struct names functions;
	byte_vector fields, packed;
};

struct error *output_open(const struct folder *folder, struct budget *budget,
			  struct output **output_out) MUST_CHECK;
/* Marks the file as whole, and returns the first failure. */
struct error *output_finish(struct output *output) MUST_CHECK;
void output_free(struct output *output);
DEFINE_AUTO(struct output, output_free)

void output_sample(struct output *output, const struct sample *sample, const struct naming *naming);
void output_object(struct output *output, const char *path, const char *build_id, uint64_t size,
		   int64_t modified_ns);
void output_command(struct output *output, int64_t time_ns, int32_t pid, const char *text);
/* Any other record, all of whose fields are numbers. */
void output_numbers(struct output *output, enum record_type type, const uint64_t *numbers,
		    size_t count);
#define OUTPUT_RECORD(output, type, ...)                                      \
	do {                                                                  \
		const uint64_t numbers_[] = { __VA_ARGS__ };                  \
		output_numbers(output, type, numbers_, ARRAY_SIZE(numbers_)); \
	} while (0)
/* Ends a record of the samples' stream, whose fields have been put. */
void output_end_among_samples(struct output *output, enum record_type type);
void output_flush(struct output *output);

/* Copies the start of a file into the recording. False if it failed or would not fit. */
bool output_copy(struct output *output, const char *name, int fd, uint64_t size);
