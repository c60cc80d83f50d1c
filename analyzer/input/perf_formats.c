#include "analyzer/input/perf_formats.h"

#include <stdlib.h>

#include "analyzer/input/perf_guess.h"

#define FIELD "\tfield:%s;\toffset:%u;\tsize:%u;\tsigned:%d;\n"

static void add_guess(struct decoder *decoder, const char *name, const struct perf_attr *attr,
		      const char *fields)
{
	if (!attr)
		return;
	AUTO(free)
	char *format = text_format("name: %s\nID: %u\nformat:\n" FIELD FIELD "\n%s\n", name,
				   (unsigned)attr->config, "unsigned char common_flags", 2, 1, 0,
				   "int common_pid", GUESS_TID_OFFSET, 4, 1, fields);
	error_free(decoder_add_format(decoder, "sched", format));
}

static void add_guesses(struct decoder *decoder, const struct perf_guess *guess)
{
	AUTO(free)
	char *task = text_format(FIELD FIELD, "char comm[16]", GUESS_NAME_OFFSET, 16, 0, "int pid",
				 GUESS_SUBJECT_OFFSET, 4, 1);
	AUTO(free)
	char *pair = text_format(FIELD FIELD FIELD FIELD FIELD, "char prev_comm[16]",
				 GUESS_NAME_OFFSET, 16, 0, "int prev_pid", GUESS_SUBJECT_OFFSET, 4,
				 1, "long prev_state", GUESS_STATE_OFFSET, guess->long_size, 1,
				 "char next_comm[16]", GUESS_NEXT_NAME_OFFSET + guess->long_size,
				 16, 0, "int next_pid", GUESS_NEXT_OFFSET + guess->long_size, 4, 1);
	add_guess(decoder, "sched_switch", guess->switches, pair);
	add_guess(decoder, "sched_wakeup_new", guess->wakeup_new, task);
	add_guess(decoder, "sched_wakeup", guess->wakeup, task);
	add_guess(decoder, "sched_waking", guess->waking, task);
}

static struct decoder *guess_formats(const struct perf_file *file, warning_vector *warnings)
{
	struct perf_guess guess = perf_guess_events(file);
	struct decoder *decoder =
		decoder_new(&(struct page_layout){ file->big_endian, guess.long_size, 0 });
	if (!guess.switches)
		return decoder;
	add_guesses(decoder, &guess);
	warnings_add(warnings, "guessed_formats",
		     "the file does not describe its events, so switches and wake-ups were "
		     "recognised by their content, and all else is left out");
	return decoder;
}

struct error *perf_formats_load(const struct perf_file *file, warning_vector *warnings,
				struct decoder **decoder_out)
{
	struct span feature = file->features[FEATURE_TRACING_DATA];
	if (!feature.length) {
		*decoder_out = guess_formats(file, warnings);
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
