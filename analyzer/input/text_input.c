#include "analyzer/input/text_input.h"

#include <inttypes.h>

#include "analyzer/formats/text_lines.h"
#include "analyzer/formats/trace_line.h"
#include "analyzer/input/text_fields.h"
#include "analyzer/input/text_stacks.h"
#include "common/units.h"

enum {

	QUOTED_BYTES = 80
};
/* Clocks of different CPUs may disagree by a little. */
#define TOLERATED_DISORDER_NS MILLISECOND

struct text_input {
	struct input input;
	struct text_lines lines;
	struct text_stacks *stacks;
	bool salvage;
	struct names event_names;

	bool started;
	int64_t now_ns;
	uint64_t unreadable, disordered;
	char *first_unreadable;
};

static void note_unreadable(struct text_input *text, const char *line)
{
	if (!text->unreadable++)
		text->first_unreadable = text_format("line %" PRIu64 ": '%.*s'", text->lines.number,
						     QUOTED_BYTES, line + strspn(line, " "));
}

static void read_comment(struct text_input *text, const char *line)
{
	const char *cpus = text_starts_with(line, "cpus=") ? line : strstr(line, "#P:");
	unsigned long count = cpus ? strtoul(strpbrk(cpus, ":=") + 1, NULL, 10) : 0;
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
	if (spec && (!text_fields_parse(spec, line->body, event) ||
		     (text->lines.is_cut && !text_fields_are_whole(spec, line->body))))
		return false;
	event->is_aside = line->is_perfs && !spec;
	text->input.facts.is_from_perf |= line->is_perfs;
	text->input.facts.lacks_context |=
		event->context == CONTEXT_UNKNOWN &&
		(event->type == EVENT_WAKING || event->type == EVENT_WAKEUP);
	keep_time(text, line->time_ns);
	event->time_ns = text->input.facts.duration_ns;
	text->input.facts.cpus = GREATER(text->input.facts.cpus, line->cpu + 1);
	text_stacks_note_event(text->stacks, event, text->now_ns);
	return true;
}

/* The kernel prints a loss just before the first event after it, so its end is not known yet. */
static void make_loss(const struct text_input *text, const struct trace_line *line,
		      struct event *event)
{
	event_make_loss(event, line->lost, -1);
	event->cpu = line->cpu;
	event->time_ns = text->input.facts.duration_ns;
}

static struct error *conclude(struct text_input *text)
{
	warning_vector *warnings = &text->input.facts.warnings;
	TRY(input_meet_damage(&text->input, text->salvage,
			      stream_take_failure(text->lines.stream)));
	if (!text->lines.number)
		return error_new(ERROR_BAD_TRACE, "it is empty");
	if (!text->started && text->unreadable)
		return error_new(ERROR_BAD_TRACE, "it is in no format that whywait reads (%s)",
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
	for (const char *characters; (*more_out = (characters = text_lines_next(&text->lines)));) {
		if (text->lines.is_overlong && !text->started && text->lines.place == NO_PAGE)
			return error_new(ERROR_BAD_TRACE,
					 "line %" PRIu64 " is over 64 KiB: this is no trace text",
					 text->lines.number);
		struct trace_line line;
		trace_line_parse(characters, &line);
		if (line.kind == LINE_LOSS)
			make_loss(text, &line, event);
		if (line.kind == LINE_LOSS ||
		    (line.kind == LINE_EVENT && make_event(text, &line, event)))
			return NULL;
		if (line.kind == LINE_FRAME)
			text_stacks_add_frame(text->stacks, &line.frame);
		else if (line.kind == LINE_NOTHING)
			read_comment(text, characters);
		else
			note_unreadable(text, characters);
	}
	return conclude(text);
}

static struct samples_file *open_stacks(const struct input *input)
{
	return text_stacks_open(((const struct text_input *)input)->stacks);
}

static void release(struct input *input)
{
	struct text_input *text = (struct text_input *)input;
	stream_close(text->lines.stream);
	text_stacks_free(text->stacks);
	names_release(&text->event_names);
	free(text->first_unreadable);
}

struct input *text_input_new(struct stream *stream, bool salvage)
{
	struct text_input *text = NEW(struct text_input);
	text->input = (struct input){ .facts.complete = true,
				      .next = next,
				      .release = release,
				      .open_stacks = open_stacks,
				      .stacks_come_last = true };
	text->salvage = salvage;
	text->stacks = text_stacks_new();
	text_lines_start(&text->lines, stream);
	return &text->input;
}
