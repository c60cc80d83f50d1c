/* Building strings, and making other people's text safe to show. Results are the caller's. */
#pragma once

#include <stdarg.h>
#include <string.h>

#include "common/error.h"

/* Borrowed text that need not be terminated. It ends at length or at a NUL before that. */
struct span {
	const char *data;
	size_t length;
};

static inline struct span span_of(const char *text)
{
	return (struct span){ text, strlen(text) };
}

static inline bool span_equals(struct span span, const char *text)
{
	for (size_t i = 0; i < span.length; i++) {
		if (span.data[i] != text[i])
			return false;
		if (!text[i])
			return true;
	}
	return !text[span.length];
}

static inline bool text_starts_with(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

char *span_copy(struct span span) __attribute__((returns_nonnull));
char *text_copy(const char *text) __attribute__((returns_nonnull));
char *text_format(const char *format, ...) PRINTF(1) __attribute__((returns_nonnull));
char *text_format_list(const char *format, va_list arguments)
	__attribute__((format(printf, 1, 0), returns_nonnull));
/* Extends *text, which may start as NULL. */
void text_append(char **text, const char *format, ...) PRINTF(2);

/* Formats the variable arguments of the calling function. */
#define TEXT_FORMAT_ARGUMENTS(format)                               \
	({                                                          \
		va_list arguments_;                                 \
		va_start(arguments_, format);                       \
		char *text_ = text_format_list(format, arguments_); \
		va_end(arguments_);                                 \
		text_;                                              \
	})

/* Writes control characters, direction overrides, noncharacters and invalid UTF-8 as \xNN. */
char *text_printable(const char *text);
/* Replaces each byte that is not valid UTF-8 with U+FFFD. */
char *text_valid_utf8(const char *text);
/* As one printable word that a shell reads back as the text. */
char *text_for_shell(const char *text);
/* The number of characters in valid UTF-8. */
size_t text_width(const char *text);
