#include "analyzer/formats/marks_file.h"

#include "analyzer/formats/expansion.h"
#include <inttypes.h>
#include <stdlib.h>
#include <zstd.h>

enum {
	MAX_CHUNK_BYTES = 4 << 20
};

struct error *marks_file_open(struct marks_file *file, const struct recording *recording)
{
	*file = (struct marks_file){ .reader.fd = -1,
				     .must_be_whole = recording_is_whole(recording) };
	if (recording_lacks(recording, FORMAT_MARKS_FILE))
		return NULL;
	struct error *err =
		section_reader_open(&file->reader, recording->folder_fd, FORMAT_MARKS_FILE);
	file->is_open = !err;
	return err ? error_wrap(err, "file " FORMAT_MARKS_FILE) : NULL;
}

static int earliest_first(const void *left, const void *right)
{
	const struct recorded_mark *a = left, *b = right;
	return COMPARE(a->time_ns, b->time_ns) ?: COMPARE(a->sequence, b->sequence);
}

static struct error *malformed(void)
{
	return error_new(ERROR_BAD_TRACE, "a section is malformed");
}

static struct error *unpack(struct marks_file *file, struct fields *fields)
{
	uint64_t size = fields_number(fields);
	struct span packed = fields_bytes(fields);
	if (fields->overrun || size > MAX_CHUNK_BYTES)
		return malformed();
	if (expands_too_much(packed.length, size, BLOCK_ALLOWANCE))
		return expansion_error();
	VECTOR_RESERVE(&file->records, size);
	if (ZSTD_decompress(file->records.items, size, packed.data, packed.length) != size)
		return malformed();
	struct fields records = { file->records.items, file->records.items + size, false };
	for (uint64_t time_ns = 0; fields_remain(&records) && !records.overrun;) {
		struct recorded_mark mark = { .kind = fields_number(&records) & UINT32_MAX,
					      .sequence = file->marks.count };
		time_ns += (uint64_t)fields_signed(&records);
		records.overrun |= time_ns >> 61;
		mark.time_ns = (int64_t)time_ns;
		mark.pid = (int32_t)(fields_number(&records) & INT32_MAX);
		mark.tid = (int32_t)(fields_number(&records) & INT32_MAX);
		mark.number = fields_number(&records);
		mark.name = fields_bytes(&records);
		VECTOR_PUSH(&file->marks, mark);
	}
	VECTOR_SORT(&file->marks, earliest_first);
	return records.overrun ? malformed() : NULL;
}

static struct error *load_section(struct marks_file *file)
{
	uint64_t offset = file->reader.offset;
	struct section section;
	TRY(section_read(&file->reader, &section));
	if (!section.type && file->must_be_whole)
		return error_new(ERROR_BAD_TRACE, "byte %" PRIu64 ": it is cut short", offset);
	struct error *err = section.type == SECTION_MARKS ? unpack(file, &section.fields) : NULL;
	if (err)
		return error_wrap(err, "byte %" PRIu64, offset);
	file->is_cut_short = section.type == SECTION_MARKS_END && fields_number(&section.fields);
	file->is_open = section.type && section.type != SECTION_MARKS_END;
	return NULL;
}

struct error *marks_file_next(struct marks_file *file, const struct recorded_mark **mark_out)
{
	*mark_out = NULL;
	while (file->next == file->marks.count && file->is_open) {
		file->next = file->marks.count = 0;
		struct error *err = load_section(file);
		if (err)
			return error_wrap(err, "file " FORMAT_MARKS_FILE);
	}
	if (file->next < file->marks.count)
		*mark_out = &file->marks.items[file->next++];
	return NULL;
}

void marks_file_close(struct marks_file *file)
{
	section_reader_close(&file->reader);
	free(file->records.items);
	free(file->marks.items);
}
