/* For the readers of the samples file: its compressed sections, as a stream of records. */
#pragma once

#include <zstd.h>

#include "analyzer/formats/samples_file.h"
#include "common/section.h"

/* The file is read twice, for one type of section each time. */
struct samples_reader {
	struct section_reader sections;
	enum architecture architecture;
	enum section_type wanted;
	uint64_t section_offset;
	uint64_t limit; /* Nothing is read from here on. */
	bool salvage, must_be_whole, saw_end, is_too_deep;
	bool has_restarted;    /* Since the latest record. */
	uint32_t first_object; /* What the records now call object 0. */

	ZSTD_DCtx *decompressor;
	byte_vector chunk;
	struct fields records;

	struct names strings;
	VECTOR(const char *) functions;
	VECTOR(const char *) frames;
	VECTOR(struct recorded_frame) user_frames;
	size_t first_frame; /* What the records now call frame 0. */
	VECTOR(const struct recorded_frame *) user_stack;
	struct recorded_dump dump;
};

void samples_start_pass(struct samples_reader *reader, enum section_type wanted);
/* The type is 0 at the end of the file. */
struct error *samples_next_record(struct samples_reader *reader, struct section *record) MUST_CHECK;
struct error *samples_malformed(const struct samples_reader *reader, const char *what);
/* The first pass, which reads all but the samples. */
struct error *samples_read_context(struct samples_file *file) MUST_CHECK;

static inline uint64_t number_below(struct fields *fields, uint64_t bound)
{
	uint64_t number = fields_number(fields);
	fields->overrun |= number >= bound;
	return number < bound ? number : 0;
}

static inline int32_t read_id(struct fields *fields)
{
	return (int32_t)number_below(fields, INT32_MAX);
}

static inline const char *read_text(struct samples_reader *reader, struct fields *fields)
{
	return names_keep(&reader->strings, fields_bytes(fields));
}
