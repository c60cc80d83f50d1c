#include "analyzer/formats/perf/survey.h"

#include <inttypes.h>
#include <stdlib.h>
#include <zstd.h>

#include "analyzer/formats/blob.h"
#include "analyzer/formats/expansion.h"
#include "analyzer/formats/perf/record.h"

enum {
	UNPACKING_STEP = 1 << 20,
	LONGEST_PENDING = 64 << 20
};

static bool is_compressed(const struct perf_record *record)
{
	return record->type == PERF_USER_COMPRESSED || record->type == PERF_USER_COMPRESSED2;
}

struct unpacking {
	const struct perf_file *file;
	FILE *spool;
	ZSTD_DCtx *context;
	uint64_t packed_bytes, unpacked_bytes;
	byte_vector pending; /* A record may begin in one compressed record and end in the next. */
};

static void unpacking_release(struct unpacking *unpacking)
{
	fclose_on_exit(&unpacking->spool);
	ZSTD_freeDCtx(unpacking->context);
	free(unpacking->pending.items);
}

static struct error *spool_whole_records(struct unpacking *unpacking)
{
	byte_vector *pending = &unpacking->pending;
	struct span text = { (char *)pending->items, pending->count };
	struct perf_record record;
	size_t done = 0;
	enum perf_fit fit;
	while ((fit = perf_record_at(text, done, unpacking->file->big_endian, &record)) ==
	       PERF_FITS)
		done += record.whole.length;
	TRY(spool_write(unpacking->spool, pending->items, done));
	pending->count -= done;
	memmove(pending->items, pending->items + done, pending->count);
	if (fit == PERF_IS_MALFORMED || pending->count > LONGEST_PENDING)
		return error_new(ERROR_BAD_TRACE, "a compressed record holds a malformed one");
	return NULL;
}

static struct error *unpack_record(struct unpacking *unpacking, const struct perf_record *record)
{
	struct bytes body = bytes_of(record->body, unpacking->file->big_endian);
	struct span packed =
		record->type == PERF_USER_COMPRESSED2 ? bytes_sized(&body, 8) : record->body;
	ZSTD_inBuffer in = { packed.data, packed.length, 0 };
	unpacking->packed_bytes += packed.length;
	for (bool is_full = true; is_full || in.pos < in.size;) {
		VECTOR_RESERVE(&unpacking->pending, UNPACKING_STEP);
		ZSTD_outBuffer out = { unpacking->pending.items + unpacking->pending.count,
				       UNPACKING_STEP, 0 };
		if (ZSTD_isError(ZSTD_decompressStream(unpacking->context, &out, &in)) ||
		    body.overrun)
			return error_new(ERROR_BAD_TRACE,
					 "a compressed record cannot be decompressed");
		unpacking->unpacked_bytes += out.pos;
		if (expands_too_much(unpacking->packed_bytes, unpacking->unpacked_bytes,
				     STREAM_ALLOWANCE))
			return expansion_error();
		unpacking->pending.count += out.pos;
		is_full = out.pos == out.size;
		TRY(spool_whole_records(unpacking));
	}
	return NULL;
}

/* The data before offset stays where it is, so the copy begins with that. */
static struct error *unpack(struct perf_file *file, uint64_t offset)
{
	SCOPED(unpacking_release)
	struct unpacking unpacking = { .file = file, .context = memory_require(ZSTD_createDCtx()) };
	TRY(spool_open(&unpacking.spool));
	TRY(spool_write(unpacking.spool, file->data.data, offset));
	AUTO(error_free) struct error *err = NULL;
	struct perf_record record;
	while (!err && perf_record_at(file->data, offset, file->big_endian, &record) == PERF_FITS) {
		err = is_compressed(&record) ? unpack_record(&unpacking, &record)
					     : spool_write(unpacking.spool, record.whole.data,
							   record.whole.length);
		offset += err ? 0 : record.whole.length;
	}
	/* What is left is cut or malformed, as the survey will find. */
	if (!err)
		TRY(spool_write(unpacking.spool, file->data.data + offset,
				file->data.length - offset));
	TRY(spool_map(unpacking.spool, &file->unpacked));
	file->data = file->unpacked;
	return err ? error_wrap(TAKE(err), "byte %" PRIu64, file->data_offset + offset) : NULL;
}

static struct error *take_description(struct perf_file *file, const struct perf_record *record)
{
	struct bytes body = bytes_of(record->body, file->big_endian);
	if (record->type == PERF_USER_ATTR) {
		struct bytes size = bytes_within(record->body, 4, 4, file->big_endian);
		struct span raw =
			bytes_take(&body, bytes_number(&size, 4) ?: PERF_LEAST_ATTR_BYTES);
		return perf_file_add_attr(file, raw, bytes_take(&body, bytes_left(&body)));
	}
	if (record->type == PERF_USER_TRACING_DATA)
		file->features[FEATURE_TRACING_DATA] = record->payload;
	if (record->type == PERF_USER_BUILD_ID)
		pack_span(&file->build_ids, record->whole);
	uint64_t feature = record->type == PERF_USER_FEATURE ? bytes_number(&body, 8) : 0;
	/* A pipe ends its features with an empty one, numbered one beyond the last that it knows.
	 */
	if (feature && feature < FEATURE_COUNT &&
	    (bytes_left(&body) || feature == FEATURE_BRANCH_STACK))
		file->features[feature] = bytes_take(&body, bytes_left(&body));
	return NULL;
}

static struct error *take_record(struct perf_file *file, struct perf_record *record,
				 uint64_t offset, int64_t *latest_ns)
{
	TRY(take_description(file, record));
	record->time_ns = *latest_ns;
	struct perf_sample sample;
	bool is_sample = record->type == PERF_RECORD_SAMPLE;
	if (!perf_record_place(file, record) || is_compressed(record) ||
	    (is_sample && !perf_sample_parse(file, record, &sample)))
		return error_new(
			ERROR_BAD_TRACE,
			"a record of type %u does not fit the events that the file describes",
			record->type);
	if (is_sample)
		file->first_sample_ns = LESSER(file->first_sample_ns, record->time_ns);
	file->samples += is_sample;
	if (perf_is_mapping(record) || record->type == PERF_RECORD_FORK)
		VECTOR_PUSH(&file->changes,
			    (struct perf_run){ offset, offset + record->whole.length,
					       record->trailer.length ? record->time_ns : 0 });
	if (!file->runs.count || record->time_ns < *latest_ns)
		VECTOR_PUSH(&file->runs,
			    (struct perf_run){ .from = offset, .time_ns = record->time_ns });
	VECTOR_LAST(&file->runs)->to = offset + record->whole.length;
	*latest_ns = record->time_ns;
	return NULL;
}

static struct error *survey_records(struct perf_file *file, bool may_be_cut,
				    struct error **unpacking_failure)
{
	int64_t latest_ns = 0;
	for (uint64_t offset = 0; offset < file->data.length;) {
		struct perf_record record;
		enum perf_fit fit = perf_record_at(file->data, offset, file->big_endian, &record);
		if (fit == PERF_FITS && is_compressed(&record) && !file->unpacked.data &&
		    !*unpacking_failure) {
			*unpacking_failure = unpack(file, offset);
			continue;
		}
		file->is_unfinished |= fit == PERF_IS_CUT;
		if (fit == PERF_IS_CUT && may_be_cut)
			break;
		struct error *err =
			fit == PERF_FITS
				? take_record(file, &record, offset, &latest_ns)
				: error_new(ERROR_BAD_TRACE, "a record has an impossible size");
		if (err)
			return error_wrap(err, "byte %" PRIu64 "%s", file->data_offset + offset,
					  file->unpacked.data ? ", once decompressed" : "");
		offset += record.whole.length;
	}
	return NULL;
}

static int earliest_first(const void *left, const void *right)
{
	const struct perf_run *a = left, *b = right;
	return COMPARE(a->time_ns, b->time_ns) ?: COMPARE(a->from, b->from);
}

struct error *perf_survey(struct perf_file *file, bool is_piped)
{
	file->first_sample_ns = INT64_MAX;
	AUTO(error_free) struct error *unpacking_failure = NULL;
	AUTO(error_free)
	struct error *err =
		survey_records(file, is_piped || file->is_unfinished, &unpacking_failure);
	VECTOR_SORT(&file->changes, earliest_first);
	if (file->build_ids.bytes.count && !file->features[FEATURE_BUILD_ID].data)
		file->features[FEATURE_BUILD_ID] = packed_span(&file->build_ids);
	return unpacking_failure ? TAKE(unpacking_failure) : TAKE(err);
}
