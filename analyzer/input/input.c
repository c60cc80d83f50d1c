#include "analyzer/input/input.h"

#include <errno.h>
#include <sys/stat.h>

#include "analyzer/input/recording_input.h"
#include "analyzer/input/text_input.h"
#include "common/files.h"

#define RECORD_HINT "make a recording with: sudo whywait record -- COMMAND"

void warnings_add(warning_vector *warnings, const char *code, const char *format, ...)
{
	char *message = TEXT_FORMAT_ARGUMENTS(format);
	VECTOR_PUSH(warnings, (struct warning){ text_copy(code), message });
}

void warnings_release(warning_vector *warnings)
{
	VECTOR_EACH(warning, warnings) {
		free(warning->code);
		free(warning->message);
	}
	free(warnings->items);
}

static struct error *explain(struct error *err, const char *path)
{
	if (err->code == EACCES)
		err = error_hint(
			err, "a recording is private to its owner: ask for a copy, or use sudo");
	if (strcmp(path, "-") == 0)
		return error_hint(error_wrap(err, "cannot read standard input"), RECORD_HINT);
	return error_hint(error_wrap(err, "cannot read '%s'", path), RECORD_HINT);
}

static struct error *open_any(const char *path, bool salvage, struct input **input_out)
{
	bool is_stdin = strcmp(path, "-") == 0;
	struct stat status;
	if (!is_stdin && stat(path, &status) == 0 && S_ISDIR(status.st_mode))
		return recording_input_open(path, salvage, input_out);
	FILE *stream = is_stdin ? fdopen(dup(STDIN_FILENO), "r") : fopen(path, "re");
	if (!stream) {
		struct error *err = error_new(ERROR_SYSTEM, "%s", strerror(errno));
		err->code = errno;
		return err;
	}
	*input_out = text_input_new(stream);
	return NULL;
}

struct error *input_open(const char *path, bool salvage, struct input **input_out)
{
	raise_file_limit();
	struct error *err = open_any(path, salvage, input_out);
	if (err)
		return explain(err, path);
	(*input_out)->path = text_copy(path);
	return NULL;
}

struct error *input_next(struct input *input, struct event *event, bool *more_out)
{
	struct error *err = input->next(input, event, more_out);
	if (err)
		return explain(err, input->path);
	if (!*more_out)
		return NULL;
	struct input_facts *facts = &input->facts;
	facts->events += event->type < EVENT_LOSS;
	facts->switches += event->type == EVENT_SWITCH;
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
	free(input->path);
	free(input);
}
