/* Lines for a terminal. Whatever is printed through here cannot steer it. */
#pragma once

#include "common/text.h"

enum style {
	STYLE_PLAIN,
	STYLE_STRONG,
	STYLE_FAINT,
	STYLE_LIMIT,
	STYLE_WARNING,
	STYLE_COMMAND,
};

bool prose_is_terminal(FILE *out);
/* The terminal's, within reason; otherwise 100. */
size_t prose_width(FILE *out);
/* Holds until the next. Does nothing but on a terminal, or if NO_COLOR is set. */
void prose_style(FILE *out, enum style style);

/* Prints lead, then the text, wrapped so that further lines start below its first word. */
void prose_paragraph(FILE *out, const char *lead, const char *format, ...) PRINTF(3);
/* Prints text, indented and wrapped, with a figure at the right end of its first line. */
void prose_row(FILE *out, size_t indent, const char *text, size_t figure_width, const char *figure);
/* Prints text, padded or cut to exactly width columns. */
void prose_column(FILE *out, size_t width, const char *format, ...) PRINTF(3);
/* Ends a line that has used some columns, cutting the text if it would not fit. */
void prose_line(FILE *out, size_t used, const char *format, ...) PRINTF(3);
