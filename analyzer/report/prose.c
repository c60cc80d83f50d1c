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

void prose_paragraph(FILE *out, const char *lead, const char *format, ...)
{
	AUTO(free) char *raw = TEXT_FORMAT_ARGUMENTS(format);
	AUTO(free) char *text = text_printable(raw);
	size_t indent = text_width(lead), column = indent, width = prose_width(out);
	fputs(lead, out);
	char *rest = text;
	for (bool first = true; rest; first = false) {
		const char *word = strsep(&rest, " ");
		if (!first && column + 1 + text_width(word) > width) {
			fprintf(out, "\n%*s", (int)indent, "");
			column = indent;
		} else if (!first) {
			fputc(' ', out);
			column++;
		}
		fputs(word, out);
		column += text_width(word);
	}
	fputc('\n', out);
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
