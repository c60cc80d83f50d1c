/*
 * Hands an event's format to libtraceevent. That library evaluates the print format as it parses,
 * and leaks or crashes on text that no kernel writes, so it gets only a copy made of checked parts.
 */
#pragma once

struct tep_handle;

/* The parser owns the result, which is NULL if the format cannot be read. */
struct tep_event *format_text_parse(struct tep_handle *parser, const char *system,
				    const char *format);
