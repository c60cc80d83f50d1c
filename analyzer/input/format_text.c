#include "analyzer/input/format_text.h"

#include <event-parse.h>
#include <stdlib.h>

#include "common/format.h"
#include "common/text.h"

#define DIGITS "0123456789"
#define WORD_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_" DIGITS
enum {
	MAX_EVENT_ID = 0xffff,
	MOST_FIELDS = 512,
	LONGEST_NAME = 128,
};

/* -1 if it is not there, or is above most. */
static long number_after(const char *text, const char *label, long most)
{
	const char *at = strstr(text, label);
	at = at ? at + strlen(label) : "";
	long number = strspn(at, DIGITS) ? strtol(at, NULL, 10) : -1;
	return number <= most ? number : -1;
}

static bool is_name(const char *name, size_t length)
{
	return length && length <= LONGEST_NAME && strspn(name, WORD_LETTERS) >= length &&
	       !strspn(name, DIGITS);
}

/* From a line such as "field:char comm[16]; offset:8; size:16; signed:0;". */
static void add_field(const char *line, char **common, char **own)
{
	const char *declaration = strstr(line, "field:");
	long offset = number_after(line, "offset:", FORMAT_MAX_PAGE_SIZE),
	     size = number_after(line, "size:", FORMAT_MAX_PAGE_SIZE);
	if (!declaration || offset < 0 || size < 0)
		return;
	const char *end = declaration + strcspn(declaration, ";");
	const char *bracket = end[-1] == ']' ? memrchr(declaration, '[', end - declaration) : NULL;
	const char *name = end = bracket ?: end;
	while (name > declaration && strchr(WORD_LETTERS, name[-1]))
		name--;
	if (!is_name(name, end - name) || text_starts_with(name, "__"))
		return;
	const char *type = strstr(declaration, "__data_loc")  ? "__data_loc char[]"
			   : strstr(declaration, "__rel_loc") ? "__rel_loc char[]"
			   : bracket                          ? "char"
							      : "int";
	text_append(text_starts_with(name, "common_") ? common : own,
		    "\tfield:%s %.*s%s;\toffset:%ld;\tsize:%ld;\tsigned:%d;\n", type,
		    (int)(end - name), name, bracket ? "[1]" : "", offset, size,
		    number_after(line, "signed:", 1) == 1);
}

struct tep_event *format_text_parse(struct tep_handle *parser, const char *system,
				    const char *format)
{
	const char *name = text_starts_with(format, "name: ") ? format + strlen("name: ") : "";
	size_t name_length = strcspn(name, "\n");
	long id = number_after(format, "\nID: ", MAX_EVENT_ID);
	AUTO(free) char *common = NULL;
	AUTO(free) char *own = text_copy("");
	const char *at = format;
	for (size_t lines = 0; *at && lines < MOST_FIELDS && !text_starts_with(at, "print fmt:");
	     lines++) {
		AUTO(free) char *line = span_copy((struct span){ at, strcspn(at, "\n") });
		add_field(line, &common, &own);
		at += strlen(line);
		at += *at == '\n';
	}
	if (!is_name(name, name_length) || id < 0 || !common)
		return NULL;
	AUTO(free)
	char *text = text_format("name: %.*s\nID: %ld\nformat:\n%s\n%s\nprint fmt: \"\"\n",
				 (int)name_length, name, id, common, own);
	struct tep_event *parsed = NULL;
	tep_parse_format(parser, &parsed, text, strlen(text), system);
	return parsed && parsed->name ? parsed : NULL;
}
