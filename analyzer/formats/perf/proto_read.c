#include <stdlib.h>

#include "analyzer/formats/blob.h"
#include "analyzer/formats/perf/proto.h"
#include "analyzer/formats/perf/record.h"
#include "analyzer/formats/perf/writer.h"
#include <analyzer/perf_data.pb-c.h>

enum {

	WIRE_BYTES = 2,
	WIRE_BITS = 3,
};

struct importer {
	struct perf_writer writer;
	bool big_endian, has_records;
	/* The events and features, which the writer borrows from. */
	VECTOR(Whywait__PerfData *) parts;
	struct packer body, chain, branches;
};

static void importer_release(struct importer *importer)
{
	perf_writer_release(&importer->writer);
	VECTOR_EACH(part, &importer->parts)
		whywait__perf_data__free_unpacked(*part, NULL);
	free(importer->parts.items);
	free(importer->body.bytes.items);
	free(importer->chain.bytes.items);
	free(importer->branches.bytes.items);
}

static struct span span_from(ProtobufCBinaryData data)
{
	return (struct span){ data.len ? (const char *)data.data : "", data.len };
}

static void restart(const struct importer *importer, struct packer *packer)
{
	packer->bytes.count = 0;
	packer->big_endian = importer->big_endian;
}

static struct span pack_words(struct importer *importer, const uint64_t *words, size_t count)
{
	restart(importer, &importer->chain);
	for (size_t i = 0; i < count; i++)
		pack_number(&importer->chain, 8, words[i]);
	return packed_span(&importer->chain);
}

static void pack_sample(struct importer *importer, const struct perf_attr *attr,
			const Whywait__Sample *from)
{
	restart(importer, &importer->branches);
	for (size_t i = 0; i < from->n_branches; i++) {
		pack_number(&importer->branches, 8, from->branches[i]->from);
		pack_number(&importer->branches, 8, from->branches[i]->to);
		pack_number(&importer->branches, 8, from->branches[i]->flags);
	}
	const struct perf_sample sample = { .id = from->id,
					    .ip = from->ip,
					    .time = from->time,
					    .address = from->address,
					    .stream_id = from->stream_id,
					    .period = from->period,
					    .branch_index = from->branch_index,
					    .pid = from->pid,
					    .tid = from->tid,
					    .cpu = from->cpu,
					    .values = span_from(from->read_values),
					    .chain = pack_words(importer, from->callchain,
								from->n_callchain),
					    .raw = span_from(from->raw),
					    .branches = packed_span(&importer->branches),
					    .rest = span_from(from->rest) };
	perf_sample_pack(&importer->body, attr, &sample);
}

static void pack_other(struct packer *body, const Whywait__Record *record)
{
	const Whywait__Mapping *mapping = record->mapping;
	const Whywait__Task *task = record->task;
	if (mapping) {
		perf_mapping_pack(body, &(struct perf_mapping){
						mapping->pid, mapping->tid, mapping->start,
						mapping->length, mapping->offset,
						span_from(mapping->identity), mapping->protection,
						mapping->flags, span_from(mapping->path) });
	} else if (record->name) {
		pack_number(body, 4, record->name->pid);
		pack_number(body, 4, record->name->tid);
		perf_pack_text(body, span_from(record->name->name));
	} else if (task) {
		const int32_t ids[] = { task->pid, task->parent_pid, task->tid, task->parent_tid };
		ARRAY_EACH(id, ids)
			pack_number(body, 4, *id);
		pack_number(body, 8, task->time);
	} else {
		pack_span(body, span_from(record->body));
	}
}

static struct error *take_record(struct importer *importer, const Whywait__Record *record)
{
	importer->has_records = true;
	restart(importer, &importer->body);
	if (record->sample && record->event >= importer->writer.attrs.count)
		return error_new(ERROR_BAD_TRACE, "a sample names no event");
	if (record->sample)
		pack_sample(importer, &importer->writer.attrs.items[record->event], record->sample);
	else
		pack_other(&importer->body, record);
	return perf_writer_add(&importer->writer,
			       &(struct perf_record){ .type = record->type,
						      .misc = record->misc,
						      .body = packed_span(&importer->body),
						      .trailer = span_from(record->trailer),
						      .payload = span_from(record->payload) });
}

static struct error *take_description(struct importer *importer, const Whywait__PerfData *part)
{
	if (part->has_big_endian && importer->writer.attrs.count)
		return error_new(ERROR_BAD_TRACE, "its fields are out of order");
	importer->writer.big_endian = importer->big_endian |= part->big_endian;
	if (part->n_features && part->features[0]->number < FEATURE_COUNT)
		importer->writer.features[part->features[0]->number] =
			span_from(part->features[0]->content);
	if (!part->n_events)
		return NULL;
	const Whywait__Event *event = part->events[0];
	if (importer->has_records)
		return error_new(ERROR_BAD_TRACE, "its fields are out of order");
	return perf_writer_add_attr(&importer->writer, span_from(event->attributes),
				    pack_words(importer, event->ids, event->n_ids));
}

/* One field at a time, so that a large file need not be in memory. */
static struct error *take_field(struct importer *importer, struct fields *fields)
{
	const uint8_t *start = fields->at;
	uint64_t tag = fields_number(fields), wire = tag & ((1 << WIRE_BITS) - 1);
	if (wire == WIRE_BYTES)
		fields_bytes(fields);
	else
		fields_number(fields);
	Whywait__PerfData *part =
		fields->overrun ? NULL
				: whywait__perf_data__unpack(NULL, fields->at - start, start);
	if (!part)
		return error_new(ERROR_BAD_TRACE, "a field is damaged or cut short");
	if (!part->n_records) {
		VECTOR_PUSH(&importer->parts, part);
		return take_description(importer, part);
	}
	struct error *err = take_record(importer, part->records[0]);
	whywait__perf_data__free_unpacked(part, NULL);
	return err;
}

struct error *proto_read(struct span proto, struct span *perf_out)
{
	AUTO(fclose) FILE *spool = NULL;
	TRY(spool_open(&spool));
	SCOPED(importer_release) struct importer importer = { .writer.out = spool };
	const uint8_t *start = (const uint8_t *)proto.data;
	for (struct fields fields = { start, start + proto.length, false };
	     fields_remain(&fields);) {
		size_t offset = fields.at - start;
		struct error *err = take_field(&importer, &fields);
		if (err)
			return error_wrap(err, "byte %zu", offset);
	}
	TRY(perf_writer_finish(&importer.writer));
	return spool_map(spool, perf_out);
}
