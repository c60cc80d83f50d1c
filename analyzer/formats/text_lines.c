#include "analyzer/formats/text_lines.h"

#include <strings.h>

#include "analyzer/formats/bytes.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
enum {
	HEAD_BYTES = 256,
	SEVERAL_LINES = 4096
};

/* A lone carriage return ends lines only where nothing else does: a name may hold one. */
static char ending_of(struct stream *stream)
{
	struct span head = stream_peek(stream, SEVERAL_LINES);
	size_t length = LESSER(head.length, SEVERAL_LINES);
	return length && !memchr(head.data, '\n', length) && memchr(head.data, '\r', length) ? '\r'
											     : '\n';
}

void text_lines_start(struct text_lines *lines, struct stream *stream)
{
	lines->stream = stream;
	lines->ending = ending_of(stream);
	if (SPAN_BEGINS(stream_peek(stream, HEAD_BYTES), BYTE_ORDER_MARK))
		stream_skip(stream, strlen(BYTE_ORDER_MARK));
	struct span head = stream_peek(stream, HEAD_BYTES);
	AUTO(free)
	char *text = span_copy((struct span){ head.data, LESSER(head.length, HEAD_BYTES) });
	lines->place = strcasestr(text, "<html") || strcasestr(text, "<!doctype html")
			       ? PAGE_OUTSIDE
			       : NO_PAGE;
}

static void skip_rest_of_line(struct stream *stream, char ending)
{
	for (struct span part; (part = stream_peek(stream, 1)).length;) {
		const char *end = memchr(part.data, ending, part.length);
		stream_skip(stream, end ? (size_t)(end + 1 - part.data) : part.length);
		if (end)
			return;
	}
}

static bool read_line(struct text_lines *lines)
{
	if (lines->is_overlong)
		skip_rest_of_line(lines->stream, lines->ending);
	struct span part = stream_peek(lines->stream, 1);
	const char *end;
	for (size_t seen = 0;
	     !(end = memchr(part.data + seen, lines->ending, part.length - seen)) &&
	     part.length > seen && part.length <= LONGEST_LINE;) {
		seen = part.length;
		part = stream_peek(lines->stream, seen + 1);
	}
	size_t length = end ? (size_t)(end - part.data) : part.length;
	lines->is_overlong = length > LONGEST_LINE;
	lines->is_cut = !end;
	length = LESSER(length, LONGEST_LINE);
	memcpy(lines->line, part.data, length);
	stream_skip(lines->stream, length + (end && !lines->is_overlong));
	while (length && strchr("\r \t", lines->line[length - 1]))
		length--;
	lines->line[length] = '\0';
	lines->length = length;
	lines->number += part.length > 0;
	return part.length;
}

/* A page holds a viewer, and then several kinds of data. Old ones have the trace in a string. */
static bool is_part_of_trace(struct text_lines *lines)
{
	char *line = lines->line;
	size_t length = strlen(line);
	if (length >= 3 && strcmp(line + length - 3, "\\n\\") == 0)
		line[length - 3] = '\0';
	line += strspn(line, " \t");
	if (text_starts_with(line, "<script class=\"trace-data\"") ||
	    text_starts_with(line, "var linuxPerfData"))
		lines->place = PAGE_DATA_START;
	else if (text_starts_with(line, "</script"))
		lines->place = PAGE_OUTSIDE;
	else if (lines->place == PAGE_DATA_START && *line)
		lines->place =
			*line == '{' || *line == '[' || text_starts_with(line, "PROCESS DUMP")
				? PAGE_OUTSIDE
				: PAGE_TRACE;
	return lines->place == PAGE_TRACE;
}

const char *text_lines_next(struct text_lines *lines)
{
	while (read_line(lines))
		if (lines->place == NO_PAGE || is_part_of_trace(lines))
			return lines->line;
	return NULL;
}
