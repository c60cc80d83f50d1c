/* The page's texts. Those that recur stand once, in tables of bounded size. */
#pragma once

#include <jansson.h>

#include "analyzer/symbols/stacks.h"
#include "common/names.h"

/* Made printable, and cut so that no name can swell the page. NULL gives null. */
json_t *page_name(const char *text);
json_t *page_sentence(const char *text);
/* As a sentence, and frees the text. */
json_t *page_words(char *text);

/* Zeroed, they are empty. */
struct tables {
	struct names texts;
	struct keys stacks;
	VECTOR(index_vector) frames; /* For each stack: a function, its place, and so on. */
	size_t bytes;
};

enum {
	NOT_KNOWN = -1,
	NO_ROOM = -2
};

/* These give an index into their table, or one of those two. The first frees the text. */
int tables_words(struct tables *tables, char *text);
int tables_stack(struct tables *tables, const frame_vector *frames);
json_t *tables_to_json(const struct tables *tables);
void tables_release(struct tables *tables);
