#include <stdlib.h>

#include "analyzer/convert/convert.h"
#include "analyzer/convert/perf_scrub.h"
#include "analyzer/formats/blob.h"
#include "analyzer/formats/perf/proto.h"

enum {
	/* perf 5.13 to 6.2 refuse larger attributes, even if the rest is 0. */
	WIDELY_READ_ATTR_BYTES = 128,
};

struct copy {
	const struct perf_file *file;
	struct perf_code code;
	struct map used;                /* The offsets of the mappings that are needed. */
	struct perf_scrubber *scrubber; /* Or NULL. */
	struct perf_writer writer;
};

static void copy_release(struct copy *copy)
{
	perf_writer_release(&copy->writer);
	perf_scrubber_free(copy->scrubber);
	perf_code_release(&copy->code);
	map_release(&copy->used);
}

static void use(struct copy *copy, int32_t pid, int64_t time_ns, uint64_t address)
{
	const struct recorded_change *mapping =
		perf_is_chain_marker(address) ? NULL
					      : perf_code_find(&copy->code, pid, time_ns, address);
	if (mapping)
		map_set(&copy->used, mapping->sequence, 0);
}

static void use_sample(struct copy *copy, const struct perf_record *record)
{
	struct perf_sample sample;
	perf_sample_parse(copy->file, record, &sample);
	use(copy, sample.pid, record->time_ns, sample.ip);
	use(copy, sample.pid, record->time_ns, sample.address);
	for (struct bytes chain = bytes_of(sample.chain, copy->file->big_endian);
	     bytes_left(&chain);)
		use(copy, sample.pid, record->time_ns, bytes_number(&chain, 8));
	for (struct bytes list = bytes_of(sample.branches, copy->file->big_endian);
	     bytes_left(&list); bytes_number(&list, 8)) {
		use(copy, sample.pid, record->time_ns, bytes_number(&list, 8));
		use(copy, sample.pid, record->time_ns, bytes_number(&list, 8));
	}
}

/* Unwinding a saved stack, or decoding a processor's trace, may lead into any mapping. */
static bool needs_every_mapping(const struct perf_file *file)
{
	bool has_stacks = false;
	VECTOR_EACH(attr, &file->attrs)
		has_stacks |= (attr->sample_type & PERF_SAMPLE_STACK_USER) != 0;
	return has_stacks || file->features[FEATURE_AUXTRACE].data;
}

static void find_used_mappings(struct copy *copy)
{
	bool needs_all = !copy->scrubber && needs_every_mapping(copy->file);
	VECTOR_EACH(change, &copy->code.table.changes)
		if (needs_all || change == copy->code.kernel)
			map_set(&copy->used, change->sequence, 0);
	SCOPED(perf_cursor_release) struct perf_cursor cursor;
	perf_cursor_start_for_copy(&cursor, copy->file);
	for (struct perf_record record; !needs_all && perf_cursor_next(&cursor, &record);)
		if (record.type == PERF_RECORD_SAMPLE)
			use_sample(copy, &record);
}

static bool is_wanted(const struct copy *copy, const struct perf_record *record)
{
	if (perf_is_mapping(record))
		return map_get(&copy->used, record->whole.data - copy->file->data.data) != NO_INDEX;
	/* These stand for the header of a pipe, or pace the reading. */
	return (record->type < PERF_USER_ATTR || record->type > PERF_USER_FINISHED_ROUND) &&
	       record->type != PERF_USER_FEATURE && record->type != PERF_USER_FINISHED_INIT;
}

static struct error *describe(struct copy *copy)
{
	VECTOR_EACH(attr, &copy->file->attrs) {
		struct span raw =
			copy->scrubber ? perf_scrub_attr(copy->scrubber, attr) : attr->raw;
		while (raw.length > WIDELY_READ_ATTR_BYTES && !raw.data[raw.length - 1])
			raw.length--;
		TRY(perf_writer_add_attr(&copy->writer, raw, attr->ids));
	}
	for (enum perf_feature feature = 0; feature < FEATURE_COUNT; feature++)
		if (feature != FEATURE_COMPRESSED && copy->file->features[feature].data)
			copy->writer.features[feature] =
				copy->scrubber ? perf_scrub_feature(copy->scrubber, feature)
					       : copy->file->features[feature];
	return NULL;
}

struct error *convert_to_perf(const struct perf_file *file, const struct convert_options *options,
			      FILE *out)
{
	SCOPED(copy_release)
	struct copy copy = { .file = file,
			     .writer = { .out = out, .big_endian = file->big_endian } };
	perf_code_load(&copy.code, file);
	copy.scrubber =
		options->scrubs ? perf_scrubber_new(&copy.code, options->keeps_names) : NULL;
	find_used_mappings(&copy);
	TRY(describe(&copy));
	SCOPED(perf_cursor_release) struct perf_cursor cursor;
	perf_cursor_start_for_copy(&cursor, file);
	for (struct perf_record record; perf_cursor_next(&cursor, &record);)
		if (is_wanted(&copy, &record) &&
		    (!copy.scrubber || perf_scrub_record(copy.scrubber, &record)))
			TRY(perf_writer_add(&copy.writer, &record));
	return perf_writer_finish(&copy.writer);
}

struct error *convert_to_proto(const struct perf_file *file, const struct convert_options *options,
			       FILE *out)
{
	AUTO(fclose) FILE *spool = NULL;
	TRY(spool_open(&spool));
	TRY(convert_to_perf(file, options, spool));
	struct span blob = { 0 };
	TRY(spool_map(spool, &blob));
	AUTO(perf_file_close) struct perf_file *normal = NULL;
	TRY(perf_file_open(blob, false, &normal));
	proto_write(normal, out);
	return NULL;
}
