#include "analyzer/output/prose.h"

void prose_paragraph(FILE *out, const char *lead, const char *format, ...)
{
	AUTO(free) char *raw = TEXT_FORMAT_ARGUMENTS(format);
	AUTO(free) char *text = text_printable(raw);
	size_t indent = text_width(lead), column = indent;
	fputs(lead, out);
	char *rest = text;
	for (bool first = true; rest; first = false) {
		const char *word = strsep(&rest, " ");
		if (!first && column + 1 + text_width(word) > PROSE_WIDTH) {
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
	prose_column(out, LESSER(text_width(text), PROSE_WIDTH - used), "%s", text);
	fputc('\n', out);
}
