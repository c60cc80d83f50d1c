#include "analyzer/formats/perf/record.h"

#include <stdlib.h>

#define TRAILER_FIELDS                                                                 \
	(PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | \
	 PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER)
#define LATEST_TIME (INT64_MAX >> 2)
enum {
	IDENTITY_BYTES = 24
};

enum perf_fit perf_record_at(struct span data, uint64_t offset, bool big_endian,
			     struct perf_record *record_out)
{
	struct bytes bytes = bytes_of(data, big_endian);
	bytes.at += offset;
	record_out->whole.data = (const char *)bytes.at;
	uint32_t type = record_out->type = bytes_number(&bytes, 4);
	record_out->misc = bytes_number(&bytes, 2);
	uint64_t size = bytes_number(&bytes, 2);
	if (!bytes.overrun && (size < PERF_RECORD_HEADER_BYTES || !type))
		return PERF_IS_MALFORMED;
	record_out->body = bytes_take(&bytes, size - PERF_RECORD_HEADER_BYTES);
	uint64_t beyond = 0;
	if (type == PERF_USER_TRACING_DATA || type == PERF_USER_AUXTRACE) {
		struct bytes body = bytes_of(record_out->body, big_endian);
		beyond = type == PERF_USER_AUXTRACE ? bytes_number(&body, 8)
						    : (bytes_number(&body, 4) + 7) / 8 * 8;
	}
	record_out->payload = bytes_take(&bytes, beyond);
	record_out->whole.length = (const char *)bytes.at - record_out->whole.data;
	return bytes.overrun ? PERF_IS_CUT : PERF_FITS;
}

static size_t bytes_of_fields(const struct perf_attr *attr, uint64_t fields)
{
	size_t size = 0;
	for (fields &= attr->sample_type; fields; fields &= fields - 1)
		size += 8;
	return size;
}

static uint64_t word_at(const struct perf_file *file, struct span body, uint64_t offset)
{
	struct bytes word = bytes_within(body, offset, 8, file->big_endian);
	return bytes_number(&word, 8);
}

/* All of a file's events have their id at the same place. perf's made-up records give 0. */
static const struct perf_attr *attr_of(const struct perf_file *file,
				       const struct perf_record *record)
{
	const struct perf_attr *first = file->attrs.items;
	bool is_sample = record->type == PERF_RECORD_SAMPLE;
	if (file->attrs.count < 2 ||
	    !(first->sample_type & (PERF_SAMPLE_ID | PERF_SAMPLE_IDENTIFIER)) ||
	    (!is_sample && !first->has_trailer))
		return first;
	uint64_t others =
		is_sample ? PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR
			  : PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU;
	size_t skip =
		first->sample_type & PERF_SAMPLE_IDENTIFIER ? 0 : bytes_of_fields(first, others);
	uint64_t id =
		word_at(file, record->body, is_sample ? skip : record->body.length - skip - 8);
	uint32_t index = map_get(&file->attr_by_id, id);
	return index != NO_INDEX ? first + index : is_sample && id ? NULL : first;
}

static void read_trailer(const struct perf_file *file, struct perf_record *record, size_t size)
{
	uint64_t fields = record->attr->sample_type;
	record->body.length -= size;
	record->trailer = (struct span){ record->body.data + record->body.length, size };
	struct bytes bytes = bytes_of(record->trailer, file->big_endian);
	if (fields & PERF_SAMPLE_TID) {
		bytes_number(&bytes, 4);
		record->tid = (int32_t)bytes_number(&bytes, 4);
	}
	uint64_t time = fields & PERF_SAMPLE_TIME ? bytes_number(&bytes, 8) : UINT64_MAX;
	record->time_ns = time <= LATEST_TIME ? (int64_t)time : record->time_ns;
	bytes_take(&bytes, bytes_of_fields(record->attr, PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID));
	if (fields & PERF_SAMPLE_CPU)
		record->cpu = (int32_t)bytes_number(&bytes, 4);
}

bool perf_record_place(const struct perf_file *file, struct perf_record *record)
{
	record->tid = record->cpu = -1;
	record->trailer = (struct span){ "", 0 };
	const struct perf_attr *attr = record->attr =
		record->type < PERF_USER_ATTR ? attr_of(file, record) : NULL;
	if (!attr)
		return record->type >= PERF_USER_ATTR;
	if (record->type != PERF_RECORD_SAMPLE) {
		size_t size = attr->has_trailer ? bytes_of_fields(attr, TRAILER_FIELDS) : 0;
		if (size && size <= record->body.length)
			read_trailer(file, record, size);
		return size <= record->body.length + record->trailer.length;
	}
	if (!(attr->sample_type & PERF_SAMPLE_TIME))
		return true;
	uint64_t time = word_at(
		file, record->body,
		bytes_of_fields(attr, PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID));
	record->time_ns = (int64_t)time;
	return time <= LATEST_TIME;
}

bool perf_mapping_parse(const struct perf_file *file, const struct perf_record *record,
			struct perf_mapping *mapping_out)
{
	struct bytes body = bytes_of(record->body, file->big_endian);
	struct perf_mapping mapping = { .pid = (int32_t)bytes_number(&body, 4) };
	mapping.tid = (int32_t)bytes_number(&body, 4);
	mapping.start = bytes_number(&body, 8);
	mapping.length = bytes_number(&body, 8);
	mapping.offset = bytes_number(&body, 8);
	if (record->type == PERF_RECORD_MMAP2) {
		mapping.identity = bytes_take(&body, IDENTITY_BYTES);
		mapping.protection = bytes_number(&body, 4);
		mapping.flags = bytes_number(&body, 4);
	}
	mapping.path = bytes_string(&body);
	*mapping_out = mapping;
	return !body.overrun;
}

void perf_pack_text(struct packer *packer, struct span text)
{
	pack_span(packer, text);
	pack_number(packer, 1, 0);
	pack_padding(packer, 8);
}

void perf_mapping_pack(struct packer *packer, const struct perf_mapping *mapping)
{
	pack_number(packer, 4, mapping->pid);
	pack_number(packer, 4, mapping->tid);
	pack_number(packer, 8, mapping->start);
	pack_number(packer, 8, mapping->length);
	pack_number(packer, 8, mapping->offset);
	if (mapping->identity.length) {
		pack_span(packer, mapping->identity);
		pack_number(packer, 4, mapping->protection);
		pack_number(packer, 4, mapping->flags);
	}
	perf_pack_text(packer, mapping->path);
}
