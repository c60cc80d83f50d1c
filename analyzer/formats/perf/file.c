#include "analyzer/formats/perf/file.h"

#include <inttypes.h>
#include <stdlib.h>

#include "analyzer/formats/blob.h"
#include "analyzer/formats/perf/names.h"
#include "analyzer/formats/perf/proto.h"
#include "analyzer/formats/perf/survey.h"

enum {
	SAMPLE_ID_ALL_BIT = 18,
	MOST_ATTRS = 1 << 16,
	PLACE_BYTES = 16,
};

bool perf_attr_parse(struct span raw, bool big_endian, struct perf_attr *attr_out)
{
	struct bytes bytes = bytes_of(raw, big_endian);
	struct perf_attr attr = { .raw = raw, .type = bytes_number(&bytes, 4) };
	bytes_number(&bytes, 4);
	attr.config = bytes_number(&bytes, 8);
	attr.period = bytes_number(&bytes, 8);
	attr.sample_type = bytes_number(&bytes, 8);
	attr.read_format = bytes_number(&bytes, 8);
	/* Bit fields are filled from the other end on a big-endian machine. */
	attr.has_trailer = bytes_number(&bytes, 8) >>
				   (big_endian ? 63 - SAMPLE_ID_ALL_BIT : SAMPLE_ID_ALL_BIT) &
			   1;
	bytes_take(&bytes, 24);
	bool is_whole = !bytes.overrun || raw.length >= PERF_LEAST_ATTR_BYTES;
	attr.branch_type = bytes_number(&bytes, 8);
	attr.user_registers = bytes_number(&bytes, 8);
	bytes_take(&bytes, 8);
	attr.interrupt_registers = bytes_number(&bytes, 8);
	*attr_out = attr;
	return is_whole;
}

struct error *perf_file_add_attr(struct perf_file *file, struct span raw, struct span ids)
{
	struct perf_attr attr;
	if (!perf_attr_parse(raw, file->big_endian, &attr) || file->attrs.count == MOST_ATTRS)
		return error_new(ERROR_BAD_TRACE, "an event's attributes are malformed");
	attr.ids = (struct span){ ids.data, ids.length / 8 * 8 };
	for (struct bytes list = bytes_of(attr.ids, file->big_endian); bytes_left(&list);)
		map_set(&file->attr_by_id, bytes_number(&list, 8), file->attrs.count);
	VECTOR_PUSH(&file->attrs, attr);
	return NULL;
}

/* Reads an offset and a size, and gives what lies there. */
static struct span take_place(const struct perf_file *file, struct bytes *bytes)
{
	uint64_t offset = bytes_number(bytes, 8);
	struct bytes part =
		bytes_within(file->whole, offset, bytes_number(bytes, 8), file->big_endian);
	bytes->overrun |= part.overrun;
	return bytes_take(&part, bytes_left(&part));
}

static struct error *fault_at(const struct perf_file *file, const void *at, const char *what)
{
	return error_new(ERROR_BAD_TRACE, "byte %td: %s is damaged or cut short",
			 (const char *)at - file->whole.data, what);
}

static struct error *read_attrs(struct perf_file *file, struct span table, uint64_t entry_size)
{
	if (entry_size < PERF_LEAST_ATTR_BYTES + PLACE_BYTES || !table.length ||
	    table.length % entry_size)
		return fault_at(file, file->whole.data, "the header");
	uint64_t id_bytes = 0;
	for (struct bytes bytes = bytes_of(table, file->big_endian); bytes_left(&bytes);) {
		struct span raw = bytes_take(&bytes, entry_size - PLACE_BYTES);
		struct span ids = take_place(file, &bytes);
		id_bytes += ids.length;
		if (bytes.overrun || id_bytes > file->whole.length)
			return fault_at(file, raw.data, "an event's list of ids");
		TRY(perf_file_add_attr(file, raw, ids));
	}
	return NULL;
}

/* The bitmap is made of longs. On a big-endian machine their size shows only in which bits are set.
 */
static bool has_feature(struct span bitmap, bool big_endian, unsigned feature)
{
	const uint8_t *bits = (const uint8_t *)bitmap.data;
	unsigned flip = !big_endian                                                             ? 0
			: bits[7] & 1 << FEATURE_HOSTNAME || !(bits[3] & 1 << FEATURE_HOSTNAME) ? 7
												: 3;
	return bits[feature / 8 ^ flip] >> feature % 8 & 1;
}

static struct error *read_features(struct perf_file *file, struct span bitmap)
{
	const char *table = file->data.data + file->data.length;
	struct bytes bytes =
		bytes_of((struct span){ table, file->whole.data + file->whole.length - table },
			 file->big_endian);
	for (unsigned feature = 0; feature < FEATURE_COUNT; feature++) {
		if (!has_feature(bitmap, file->big_endian, feature))
			continue;
		struct span content = take_place(file, &bytes);
		if (bytes.overrun)
			return fault_at(file, table,
					"the description of the machine and its events");
		file->features[feature] = content;
	}
	return NULL;
}

static struct error *meet_damage(struct perf_file *file, bool salvage, struct error *err)
{
	if (!err || !salvage)
		return err ? error_hint(err, SALVAGE_HINT) : NULL;
	error_free(file->damage);
	file->damage = err;
	return NULL;
}

static struct error *read_header(struct perf_file *file, struct bytes *header, bool salvage)
{
	uint64_t entry_size = bytes_number(header, 8);
	struct span table = take_place(file, header);
	file->data_offset = bytes_number(header, 8);
	uint64_t size = bytes_number(header, 8);
	bytes_take(header, PLACE_BYTES);
	struct span bitmap = bytes_take(header, FEATURE_COUNT / 8);
	if (header->overrun || file->data_offset > file->whole.length)
		return fault_at(file, file->whole.data, "the header");
	TRY(read_attrs(file, table, entry_size));
	uint64_t left = file->whole.length - file->data_offset;
	file->is_unfinished = !size || size > left;
	file->data = (struct span){ file->whole.data + file->data_offset,
				    file->is_unfinished ? left : size };
	if (size > left)
		return meet_damage(
			file, salvage,
			error_new(ERROR_BAD_TRACE,
				  "byte %zu: it is cut short; perf wrote more than %" PRIu64
				  " bytes",
				  file->whole.length, file->data_offset + size));
	return size ? meet_damage(file, salvage, read_features(file, bitmap)) : NULL;
}

struct error *perf_file_open(struct span blob, bool salvage, struct perf_file **file_out)
{
	AUTO(perf_file_close) struct perf_file *file = NEW(struct perf_file);
	file->whole = blob;
	file->build_ids.big_endian = file->big_endian = SPAN_BEGINS(blob, "2");
	struct bytes header = bytes_of(blob, file->big_endian);
	bytes_number(&header, 8);
	bool is_piped = bytes_number(&header, 8) == PERF_PIPE_HEADER_BYTES;
	if (is_piped) {
		file->data_offset = PERF_PIPE_HEADER_BYTES;
		file->data = bytes_take(&header, bytes_left(&header));
	} else {
		TRY(read_header(file, &header, salvage));
	}
	TRY(meet_damage(file, salvage, perf_survey(file, is_piped)));
	if (!file->attrs.count)
		return error_new(ERROR_BAD_TRACE, "byte %zu: it ends before describing any event",
				 blob.length);
	if (file->features[FEATURE_FOLDER].data && file->first_sample_ns == INT64_MAX)
		return error_hint(
			error_new(ERROR_BAD_TRACE,
				  "it is the header of a folder of 'perf record --threads'"),
			"convert it: perf script -i FOLDER | whywait report -");
	perf_name_events(file);
	*file_out = TAKE(file);
	return NULL;
}

struct error *perf_file_read(struct stream *stream, bool is_proto, bool salvage,
			     struct perf_file **file_out)
{
	SCOPED(blob_release) struct span blob = { 0 };
	AUTO(error_free) struct error *cut = stream_map(stream, &blob);
	if (cut && (!salvage || !blob.length))
		return TAKE(cut);
	struct span perf = blob;
	if (is_proto)
		TRY(proto_read(blob, &perf));
	else
		blob = (struct span){ 0 };
	TRY(perf_file_open(perf, salvage, file_out));
	return meet_damage(*file_out, salvage, TAKE(cut));
}

void perf_file_close(struct perf_file *file)
{
	if (!file)
		return;
	blob_release(&file->whole);
	blob_release(&file->unpacked);
	free(file->attrs.items);
	free(file->runs.items);
	free(file->changes.items);
	free(file->build_ids.bytes.items);
	map_release(&file->attr_by_id);
	names_release(&file->names);
	error_free(file->damage);
	free(file);
}

struct span perf_feature_text(const struct perf_file *file, enum perf_feature feature)
{
	struct bytes bytes = bytes_of(file->features[feature], file->big_endian);
	struct span text = bytes_sized(&bytes, 4);
	return (struct span){ text.data, strnlen(text.data, text.length) };
}

size_t perf_offset_of(const struct perf_file *file, const char *at)
{
	size_t within = (uintptr_t)at - (uintptr_t)file->data.data;
	return within < file->data.length ? file->data_offset + within
					  : (size_t)(at - file->whole.data);
}
