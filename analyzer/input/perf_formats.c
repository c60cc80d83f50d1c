#include "analyzer/input/perf_formats.h"

#include <stdlib.h>

#include "analyzer/formats/perf/record.h"

enum {
	/* With 4 bytes less for a 32-bit kernel, and padded as perf does it. */
	SWITCH_BYTES = 68,
	NARROW_SWITCH_BYTES = 60,
	TID_OFFSET = 4,
	PREVIOUS_OFFSET = 24,
	LEAST_AGREEING = 4,
	MOST_EXAMINED = 100000,
};

#define FIELD "\tfield:%s;\toffset:%u;\tsize:%u;\tsigned:%d;\n"

static void add_guess(struct decoder *decoder, const char *name, uint64_t id, const char *fields)
{
	AUTO(free)
	char *format = text_format("name: %s\nID: %u\nformat:\n" FIELD FIELD "\n%s\n", name,
				   (unsigned)id, "unsigned char common_flags", 2, 1, 0,
				   "int common_pid", TID_OFFSET, 4, 1, fields);
	error_free(decoder_add_format(decoder, "sched", format));
}

/* These layouts have not changed since Linux 4.3, and their ids follow each other. */
static void add_guesses(struct decoder *decoder, uint64_t switch_id, unsigned long_size)
{
	AUTO(free)
	char *task = text_format(FIELD FIELD, "char comm[16]", 8, 16, 0, "int pid", PREVIOUS_OFFSET,
				 4, 1);
	AUTO(free)
	char *pair = text_format(FIELD FIELD FIELD FIELD FIELD, "char prev_comm[16]", 8, 16, 0,
				 "int prev_pid", PREVIOUS_OFFSET, 4, 1, "long prev_state", 32,
				 long_size, 1, "char next_comm[16]", 32 + long_size, 16, 0,
				 "int next_pid", 48 + long_size, 4, 1);
	add_guess(decoder, "sched_switch", switch_id, pair);
	add_guess(decoder, "sched_wakeup_new", switch_id + 1, task);
	add_guess(decoder, "sched_wakeup", switch_id + 2, task);
	add_guess(decoder, "sched_waking", switch_id + 3, task);
}

/* Only sched_switch has its size, and always names the current thread at that place. */
static const struct perf_attr *find_switch(const struct perf_file *file, unsigned *long_size_out)
{
	AUTO(free) int64_t *agreeing = NEW_ARRAY(int64_t, file->attrs.count);
	SCOPED(perf_cursor_release) struct perf_cursor cursor;
	perf_cursor_start(&cursor, file);
	struct perf_record record;
	struct perf_sample sample;
	for (size_t seen = 0; seen < MOST_EXAMINED && perf_cursor_next(&cursor, &record);) {
		if (record.type != PERF_RECORD_SAMPLE ||
		    record.attr->type != PERF_TYPE_TRACEPOINT ||
		    !perf_sample_parse(file, &record, &sample))
			continue;
		seen++;
		bool fits = (sample.raw.length == SWITCH_BYTES ||
			     sample.raw.length == NARROW_SWITCH_BYTES) &&
			    memcmp(sample.raw.data + TID_OFFSET, sample.raw.data + PREVIOUS_OFFSET,
				   4) == 0;
		int64_t *count = &agreeing[record.attr - file->attrs.items];
		*count = fits ? *count + 1 : INT64_MIN;
		*long_size_out = sample.raw.length == SWITCH_BYTES ? 8 : 4;
		if (*count == LEAST_AGREEING)
			return record.attr;
	}
	return NULL;
}

static struct decoder *guess(const struct perf_file *file, warning_vector *warnings)
{
	unsigned long_size = 8;
	const struct perf_attr *attr = find_switch(file, &long_size);
	struct decoder *decoder =
		decoder_new(&(struct page_layout){ file->big_endian, long_size, 0 });
	if (!attr)
		return decoder;
	add_guesses(decoder, attr->config, long_size);
	warnings_add(warnings, "guessed_formats",
		     "the file does not describe its events, so switches and wake-ups were "
		     "recognised by their usual layout, and all else is left out");
	return decoder;
}

struct error *perf_formats_load(const struct perf_file *file, warning_vector *warnings,
				struct decoder **decoder_out)
{
	struct span feature = file->features[FEATURE_TRACING_DATA];
	if (!feature.length) {
		*decoder_out = guess(file, warnings);
		return NULL;
	}
	SCOPED(tracing_data_release) struct tracing_data tracing = { 0 };
	struct bytes bytes = bytes_of(feature, false);
	tracing_read_preamble(&tracing, &bytes);
	tracing_read_formats(&tracing, &bytes);
	if (bytes.overrun)
		return error_new(ERROR_BAD_TRACE, "byte %zu: the list of event formats is damaged",
				 perf_offset_of(file, feature.data));
	*decoder_out = decoder_of_tracing_data(&tracing, warnings);
	return NULL;
}
