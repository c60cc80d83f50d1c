/* What the JSON formats share. */
#pragma once

#include <jansson.h>

#include "common/text.h"

/* Any bytes as a valid JSON string; NULL gives null. */
json_t *json_of_text(const char *text);
/* The same, and frees the text. */
json_t *json_of_words(char *text);
json_t *json_of_seconds(int64_t ns);
/* 0, which stands for unknown, gives null. */
json_t *json_of_rate(double rate);
json_t *json_of_warning(const char *code, const char *message);
/* Writes the value on one line, and releases it. */
void json_emit(json_t *value, FILE *out);

/* Writes a long array one item at a time, so that it is never all in memory. */
struct json_list {
	FILE *out;
	size_t count;
};

/* Continues an object that already has a member. */
struct json_list json_list_begin(const char *key, FILE *out);
void json_list_add(struct json_list *list, json_t *item);
void json_list_end(struct json_list *list);
