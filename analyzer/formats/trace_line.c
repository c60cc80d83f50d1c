#include "analyzer/formats/trace_line.h"

#include <ctype.h>

#include "analyzer/formats/frame_line.h"
#include "common/format.h"
#include "common/units.h"

#define BUFFER_START "##### CPU "
#define PERF_RECORD "PERF_RECORD_"

static const char *skip_spaces(const char *at)
{
	while (*at == ' ' || *at == '\t')
		at++;
	return at;
}

static const char *back_over_spaces(const char *start, const char *end)
{
	while (end > start && (end[-1] == ' ' || end[-1] == '\t'))
		end--;
	return end;
}

/* Reads "123.456789:" and returns what follows, or NULL. */
static const char *parse_time(const char *at, int64_t *time_out)
{
	int64_t seconds = 0, fraction_ns = 0;
	const char *first = at;
	for (; isdigit(*at) && seconds < INT32_MAX; at++)
		seconds = 10 * seconds + (*at - '0');
	/* The kernel's latency format has "123us+:". */
	if (at > first && text_starts_with(at, "us") && at[2] && at[3] == ':') {
		*time_out = seconds * MICROSECOND;
		return at + 4;
	}
	if (at == first || *at++ != '.' || seconds >= INT32_MAX)
		return NULL;
	for (int64_t unit = SECOND / 10; isdigit(*at); at++, unit /= 10)
		fraction_ns += unit * (*at - '0');
	*time_out = seconds * SECOND + fraction_ns;
	return *at == ':' ? at + 1 : NULL;
}

/* Reads "event: body". perf puts a period first, and writes "system:event:" or "cycles:u:". */
static bool parse_event(const char *at, struct trace_line *line)
{
	at = skip_spaces(at);
	const char *beyond = at + strspn(at, "0123456789");
	if (beyond > at && *beyond == ' ')
		at = skip_spaces(beyond);
	size_t word = strcspn(at, " "), first = strcspn(at, ": ");
	bool has_system =
		first + 1 < word && at[word - 1] == ':' && memchr(at + first, '_', word - first);
	line->event = has_system ? (struct span){ at + first + 1, word - first - 2 }
				 : (struct span){ at, first };
	line->body = skip_spaces(at + (first < word && at[word - 1] != ':' ? first + 1 : word));
	return line->event.length > 0;
}

/* Reads "d..2. 12.345678: event: body". The flags may be missing. */
static bool parse_from_flags(const char *column, struct trace_line *line)
{
	const char *rest = parse_time(column, &line->time_ns);
	line->flags = (struct span){ column, rest ? 0 : strcspn(column, " \t") };
	rest = rest ?: parse_time(skip_spaces(column + line->flags.length), &line->time_ns);
	return rest && parse_event(rest, line);
}

/* Returns what follows the number, or NULL. */
static const char *parse_cpu(const char *digits, struct trace_line *line)
{
	char *end;
	unsigned long cpu = strtoul(digits, &end, 10);
	line->cpu = cpu % FORMAT_MAX_CPUS;
	return isdigit(*digits) && cpu < FORMAT_MAX_CPUS ? end : NULL;
}

static bool parse_from_cpu(const char *bracket, struct trace_line *line)
{
	const char *end = parse_cpu(bracket + 1, line);
	return end && *end == ']' && parse_from_flags(skip_spaces(end + 1), line);
}

/* Reads "name 123" or "name 120/123", as perf writes them. */
static bool parse_perfs_task(const char *start, const char *end, struct trace_line *line)
{
	const char *word = end;
	while (word > start && (isdigit(word[-1]) || word[-1] == '/' || word[-1] == '-'))
		word--;
	bool is_gone = end - word >= 2 && text_starts_with(end - 2, "-1");
	if (word == end || end - word > 19 || (word > start && word[-1] != ' ') ||
	    (!is_gone && memchr(word, '-', end - word)))
		return false;
	const char *slash = memchr(word, '/', end - word);
	line->pid = slash ? (int32_t)strtol(word, NULL, 10) : -1;
	line->tid = (int32_t)strtol(slash ? slash + 1 : word, NULL, 10);
	line->task = (struct span){ start, back_over_spaces(start, word) - start };
	return !is_gone || line->tid == -1;
}

/* Reads "name-123 (  120)" backwards, since a name may hold any of those characters. */
static bool parse_task(const char *start, const char *end, struct trace_line *line)
{
	line->pid = -1;
	end = back_over_spaces(start, end);
	line->is_perfs = line->flags.length < LEAST_FLAGS && parse_perfs_task(start, end, line);
	if (line->is_perfs)
		return true;
	if (end > start && end[-1] == ')') {
		const char *open = memrchr(start, '(', end - start);
		if (!open)
			return false;
		const char *number = skip_spaces(open + 1);
		line->pid =
			isdigit(*number) ? (int32_t)(strtoul(number, NULL, 10) & INT32_MAX) : -1;
		end = back_over_spaces(start, open);
	}
	const char *digits = end;
	while (digits > start && isdigit(digits[-1]))
		digits--;
	if (digits == end || end - digits > 9 || digits == start || digits[-1] != '-')
		return false;
	line->tid = (int32_t)strtol(digits, NULL, 10);
	line->task = (struct span){ start, digits - 1 - start };
	return true;
}

/* Reads "name-123  1d.h2. 12.345678: event: body", where the CPU has no brackets. */
static bool parse_latency_form(const char *start, struct trace_line *line)
{
	for (const char *dash = start; (dash = strchr(dash, '-')); dash++) {
		const char *end = dash + 1 + strspn(dash + 1, "0123456789");
		const char *flags = *end == ' ' ? parse_cpu(skip_spaces(end), line) : NULL;
		if (flags && strcspn(flags, " ") >= LEAST_FLAGS && parse_from_flags(flags, line) &&
		    line->flags.length && parse_task(start, end, line))
			return true;
	}
	return false;
}

/* "CPU:1 [LOST 812 EVENTS]" or "CPU:1 [812 EVENTS DROPPED]", or either without a count. */
static bool parse_loss(const char *text, struct trace_line *line)
{
	const char *end =
		text_starts_with(text, "CPU:") ? parse_cpu(text + strlen("CPU:"), line) : NULL;
	if (!end || !text_starts_with(end, " [") || !strstr(end, "EVENTS"))
		return false;
	line->lost = strtoull(end + strcspn(end, "0123456789"), NULL, 10);
	return true;
}

static bool parse_buffer_start(const char *text, struct trace_line *line)
{
	const char *end = text_starts_with(text, BUFFER_START)
				  ? parse_cpu(text + strlen(BUFFER_START), line)
				  : NULL;
	return end && text_starts_with(end, " buffer started");
}

/*
 * perf script --show-task-events and its like print perf's own records in the form of events.
 * Those for what was there before the trace began have the time 0.
 */
static enum trace_line_kind classify_event(struct trace_line *line)
{
	if (!line->is_perfs || !text_starts_with(line->event.data, PERF_RECORD))
		return LINE_EVENT;
	if (!span_equals(line->event, PERF_RECORD "LOST"))
		return LINE_NOTHING;
	line->lost = strtoull(line->body + strcspn(line->body, "0123456789"), NULL, 10);
	return LINE_LOSS;
}

static bool is_heading(const char *start)
{
	static const char *const headings[] = { "#",      "cpus=",           "version = ",
						"TRACE:", "capturing trace", PERF_RECORD };
	ARRAY_EACH(heading, headings)
		if (text_starts_with(start, *heading))
			return true;
	return !*start || (text_starts_with(start, "CPU ") && strstr(start, " is empty"));
}

static enum trace_line_kind classify(const char *text, struct trace_line *line)
{
	const char *start = skip_spaces(text);
	for (const char *bracket = start; (bracket = strchr(bracket, '[')); bracket++)
		if (parse_from_cpu(bracket, line) && parse_task(start, bracket, line) &&
		    (*text != '#' || line->is_perfs))
			return classify_event(line);
	if (parse_buffer_start(start, line))
		return LINE_BUFFER_START;
	if (is_heading(start))
		return LINE_NOTHING;
	if (parse_latency_form(start, line))
		return LINE_EVENT;
	if ((start > text || *start == '=') && frame_line_parse(start, &line->frame))
		return LINE_FRAME;
	return parse_loss(start, line) ? LINE_LOSS : LINE_UNREADABLE;
}

void trace_line_parse(const char *text, struct trace_line *line)
{
	line->kind = classify(text, line);
}
