#include <stdlib.h>

#include "analyzer/formats/perf/proto.h"
#include "analyzer/formats/perf/record.h"
#include <analyzer/perf_data.pb-c.h>

#define SET(message, field, value) \
	((message).field = (value), (message).has_##field = (message).field != 0)
#define SET_BYTES(message, field, span) \
	((message).field = binary_of(span), (message).has_##field = (span).length > 0)

struct exporter {
	const struct perf_file *file;
	FILE *out;
	byte_vector packed;
	VECTOR(uint64_t) words;
	VECTOR(Whywait__Branch) branches;
	VECTOR(Whywait__Branch *) branch_pointers;
};

static ProtobufCBinaryData binary_of(struct span span)
{
	return (ProtobufCBinaryData){ span.length, (uint8_t *)span.data };
}

/* Messages that follow each other read as one, so each part can be written by itself. */
static void emit(struct exporter *exporter, const Whywait__PerfData *part)
{
	VECTOR_RESERVE(&exporter->packed, whywait__perf_data__get_packed_size(part));
	fwrite(exporter->packed.items, 1, whywait__perf_data__pack(part, exporter->packed.items),
	       exporter->out);
}

static size_t take_words(struct exporter *exporter, struct span array)
{
	exporter->words.count = 0;
	for (struct bytes bytes = bytes_of(array, exporter->file->big_endian); bytes_left(&bytes);)
		VECTOR_PUSH(&exporter->words, bytes_number(&bytes, 8));
	return exporter->words.count;
}

static void emit_description(struct exporter *exporter)
{
	const struct perf_file *file = exporter->file;
	Whywait__PerfData head = WHYWAIT__PERF_DATA__INIT, part = head;
	head.format = PROTO_FORMAT;
	SET(head, big_endian, file->big_endian);
	emit(exporter, &head);
	Whywait__Event event = WHYWAIT__EVENT__INIT, *events = &event;
	part.events = &events;
	part.n_events = 1;
	VECTOR_EACH(attr, &file->attrs) {
		event.attributes = binary_of(attr->raw);
		SET_BYTES(event, name, span_of(attr->name));
		event.n_ids = take_words(exporter, attr->ids);
		event.ids = exporter->words.items;
		emit(exporter, &part);
	}
	Whywait__Feature feature = WHYWAIT__FEATURE__INIT, *features = &feature;
	part.features = &features;
	part.n_features = 1;
	part.n_events = 0;
	for (; feature.number < FEATURE_COUNT; feature.number++) {
		feature.content = binary_of(file->features[feature.number]);
		if (feature.content.data)
			emit(exporter, &part);
	}
}

static void set_branches(struct exporter *exporter, struct span array, Whywait__Sample *sample)
{
	exporter->branches.count = exporter->branch_pointers.count = 0;
	for (struct bytes bytes = bytes_of(array, exporter->file->big_endian);
	     bytes_left(&bytes);) {
		Whywait__Branch branch = WHYWAIT__BRANCH__INIT;
		branch.from = bytes_number(&bytes, 8);
		branch.to = bytes_number(&bytes, 8);
		branch.flags = bytes_number(&bytes, 8);
		VECTOR_PUSH(&exporter->branches, branch);
	}
	VECTOR_EACH(branch, &exporter->branches)
		VECTOR_PUSH(&exporter->branch_pointers, branch);
	sample->branches = exporter->branch_pointers.items;
	sample->n_branches = exporter->branch_pointers.count;
}

static Whywait__Sample sample_of(struct exporter *exporter, const struct perf_record *record)
{
	struct perf_sample from;
	perf_sample_parse(exporter->file, record, &from);
	uint64_t fields = record->attr->sample_type;
	Whywait__Sample sample = WHYWAIT__SAMPLE__INIT;
	SET(sample, id, from.id);
	SET(sample, ip, from.ip);
	SET(sample, pid, fields & PERF_SAMPLE_TID ? from.pid : 0);
	SET(sample, tid, fields & PERF_SAMPLE_TID ? from.tid : 0);
	SET(sample, time, from.time);
	SET(sample, address, from.address);
	SET(sample, stream_id, from.stream_id);
	SET(sample, cpu, fields & PERF_SAMPLE_CPU ? from.cpu : 0);
	SET(sample, period, from.period);
	SET(sample, branch_index, from.branch_index);
	SET_BYTES(sample, read_values, from.values);
	SET_BYTES(sample, raw, from.raw);
	SET_BYTES(sample, rest, from.rest);
	sample.n_callchain = take_words(exporter, from.chain);
	sample.callchain = exporter->words.items;
	set_branches(exporter, from.branches, &sample);
	return sample;
}

static bool take_mapping(const struct perf_file *file, const struct perf_record *record,
			 Whywait__Mapping *mapping)
{
	struct perf_mapping from;
	if (!perf_is_mapping(record) || !perf_mapping_parse(file, record, &from))
		return false;
	mapping->pid = from.pid;
	mapping->tid = from.tid;
	mapping->start = from.start;
	mapping->length = from.length;
	mapping->offset = from.offset;
	mapping->path = binary_of(from.path);
	SET_BYTES(*mapping, identity, from.identity);
	SET(*mapping, protection, from.protection);
	SET(*mapping, flags, from.flags);
	return true;
}

static bool take_name(struct bytes body, Whywait__Name *name)
{
	name->pid = (int32_t)bytes_number(&body, 4);
	name->tid = (int32_t)bytes_number(&body, 4);
	name->name = binary_of(bytes_string(&body));
	return !body.overrun;
}

static bool take_task(struct bytes body, Whywait__Task *task)
{
	task->pid = (int32_t)bytes_number(&body, 4);
	task->parent_pid = (int32_t)bytes_number(&body, 4);
	task->tid = (int32_t)bytes_number(&body, 4);
	task->parent_tid = (int32_t)bytes_number(&body, 4);
	task->time = bytes_number(&body, 8);
	return !body.overrun && !bytes_left(&body);
}

static void emit_record(struct exporter *exporter, const struct perf_record *from)
{
	Whywait__Record record = WHYWAIT__RECORD__INIT, *records = &record;
	record.type = from->type;
	record.misc = from->misc;
	record.has_event = from->attr != NULL;
	record.event = from->attr ? from->attr - exporter->file->attrs.items : 0;
	SET(record, time_ns, from->attr ? from->time_ns : 0);
	SET_BYTES(record, trailer, from->trailer);
	SET_BYTES(record, payload, from->payload);
	struct bytes body = bytes_of(from->body, exporter->file->big_endian);
	Whywait__Sample sample;
	Whywait__Mapping mapping = WHYWAIT__MAPPING__INIT;
	Whywait__Name name = WHYWAIT__NAME__INIT;
	Whywait__Task task = WHYWAIT__TASK__INIT;
	if (from->type == PERF_RECORD_SAMPLE && from->attr) {
		sample = sample_of(exporter, from);
		record.sample = &sample;
	} else if (take_mapping(exporter->file, from, &mapping)) {
		record.mapping = &mapping;
	} else if (from->type == PERF_RECORD_COMM && take_name(body, &name)) {
		record.name = &name;
	} else if ((from->type == PERF_RECORD_FORK || from->type == PERF_RECORD_EXIT) &&
		   take_task(body, &task)) {
		record.task = &task;
	} else {
		record.body = binary_of(from->body);
		record.has_body = true;
	}
	Whywait__PerfData part = WHYWAIT__PERF_DATA__INIT;
	part.records = &records;
	part.n_records = 1;
	emit(exporter, &part);
}

void proto_write(const struct perf_file *file, FILE *out)
{
	struct exporter exporter = { .file = file, .out = out };
	emit_description(&exporter);
	SCOPED(perf_cursor_release) struct perf_cursor cursor;
	perf_cursor_start_for_copy(&cursor, file);
	for (struct perf_record record; perf_cursor_next(&cursor, &record);)
		if (record.type != PERF_USER_FINISHED_ROUND)
			emit_record(&exporter, &record);
	free(exporter.packed.items);
	free(exporter.words.items);
	free(exporter.branches.items);
	free(exporter.branch_pointers.items);
}
