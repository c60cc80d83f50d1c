#include "analyzer/input/perf_input.h"

#include <stdlib.h>

#include "analyzer/input/catalog.h"
#include "analyzer/input/perf_details.h"
#include "analyzer/input/perf_formats.h"
#include "analyzer/input/perf_stacks.h"

struct perf_input {
	struct input input;
	struct perf_file *file;
	struct decoder *decoder;
	struct perf_cursor cursor;
	struct perf_record record;
	struct perf_sample sample;
	struct perf_details *details; /* Once they are asked for. */
	bool has_switch_tracepoint;
	uint64_t lost_samples;
	char *kernel;
};

static struct error *make_sample_event(struct perf_input *perf, struct event *event)
{
	const struct perf_sample *sample = &perf->sample;
	perf_sample_parse(perf->file, &perf->record, &perf->sample);
	struct error *err = perf_decode_sample(perf->decoder, perf->record.attr, sample, event);
	return err ? error_wrap(err, "byte %zu",
				perf_offset_of(perf->file, perf->record.whole.data))
		   : NULL;
}

/* These records lack names, wakers and the kind of sleep, but they are better than nothing. */
static bool make_switch(struct perf_input *perf, struct event *event)
{
	const struct perf_record *record = &perf->record;
	if (perf->has_switch_tracepoint || !(record->misc & PERF_RECORD_MISC_SWITCH_OUT) ||
	    record->cpu < 0 || record->cpu >= FORMAT_MAX_CPUS)
		return false;
	struct bytes body = bytes_within(record->body, 4, 4, perf->file->big_endian);
	event_make_note(event, EVENT_SWITCH, "sched_switch");
	event->context = CONTEXT_TASK;
	event->subject = event->tid = record->tid;
	event->other = (int32_t)bytes_number(&body, 4);
	event->state =
		record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT ? TASK_PREEMPTED : TASK_SLEEPING;
	event->cpu = record->cpu;
	return true;
}

static bool make_other_event(struct perf_input *perf, struct event *event)
{
	const struct perf_record *record = &perf->record;
	struct bytes body = bytes_of(record->body, perf->file->big_endian);
	if (record->type == PERF_RECORD_SWITCH_CPU_WIDE)
		return make_switch(perf, event);
	if (record->type == PERF_RECORD_COMM && !perf->has_switch_tracepoint) {
		event_make_note(event, EVENT_RENAME, "task_rename");
		bytes_number(&body, 4);
		event->subject = (int32_t)bytes_number(&body, 4);
		event->subject_name = bytes_string(&body);
		return true;
	}
	if (record->type == PERF_RECORD_LOST_SAMPLES)
		perf->lost_samples += bytes_number(&body, 8) & UINT32_MAX;
	if (record->type != PERF_RECORD_LOST)
		return false;
	bytes_number(&body, 8);
	event_make_loss(event, bytes_number(&body, 8), -1);
	event->cpu = record->cpu > 0 && record->cpu < FORMAT_MAX_CPUS ? record->cpu : 0;
	return true;
}

/* perf's closing count repeats the losses that were told of on the way, and may add some. */
static void settle_losses(struct perf_input *perf)
{
	struct input_facts *facts = &perf->input.facts;
	if (perf->lost_samples > facts->lost)
		input_count_lost(facts, 0, perf->lost_samples - facts->lost);
}

static struct error *next(struct input *input, struct event *event, bool *more_out)
{
	struct perf_input *perf = (struct perf_input *)input;
	while ((*more_out = perf_cursor_next(&perf->cursor, &perf->record))) {
		if (perf->record.type == PERF_RECORD_SAMPLE)
			TRY(make_sample_event(perf, event));
		else if (!make_other_event(perf, event))
			continue;
		struct input_facts *facts = &input->facts;
		event->time_ns = facts->duration_ns =
			GREATER(facts->duration_ns, perf->record.time_ns - facts->origin_ns);
		facts->cpus = GREATER(facts->cpus, event->cpu + 1);
		return NULL;
	}
	settle_losses(perf);
	return NULL;
}

static const struct sample_details *describe(struct input *input)
{
	struct perf_input *perf = (struct perf_input *)input;
	perf->details = perf->details ?: perf_details_new(perf->file);
	return perf->record.type == PERF_RECORD_SAMPLE
		       ? perf_details_of(perf->details, &perf->record, &perf->sample)
		       : NULL;
}

static struct samples_file *open_stacks(const struct input *input)
{
	const struct perf_input *perf = (const struct perf_input *)input;
	return perf_stacks_open(perf->file, perf->decoder);
}

static void release(struct input *input)
{
	struct perf_input *perf = (struct perf_input *)input;
	perf_details_free(perf->details);
	perf_cursor_release(&perf->cursor);
	decoder_free(perf->decoder);
	perf_file_close(perf->file);
	free(perf->kernel);
}

static void learn_facts(struct perf_input *perf)
{
	const struct perf_file *file = perf->file;
	struct input_facts *facts = &perf->input.facts;
	facts->origin_ns = file->first_sample_ns == INT64_MAX ? 0 : file->first_sample_ns;
	struct bytes online =
		bytes_within(file->features[FEATURE_CPU_COUNTS], 4, 4, file->big_endian);
	facts->cpus = bytes_number(&online, 4) % (FORMAT_MAX_CPUS + 1);
	perf->kernel = span_copy(perf_feature_text(file, FEATURE_OS_RELEASE));
	facts->kernel = *perf->kernel ? perf->kernel : NULL;
	facts->complete &= !file->is_unfinished;
	if (file->is_unfinished)
		warnings_add(&facts->warnings, "incomplete",
			     "the file is incomplete: perf was killed or is still running");
	VECTOR_EACH(attr, &file->attrs) {
		enum event_type type =
			attr->type == PERF_TYPE_TRACEPOINT && attr->sample_type & PERF_SAMPLE_RAW
				? decoder_type_of(perf->decoder, attr->config)
				: EVENT_OTHER;
		perf->has_switch_tracepoint |= type == EVENT_SWITCH;
		facts->traced |= UINT64_C(1) << type;
	}
}

struct error *perf_input_open(struct stream *stream, bool is_proto, bool salvage,
			      struct input **input_out)
{
	struct perf_input *perf = NEW(struct perf_input);
	AUTO(input_close) struct input *input = &perf->input;
	*input =
		(struct input){ .facts = { .complete = true, .capture_command = CAPTURE_WITH_PERF },
				.next = next,
				.release = release,
				.describe = describe,
				.open_stacks = open_stacks };
	TRY(perf_file_read(stream, is_proto, salvage, &perf->file));
	TRY(input_meet_damage(input, salvage, TAKE(perf->file->damage)));
	TRY(perf_formats_load(perf->file, &input->facts.warnings, &perf->decoder));
	learn_facts(perf);
	perf_cursor_start(&perf->cursor, perf->file);
	*input_out = TAKE(input);
	return NULL;
}
