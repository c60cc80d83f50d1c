#include <inttypes.h>
#include <stdlib.h>
#include <zlib.h>
#include <zstd.h>

#include "analyzer/formats/expansion.h"
#include "analyzer/formats/trace_dat.h"

bool dat_unpack(const struct trace_dat *file, struct bytes *bytes, byte_vector *out)
{
	uint64_t packed_size = bytes_number(bytes, 4);
	uLongf size = bytes_number(bytes, 4), got = size;
	struct span packed = bytes_take(bytes, packed_size);
	out->count = 0;
	if (bytes->overrun || size > FORMAT_MAX_SECTION_SIZE ||
	    expands_too_much(packed_size, size, BLOCK_ALLOWANCE) || file->compression == DAT_PLAIN)
		return false;
	VECTOR_RESERVE(out, size);
	if (file->compression == DAT_ZSTD)
		got = ZSTD_decompress(out->items, size, packed.data, packed.length);
	else if (uncompress(out->items, &got, (const Bytef *)packed.data, packed.length) != Z_OK)
		return false;
	out->count = got == size ? size : 0;
	return got == size;
}

void dat_reader_start(struct dat_reader *reader, const struct trace_dat *file,
		      const struct dat_cpu *cpu)
{
	*reader = (struct dat_reader){ .file = file,
				       .cpu = cpu,
				       .offset = cpu->offset,
				       .rest = bytes_of(file->whole,
							file->tracing.layout.big_endian) };
	bytes_take(&reader->rest, cpu->offset);
	reader->chunks_left =
		cpu->is_compressed ? bytes_number(&reader->rest, 4) : cpu->size / cpu->page_size;
}

struct error *dat_reader_locate(const struct dat_reader *reader, struct error *err)
{
	return error_wrap(err, "byte %" PRIu64 ", CPU %u", reader->offset, reader->cpu->number);
}

/* Where nothing is compressed, each page counts as a chunk. */
static struct error *load_chunk(struct dat_reader *reader)
{
	reader->chunks_left--;
	reader->offset = (const char *)reader->rest.at - reader->file->whole.data;
	bool is_compressed = reader->cpu->is_compressed;
	bool is_sound = !is_compressed || dat_unpack(reader->file, &reader->rest, &reader->chunk);
	reader->pages = bytes_of(
		is_compressed ? (struct span){ (char *)reader->chunk.items, reader->chunk.count }
			      : bytes_take(&reader->rest, reader->cpu->page_size),
		false);
	return is_sound ? NULL : error_new(ERROR_BAD_TRACE, "its pages cannot be decompressed");
}

static struct error *next_record(struct dat_reader *reader, struct raw_record *record_out)
{
	struct page_layout layout = reader->file->tracing.layout;
	layout.page_size = reader->cpu->page_size;
	for (;;) {
		TRY(page_next(&reader->page, record_out));
		if (record_out->data)
			return NULL;
		AUTO(error_free) struct error *err = NULL;
		while (!err && !reader->rest.overrun &&
		       bytes_left(&reader->pages) < layout.page_size && reader->chunks_left)
			err = load_chunk(reader);
		if (reader->rest.overrun)
			return error_new(ERROR_BAD_TRACE, "it is cut short");
		if (err || bytes_left(&reader->pages) < layout.page_size)
			return TAKE(err);
		TRY(page_open(&reader->page,
			      (const uint8_t *)bytes_take(&reader->pages, layout.page_size).data,
			      &layout));
		page_add_losses(&reader->page, &reader->losses);
	}
}

struct error *dat_reader_next(struct dat_reader *reader, struct raw_record *record_out)
{
	struct error *err = next_record(reader, record_out);
	if (err)
		return dat_reader_locate(reader, err);
	const struct trace_dat *file = reader->file;
	if (record_out->data && file->tick_multiplier)
		record_out->time_ns =
			(int64_t)((unsigned __int128)record_out->time_ns * file->tick_multiplier >>
					  file->tick_shift &
				  INT64_MAX >> 2);
	return NULL;
}

void dat_reader_release(struct dat_reader *reader)
{
	free(reader->chunk.items);
}
