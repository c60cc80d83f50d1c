#include "analyzer/input/text_input.h"

#include <inttypes.h>

#include "analyzer/formats/trace_line.h"
#include "analyzer/input/text_fields.h"
#include "common/units.h"

enum {
	MAX_LINE_BYTES = 64 << 10,
	QUOTED_BYTES = 80
};
/* Clocks of different CPUs may disagree by a little. */
#define TOLERATED_DISORDER_NS MILLISECOND

struct text_input {
	struct input input;
	FILE *stream;
	char line[MAX_LINE_BYTES];
	uint64_t line_number;
	struct names event_names;

	bool started;
	int64_t now_ns;
	uint64_t unreadable, disordered;
	char *first_unreadable;
};

/* Recognises what we do not read, so as to name it. */
static struct error *refuse_foreign(const char *line)
{
	static const struct {
		const char *magic, *what, *way;
	} foreign[] = {
		{ "PERFILE2", "a perf.data file", "record with 'whywait record' instead" },
		{ "\x17\x08\x44tracing", "a trace-cmd file",
		  "record with 'whywait record' instead" },
		{ "\x1f\x8b", "compressed with gzip", "unpack it: zcat FILE | whywait report -" },
		{ "\x28\xb5\x2f\xfd", "compressed with zstd",
		  "unpack it: zstdcat FILE | whywait report -" },
		{ "WHYWAIT", "one file of a recording", "give the folder that holds it" },
	};
	ARRAY_EACH(kind, foreign)
		if (text_starts_with(line, kind->magic))
			return error_hint(error_new(ERROR_BAD_TRACE, "it is %s", kind->what), "%s",
					  kind->way);
	return NULL;
}

static struct error *read_line(struct text_input *text, const char **line_out)
{
	*line_out = NULL;
	text->line[MAX_LINE_BYTES - 2] = '\0';
	text->line[MAX_LINE_BYTES - 1] = 'x';
	if (!fgets(text->line, MAX_LINE_BYTES, text->stream))
		return ferror(text->stream)
			       ? error_from_errno("line %" PRIu64, text->line_number + 1)
			       : NULL;
	if (++text->line_number == 1)
		TRY(refuse_foreign(text->line));
	if (!text->line[MAX_LINE_BYTES - 1] && text->line[MAX_LINE_BYTES - 2] != '\n')
		return error_new(ERROR_BAD_TRACE,
				 "line %" PRIu64 " is over 64 KiB: this is no trace text",
				 text->line_number);
	size_t length = strlen(text->line);
	while (length && strchr("\r\n \t", text->line[length - 1]))
		text->line[--length] = '\0';
	*line_out = text->line + (text_starts_with(text->line, "\xef\xbb\xbf") ? 3 : 0);
	return NULL;
}

static void note_unreadable(struct text_input *text, const char *line)
{
	if (!text->unreadable++)
		text->first_unreadable = text_format("line %" PRIu64 ": '%.*s'", text->line_number,
						     QUOTED_BYTES, line + strspn(line, " "));
}

static void read_comment(struct text_input *text, const char *line)
{
	const char *cpus = strstr(line, "#P:");
	unsigned long count = cpus ? strtoul(cpus + strlen("#P:"), NULL, 10) : 0;
	if (count <= FORMAT_MAX_CPUS)
		text->input.facts.cpus = GREATER(text->input.facts.cpus, count);
}

static enum context context_of(struct span flags)
{
	if (flags.length < 4)
		return CONTEXT_UNKNOWN;
	if (strchr("hHzZ", flags.data[2]))
		return CONTEXT_HARDIRQ;
	return flags.data[2] == 's' ? CONTEXT_SOFTIRQ : CONTEXT_TASK;
}

static void keep_time(struct text_input *text, int64_t time_ns)
{
	struct input_facts *facts = &text->input.facts;
	if (!text->started)
		facts->origin_ns = text->now_ns = time_ns;
	text->started = true;
	text->disordered += time_ns < text->now_ns - TOLERATED_DISORDER_NS;
	text->now_ns = GREATER(text->now_ns, time_ns);
	facts->duration_ns = text->now_ns - facts->origin_ns;
}

static bool make_event(struct text_input *text, const struct trace_line *line, struct event *event)
{
	const struct event_spec *spec = catalog_find(line->event);
	*event = (struct event){
		.type = spec ? spec->type : EVENT_OTHER,
		.name = spec ? spec->name : names_keep(&text->event_names, line->event),
		.context = context_of(line->flags),
		.cpu = line->cpu,
		.tid = line->tid,
		.pid = line->pid,
		.task_name = span_equals(line->task, "<...>") ? span_of("") : line->task,
	};
	event_clear_fields(event);
	if (spec && !text_fields_parse(spec, line->body, event))
		return false;
	keep_time(text, line->time_ns);
	event->time_ns = text->input.facts.duration_ns;
	text->input.facts.cpus = GREATER(text->input.facts.cpus, line->cpu + 1);
	return true;
}

/* The kernel prints a loss just before the first event after it, so its end is not known yet. */
static void make_loss(const struct text_input *text, const struct trace_line *line,
		      struct event *event)
{
	*event = (struct event){
		.type = EVENT_LOSS, .name = "lost", .cpu = line->cpu, .tid = -1, .pid = -1
	};
	event_clear_fields(event);
	event->time_ns = text->input.facts.duration_ns;
	event->size = (int64_t)LESSER(line->lost, INT64_MAX);
}

static struct error *conclude(struct text_input *text)
{
	warning_vector *warnings = &text->input.facts.warnings;
	if (!text->line_number)
		return error_new(ERROR_BAD_TRACE, "it is empty");
	if (!text->started && text->unreadable)
		return error_new(ERROR_BAD_TRACE,
				 "it is neither a recording nor kernel trace text (%s)",
				 text->first_unreadable);
	if (!text->started)
		return error_new(ERROR_BAD_TRACE, "it holds no events");
	if (text->unreadable)
		warnings_add(warnings, "unreadable_lines",
			     "%s line%s could not be read; the first is %s",
			     show_count(text->unreadable).text, plural(text->unreadable),
			     text->first_unreadable);
	if (text->disordered)
		warnings_add(warnings, "out_of_order",
			     "%s event%s went back in time, and took the time of the line above",
			     show_count(text->disordered).text, plural(text->disordered));
	return NULL;
}

static struct error *next(struct input *input, struct event *event, bool *more_out)
{
	struct text_input *text = (struct text_input *)input;
	for (;;) {
		const char *characters;
		TRY(read_line(text, &characters));
		*more_out = characters != NULL;
		if (!characters)
			return conclude(text);
		struct trace_line line;
		trace_line_parse(characters, &line);
		if (line.kind == LINE_LOSS)
			make_loss(text, &line, event);
		if (line.kind == LINE_LOSS ||
		    (line.kind == LINE_EVENT && make_event(text, &line, event)))
			return NULL;
		if (line.kind == LINE_NOTHING)
			read_comment(text, characters);
		else
			note_unreadable(text, characters);
	}
}

static void release(struct input *input)
{
	struct text_input *text = (struct text_input *)input;
	fclose(text->stream);
	names_release(&text->event_names);
	free(text->first_unreadable);
}

struct input *text_input_new(FILE *stream)
{
	struct text_input *text = NEW(struct text_input);
	text->input = (struct input){ .facts.complete = true, .next = next, .release = release };
	text->stream = stream;
	return &text->input;
}
