#include "analyzer/formats/perf/writer.h"

#include <stdlib.h>

enum {
	/* perf keeps in memory all that lies between two rounds. */
	RECORDS_A_ROUND = 10000,
	PLACE_BYTES = 16,
};

static struct span copy_of(struct span span)
{
	struct packer copy = { 0 };
	pack_span(&copy, span);
	return packed_span(&copy);
}

struct error *perf_writer_add_attr(struct perf_writer *writer, struct span raw, struct span ids)
{
	struct perf_attr attr;
	if (!perf_attr_parse(raw, writer->big_endian, &attr) || raw.length > UINT16_MAX)
		return error_new(ERROR_BAD_TRACE, "an event's attributes are malformed");
	attr.raw = copy_of(raw);
	attr.ids = copy_of(ids);
	VECTOR_PUSH(&writer->attrs, attr);
	writer->attr_size = GREATER(writer->attr_size, (raw.length + 7) / 8 * 8);
	return NULL;
}

static void put(struct perf_writer *writer, struct span span)
{
	if (span.length)
		fwrite(span.data, span.length, 1, writer->out);
}

static void put_number(struct perf_writer *writer, uint32_t size, uint64_t value)
{
	uint8_t bytes[8];
	store_number(bytes, size, writer->big_endian, value);
	put(writer, (struct span){ (char *)bytes, size });
}

static void put_zeros(struct perf_writer *writer, size_t count)
{
	while (count--)
		fputc(0, writer->out);
}

static void put_attrs(struct perf_writer *writer)
{
	put_zeros(writer, PERF_HEADER_BYTES);
	VECTOR_EACH(attr, &writer->attrs)
		put(writer, attr->ids);
	writer->attrs_offset = ftello(writer->out);
	uint64_t ids_offset = PERF_HEADER_BYTES;
	VECTOR_EACH(attr, &writer->attrs) {
		put_number(writer, 4, attr->type);
		put_number(writer, 4, writer->attr_size);
		put(writer, (struct span){ attr->raw.data + 8, attr->raw.length - 8 });
		put_zeros(writer, writer->attr_size - attr->raw.length);
		put_number(writer, 8, ids_offset);
		put_number(writer, 8, attr->ids.length);
		ids_offset += attr->ids.length;
	}
	writer->data_offset = ftello(writer->out);
}

static void put_header(struct perf_writer *writer, uint32_t type, uint16_t misc, size_t body_size)
{
	put_number(writer, 4, type);
	put_number(writer, 2, misc);
	put_number(writer, 2, PERF_RECORD_HEADER_BYTES + body_size);
}

static struct error *check(const struct perf_writer *writer)
{
	return ferror(writer->out) ? error_from_errno("cannot write") : NULL;
}

struct error *perf_writer_add(struct perf_writer *writer, const struct perf_record *record)
{
	if (!writer->data_offset)
		put_attrs(writer);
	size_t size = record->body.length + record->trailer.length;
	if (size > UINT16_MAX - PERF_RECORD_HEADER_BYTES)
		return error_new(ERROR_BAD_TRACE, "a record is too large for perf.data");
	put_header(writer, record->type, record->misc, size);
	put(writer, record->body);
	put(writer, record->trailer);
	put(writer, record->payload);
	if (++writer->records % RECORDS_A_ROUND == 0)
		put_header(writer, PERF_USER_FINISHED_ROUND, 0, 0);
	return check(writer);
}

static void put_features(struct perf_writer *writer, uint64_t *bitmap)
{
	uint64_t offset = ftello(writer->out);
	ARRAY_EACH(feature, writer->features)
		offset += feature->data ? PLACE_BYTES : 0;
	for (size_t i = 0; i < FEATURE_COUNT; i++) {
		if (!writer->features[i].data)
			continue;
		bitmap[i / 64] |= UINT64_C(1) << i % 64;
		put_number(writer, 8, offset);
		put_number(writer, 8, writer->features[i].length);
		offset += writer->features[i].length;
	}
	ARRAY_EACH(feature, writer->features)
		put(writer, *feature);
}

struct error *perf_writer_finish(struct perf_writer *writer)
{
	/* Without any data, it would look as if perf had been killed. */
	TRY(perf_writer_add(writer, &(struct perf_record){ .type = PERF_USER_FINISHED_ROUND }));
	uint64_t data_size = ftello(writer->out) - writer->data_offset,
		 bitmap[FEATURE_COUNT / 64] = { 0 };
	put_features(writer, bitmap);
	if (fseeko(writer->out, 0, SEEK_SET) != 0)
		return error_from_errno("cannot write");
	const uint64_t header[] = { PERF_MAGIC,
				    PERF_HEADER_BYTES,
				    writer->attr_size + PLACE_BYTES,
				    writer->attrs_offset,
				    writer->data_offset - writer->attrs_offset,
				    writer->data_offset,
				    data_size,
				    0,
				    0 };
	ARRAY_EACH(word, header)
		put_number(writer, 8, *word);
	ARRAY_EACH(word, bitmap)
		put_number(writer, 8, *word);
	return check(writer);
}

void perf_writer_release(struct perf_writer *writer)
{
	VECTOR_EACH(attr, &writer->attrs) {
		free((char *)attr->raw.data);
		free((char *)attr->ids.data);
	}
	free(writer->attrs.items);
}
