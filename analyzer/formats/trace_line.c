#include "analyzer/formats/trace_line.h"

#include <ctype.h>

#include "common/format.h"
#include "common/units.h"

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
	if (at == first || *at++ != '.' || seconds >= INT32_MAX)
		return NULL;
	for (int64_t unit = SECOND / 10; isdigit(*at); at++, unit /= 10)
		fraction_ns += unit * (*at - '0');
	*time_out = seconds * SECOND + fraction_ns;
	return *at == ':' ? at + 1 : NULL;
}

/* Reads "[001] d..2. 12.345678: event: body", from the bracket on. */
static bool parse_from_cpu(const char *bracket, struct trace_line *line)
{
	char *end;
	unsigned long cpu = strtoul(bracket + 1, &end, 10);
	if (!isdigit(bracket[1]) || *end != ']' || cpu >= FORMAT_MAX_CPUS)
		return false;
	line->cpu = cpu;
	const char *column = skip_spaces(end + 1), *rest = parse_time(column, &line->time_ns);
	line->flags = (struct span){ column, rest ? 0 : strcspn(column, " \t") };
	if (!rest)
		rest = parse_time(skip_spaces(column + line->flags.length), &line->time_ns);
	if (!rest)
		return false;
	rest = skip_spaces(rest);
	line->event = (struct span){ rest, strcspn(rest, ": ") };
	rest += line->event.length;
	line->body = skip_spaces(rest + (*rest == ':'));
	return line->event.length > 0;
}

/* Reads "name-123 (  120)" backwards, since a name may hold any of those characters. */
static bool parse_task(const char *start, const char *end, struct trace_line *line)
{
	line->pid = -1;
	end = back_over_spaces(start, end);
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

/* "CPU:1 [LOST 812 EVENTS]", or the same without a count. */
static bool parse_loss(const char *text, struct trace_line *line)
{
	if (!text_starts_with(text, "CPU:"))
		return false;
	char *end;
	unsigned long cpu = strtoul(text + strlen("CPU:"), &end, 10);
	if (cpu >= FORMAT_MAX_CPUS || !text_starts_with(end, " [LOST "))
		return false;
	line->cpu = cpu;
	line->lost = strtoull(end + strlen(" [LOST "), NULL, 10);
	return true;
}

static enum trace_line_kind classify(const char *text, struct trace_line *line)
{
	const char *start = skip_spaces(text);
	if (!*start || *text == '#' || text_starts_with(start, "=> "))
		return LINE_NOTHING;
	for (const char *bracket = start; (bracket = strchr(bracket, '[')); bracket++)
		if (parse_from_cpu(bracket, line) && parse_task(start, bracket, line))
			return LINE_EVENT;
	if (*start == '#')
		return LINE_NOTHING;
	return parse_loss(start, line) ? LINE_LOSS : LINE_UNREADABLE;
}

void trace_line_parse(const char *text, struct trace_line *line)
{
	line->kind = classify(text, line);
}
