#include "analyzer/formats/samples_reader.h"

#include <inttypes.h>

#include "analyzer/formats/expansion.h"

enum {
	MAX_CHUNK_BYTES = 4 << 20
};

struct error *samples_malformed(const struct samples_reader *reader, const char *what)
{
	return error_new(ERROR_BAD_TRACE, "byte %" PRIu64 ": %s is malformed",
			 reader->section_offset, what);
}

static struct error *unpack(struct samples_reader *reader, struct fields *fields)
{
	uint64_t size = fields_number(fields);
	struct span packed = fields_bytes(fields);
	if (fields->overrun || size > MAX_CHUNK_BYTES)
		return samples_malformed(reader, "a section");
	if (expands_too_much(packed.length, size, BLOCK_ALLOWANCE))
		return error_wrap(expansion_error(), "byte %" PRIu64, reader->section_offset);
	/* The spare byte shows up a section that holds more than it says. */
	VECTOR_RESERVE(&reader->chunk, size + 1);
	ZSTD_inBuffer in = { packed.data, packed.length, 0 };
	ZSTD_outBuffer out = { reader->chunk.items, size + 1, 0 };
	while (in.pos < in.size && out.pos < out.size)
		if (ZSTD_isError(ZSTD_decompressStream(reader->decompressor, &out, &in)))
			return samples_malformed(reader, "compressed data");
	if (out.pos != size)
		return samples_malformed(reader, "compressed data");
	reader->records = (struct fields){ reader->chunk.items, reader->chunk.items + size, false };
	return NULL;
}

/* Leaves no records only at the end of the file. */
static struct error *load_records(struct samples_reader *reader)
{
	while (!fields_remain(&reader->records) && reader->sections.offset < reader->limit) {
		reader->section_offset = reader->sections.offset;
		struct section section;
		TRY(section_read(&reader->sections, &section));
		reader->saw_end |= section.type == SECTION_SAMPLES_END;
		if (!section.type && reader->must_be_whole && !reader->saw_end)
			return error_new(ERROR_BAD_TRACE, "byte %" PRIu64 ": it is cut short",
					 reader->section_offset);
		if (!section.type)
			reader->limit = reader->section_offset;
		if (section.type == SECTION_SAMPLES_RESTART) {
			ZSTD_DCtx_reset(reader->decompressor, ZSTD_reset_session_only);
			reader->functions.count = 0;
			reader->first_frame = reader->user_frames.count;
			reader->has_restarted = true;
		}
		if (section.type == reader->wanted)
			TRY(unpack(reader, &section.fields));
	}
	return NULL;
}

struct error *samples_next_record(struct samples_reader *reader, struct section *record)
{
	*record = (struct section){ 0 };
	TRY(load_records(reader));
	if (!fields_remain(&reader->records))
		return NULL;
	uint64_t type = fields_number(&reader->records);
	struct span body = fields_bytes(&reader->records);
	if (reader->records.overrun || !type || type > UINT32_MAX)
		return samples_malformed(reader, "a record");
	const uint8_t *start = (const uint8_t *)body.data;
	*record = (struct section){ type, { start, start + body.length, false } };
	return NULL;
}

void samples_start_pass(struct samples_reader *reader, enum section_type wanted)
{
	reader->wanted = wanted;
	reader->sections.offset = FORMAT_FILE_HEADER_SIZE;
	ZSTD_DCtx_reset(reader->decompressor, ZSTD_reset_session_only);
}
