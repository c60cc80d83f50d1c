#include "analyzer/input/input.h"

#include <errno.h>

#include "analyzer/formats/content.h"
#include "analyzer/input/dat_input.h"
#include "analyzer/input/perf_input.h"
#include "analyzer/input/recording_input.h"
#include "analyzer/input/text_input.h"
#include "common/files.h"
#include "common/units.h"

#define RECORD_HINT "make a recording with: sudo whywait record -- COMMAND"

void warnings_add(warning_vector *warnings, const char *code, const char *format, ...)
{
	char *message = TEXT_FORMAT_ARGUMENTS(format);
	size_t length = strlen(message);
	VECTOR_EACH(earlier, warnings) {
		if (earlier->length != length || strcmp(earlier->code, code) != 0 ||
		    memcmp(earlier->message, message, length) != 0)
			continue;
		text_append(&message, " (%s times)", show_count(++earlier->count).text);
		free(earlier->message);
		earlier->message = message;
		return;
	}
	VECTOR_PUSH(warnings, (struct warning){ text_copy(code), message, length, 1 });
}

void warnings_release(warning_vector *warnings)
{
	VECTOR_EACH(warning, warnings) {
		free(warning->code);
		free(warning->message);
	}
	free(warnings->items);
}

struct error *input_explain(struct error *err, const char *path)
{
	if (err->code == EACCES)
		err = error_hint(
			err, "a recording is private to its owner: ask for a copy, or use sudo");
	if (strcmp(path, "-") == 0)
		return error_hint(error_wrap(err, "cannot read standard input"), RECORD_HINT);
	return error_hint(error_wrap(err, "cannot read '%s'", path), RECORD_HINT);
}

static struct error *open_any(struct input_source *source, bool salvage, struct input **input_out)
{
	if (!source->stream)
		return recording_input_open(source->path, salvage, input_out);
	AUTO(stream_close) struct stream *stream = TAKE(source->stream);
	enum content content;
	TRY(content_of(stream, &content));
	if (content == CONTENT_TRACE_DAT)
		return dat_input_open(stream, salvage, input_out);
	if (content != CONTENT_TEXT)
		return perf_input_open(stream, content == CONTENT_PROTO, salvage, input_out);
	*input_out = text_input_new(TAKE(stream), salvage);
	return NULL;
}

struct error *input_open(const char *path, bool salvage, struct input **input_out)
{
	raise_file_limit();
	AUTO(input_source_close) struct input_source *source = NULL;
	struct error *err =
		input_source_open(path, salvage, &source) ?: open_any(source, salvage, input_out);
	if (err)
		return input_explain(err, path);
	static const struct recording no_metadata = { .target_kind = TARGET_EVERYTHING };
	(*input_out)->facts.metadata = (*input_out)->facts.metadata ?: &no_metadata;
	(*input_out)->path = text_copy(path);
	(*input_out)->source = TAKE(source);
	return input_meet_damage(*input_out, salvage, TAKE((*input_out)->source->damage));
}

struct error *input_next(struct input *input, struct event *event, bool *more_out)
{
	struct error *err = input->next(input, event, more_out);
	if (err)
		return input_explain(err, input->path);
	if (!*more_out)
		return NULL;
	struct input_facts *facts = &input->facts;
	facts->events += event->type < EVENT_LOSS;
	facts->switches += event->type == EVENT_SWITCH;
	facts->traced |= UINT64_C(1) << event->type;
	facts->wakeups += event->type == EVENT_WAKING || event->type == EVENT_WAKEUP;
	if (event->type == EVENT_LOSS)
		input_count_lost(facts, event->cpu, GREATER(event->size, 1));
	return NULL;
}

void input_count_lost(struct input_facts *facts, uint32_t cpu, uint64_t extra)
{
	while (facts->lost_by_cpu.count <= cpu)
		VECTOR_PUSH(&facts->lost_by_cpu, 0);
	extra = LESSER(extra, INT64_MAX - facts->lost);
	facts->lost_by_cpu.items[cpu] += extra;
	facts->lost += extra;
}

void input_close(struct input *input)
{
	if (!input)
		return;
	input->release(input);
	warnings_release(&input->facts.warnings);
	free(input->facts.lost_by_cpu.items);
	input_source_close(input->source);
	free(input->path);
	free(input);
}

struct error *input_meet_damage(struct input *input, bool salvage, struct error *err)
{
	if (!err)
		return NULL;
	if (!salvage)
		return err->kind == ERROR_BAD_TRACE || err->code == ENOENT
			       ? error_hint(err, SALVAGE_HINT)
			       : err;
	warnings_add(&input->facts.warnings, "damaged", "%s; only what came before is analysed",
		     err->message);
	input->facts.complete = false;
	error_free(err);
	return NULL;
}
