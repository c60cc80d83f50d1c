#include "analyzer/input/text_input.h"

#include <inttypes.h>

#include "analyzer/formats/printouts.h"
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

	char *head; /* To tell what else it is, should it hold no event. */
	bool started, has_real_flags;
	bool has_events[FORMAT_MAX_CPUS];
	int64_t now_ns;
	uint64_t unreadable;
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

static bool has_any(struct span flags, const char *letters)
{
	for (size_t i = 0; i < flags.length; i++)
		if (strchr(letters, flags.data[i]))
			return true;
	return false;
}

/*
 * Kernels print from four to seven flags, but the letters for interrupts are the same in all and
 * have no other use. Converters fill the column with dots. A real one soon shows, since every
 * scheduler event is logged with interrupts off.
 */
static enum context context_of(struct text_input *text, struct span flags)
{
	if (flags.length < LEAST_FLAGS)
		return CONTEXT_UNKNOWN;
	text->has_real_flags = text->has_real_flags || has_any(flags, "dDXhHzZs");
	if (!text->has_real_flags)
		return CONTEXT_UNKNOWN;
	if (has_any(flags, "hHzZ"))
		return CONTEXT_HARDIRQ;
	return has_any(flags, "s") ? CONTEXT_SOFTIRQ : CONTEXT_TASK;
}

static void keep_time(struct text_input *text, int64_t time_ns)
{
	struct input_facts *facts = &text->input.facts;
	if (!text->started)
		facts->origin_ns = text->now_ns = time_ns;
	text->started = true;
	facts->disordered += time_ns < text->now_ns - TOLERATED_DISORDER_NS;
	text->now_ns = GREATER(text->now_ns, time_ns);
	facts->duration_ns = text->now_ns - facts->origin_ns;
}

static bool make_event(struct text_input *text, const struct trace_line *line, struct event *event)
{
	const struct event_spec *spec = catalog_find(line->event);
	*event = (struct event){
		.type = spec ? spec->type : EVENT_OTHER,
		.name = spec ? spec->name : names_keep(&text->event_names, line->event),
		.context = context_of(text, line->flags),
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
	if (line->is_perfs)
		text->input.facts.capture_command = CAPTURE_WITH_PERF;
	text->has_events[line->cpu] = true;
	text->input.facts.lacks_context |=
		event->context == CONTEXT_UNKNOWN &&
		(event->type == EVENT_WAKING || event->type == EVENT_WAKEUP);
	keep_time(text, line->time_ns);
	event->time_ns = text->input.facts.duration_ns;
	text->input.facts.cpus = GREATER(text->input.facts.cpus, line->cpu + 1);
	text_stacks_note_event(text->stacks, event, text->now_ns);
	return true;
}

/*
 * The kernel prints a loss just before the first event after it, so its end is not known yet. One
 * before a CPU's first event means that its buffer had wrapped.
 */
static bool make_gap(const struct text_input *text, const struct trace_line *line,
		     struct event *event)
{
	if (!text->has_events[line->cpu])
		event_make_late_start(event);
	else if (line->kind == LINE_LOSS)
		event_make_loss(event, line->lost, -1);
	else
		return false;
	event->cpu = line->cpu;
	event->time_ns = text->input.facts.duration_ns;
	return true;
}

static struct error *refuse(const struct text_input *text)
{
	TRY(printout_refuse(text->head));
	if (text->lines.is_overlong && text->lines.place == NO_PAGE)
		return error_new(ERROR_BAD_TRACE,
				 "line %" PRIu64 " is over 64 KiB: this is no trace text",
				 text->lines.number);
	if (text->unreadable)
		return error_new(ERROR_BAD_TRACE, "it is in no format that whywait reads (%s)",
				 text->first_unreadable);
	return error_new(ERROR_BAD_TRACE,
			 text->lines.number ? "it holds no events" : "it is empty");
}

static struct error *conclude(struct text_input *text)
{
	warning_vector *warnings = &text->input.facts.warnings;
	TRY(input_meet_damage(&text->input, text->salvage,
			      stream_take_failure(text->lines.stream)));
	if (!text->started)
		return refuse(text);
	if (text->unreadable)
		warnings_add(warnings, "unreadable_lines",
			     "%s line%s could not be read; the first is %s",
			     show_count(text->unreadable).text, plural(text->unreadable),
			     text->first_unreadable);
	uint64_t disordered = text->input.facts.disordered;
	if (disordered)
		warnings_add(warnings, "out_of_order",
			     "%s event%s went back in time, and took the time of the line above",
			     show_count(disordered).text, plural(disordered));
	return NULL;
}

static struct error *next(struct input *input, struct event *event, bool *more_out)
{
	struct text_input *text = (struct text_input *)input;
	for (const char *characters; (*more_out = (characters = text_lines_next(&text->lines)));) {
		if (text->lines.is_overlong && !text->started && text->lines.place == NO_PAGE)
			return refuse(text);
		struct trace_line line;
		trace_line_parse(characters, &line);
		bool is_gap = line.kind == LINE_LOSS || line.kind == LINE_BUFFER_START;
		if ((is_gap && make_gap(text, &line, event)) ||
		    (line.kind == LINE_EVENT && make_event(text, &line, event)))
			return NULL;
		if (line.kind == LINE_FRAME)
			text_stacks_add_frame(text->stacks, &line.frame);
		else if (line.kind == LINE_NOTHING)
			read_comment(text, characters);
		else if (!is_gap)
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
	free(text->head);
}

struct input *text_input_new(struct stream *stream, bool salvage)
{
	struct text_input *text = NEW(struct text_input);
	text->input = (struct input){ .facts = { .complete = true,
						 .capture_command = CAPTURE_WITH_TRACE_CMD },
				      .next = next,
				      .release = release,
				      .open_stacks = open_stacks,
				      .stacks_come_last = true };
	text->salvage = salvage;
	text->stacks = text_stacks_new();
	text_lines_start(&text->lines, stream);
	struct span head = stream_peek(stream, PRINTOUT_HEAD_BYTES);
	text->head =
		span_copy((struct span){ head.data, LESSER(head.length, PRINTOUT_HEAD_BYTES) });
	return &text->input;
}
