#include "analyzer/report/prose.h"

#include <sys/ioctl.h>

enum {
	USUAL_WIDTH = 100,
	LEAST_WIDTH = 40,
	MOST_WIDTH = 130
};

bool prose_is_terminal(FILE *out)
{
	return isatty(fileno(out));
}

size_t prose_width(FILE *out)
{
	struct winsize size = { 0 };
	if (ioctl(fileno(out), TIOCGWINSZ, &size) != 0 || !size.ws_col)
		return USUAL_WIDTH;
	return LESSER(GREATER(size.ws_col, LEAST_WIDTH), MOST_WIDTH);
}

void prose_style(FILE *out, enum style style)
{
	static const char *const codes[] = {
		[STYLE_PLAIN] = "0",    [STYLE_STRONG] = "0;1",   [STYLE_FAINT] = "0;2",
		[STYLE_LIMIT] = "0;31", [STYLE_WARNING] = "0;33", [STYLE_COMMAND] = "0;36",
	};
	const char *refusal = getenv("NO_COLOR"), *terminal = getenv("TERM");
	if (prose_is_terminal(out) && !(refusal && *refusal) && terminal &&
	    strcmp(terminal, "dumb") != 0)
		fprintf(out, "\033[%sm", codes[style]);
}

/* Prints the words that fit, and at least one. Returns their width. */
static size_t write_words(FILE *out, char **rest, size_t room)
{
	size_t used = 0;
	for (bool first = true; *rest; first = false) {
		AUTO(free) char *word = span_copy((struct span){ *rest, strcspn(*rest, " ") });
		if (!first && used + 1 + text_width(word) > room)
			break;
		fprintf(out, "%s%s", first ? "" : " ", strsep(rest, " "));
		used += !first + text_width(word);
	}
	return used;
}

static void write_further_lines(FILE *out, char *rest, size_t indent, size_t width)
{
	while (rest) {
		fprintf(out, "\n%*s", (int)indent, "");
		write_words(out, &rest, width - indent);
	}
	fputc('\n', out);
}

void prose_paragraph(FILE *out, const char *lead, const char *format, ...)
{
	AUTO(free) char *raw = TEXT_FORMAT_ARGUMENTS(format);
	AUTO(free) char *text = text_printable(raw);
	char *rest = text;
	fputs(lead, out);
	write_words(out, &rest, prose_width(out) - text_width(lead));
	write_further_lines(out, rest, text_width(lead), prose_width(out));
}

void prose_row(FILE *out, size_t indent, const char *text, size_t figure_width, const char *figure)
{
	AUTO(free) char *printable = text_printable(text);
	char *rest = printable;
	size_t width = prose_width(out) - figure_width;
	fprintf(out, "%*s", (int)indent, "");
	size_t used = indent + write_words(out, &rest, width - indent);
	fprintf(out, " %*s", (int)(prose_width(out) - LESSER(used, width) - 1), figure);
	write_further_lines(out, rest, indent + 2, width);
}

void prose_column(FILE *out, size_t width, const char *format, ...)
{
	AUTO(free) char *raw = TEXT_FORMAT_ARGUMENTS(format);
	AUTO(free) char *text = text_printable(raw);
	if (text_width(text) <= width) {
		fprintf(out, "%s%*s", text, (int)(width - text_width(text)), "");
		return;
	}
	size_t length = 0;
	for (size_t kept = 0; kept + strlen("...") < width || (text[length] & 0xc0) == 0x80;
	     length++)
		kept += (text[length] & 0xc0) != 0x80;
	fprintf(out, "%.*s...", (int)length, text);
}

void prose_line(FILE *out, size_t used, const char *format, ...)
{
	AUTO(free) char *raw = TEXT_FORMAT_ARGUMENTS(format);
	AUTO(free) char *text = text_printable(raw);
	prose_column(out, LESSER(text_width(text), prose_width(out) - used), "%s", text);
	fputc('\n', out);
}
