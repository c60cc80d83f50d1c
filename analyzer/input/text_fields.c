#include "analyzer/input/text_fields.h"

#include <ctype.h>

/* Returns the value that follows "key=" at the start of a word, or NULL. */
static const char *find_value(const char *body, const char *from, const char *key)
{
	size_t length = strlen(key);
	for (const char *at = from; (at = strstr(at, key)); at++)
		if ((at == body || at[-1] == ' ') && at[length] == '=')
			return at + length + 1;
	return NULL;
}

/* Raw output has the format's names, and in the format's order. */
static const char *find_field(const char *body, const char *from, const struct field_spec *field)
{
	const char *value = field->text_key ? find_value(body, from, field->text_key) : NULL;
	return value ?: find_value(body, from, field->name) ?: find_value(body, body, field->name);
}

/* A name may hold spaces, so it runs up to the key that the kernel prints after it. */
static struct span read_text(const char *value, const struct field_spec *field,
			     const struct event *event)
{
	if (event->type >= EVENT_DISK_SUBMIT && event->type <= EVENT_NET_RECEIVE)
		return (struct span){ value, strcspn(value, " ") };
	const char *key = field[1].name ?: "oom_score_adj";
	const char *next = find_value(NULL, value + (*value != '\0'), key);
	return next ? (struct span){ value, next - strlen(key) - 2 - value } : span_of(value);
}

static bool read_state(const char *value, int64_t *state_out)
{
	if (isdigit(*value)) {
		*state_out = (int64_t)(strtoull(value, NULL, 0) & INT32_MAX);
		return true;
	}
	/* Old kernels join letters, as in "D|K", and write x for dead. The first one decides. */
	const char *letter =
		*value ? strchr(TASK_STATE_LETTERS, *value == 'x' ? 'X' : *value) : NULL;
	if (letter)
		*state_out = 1 << (letter - TASK_STATE_LETTERS);
	else
		*state_out = *value == 'R' ? (value[1] == '+' ? TASK_PREEMPTED : 0) : TASK_SLEEPING;
	return isalpha(*value);
}

static bool read_value(const char *value, const struct field_spec *field, struct event *event)
{
	char *end = NULL;
	switch (field->kind) {
	case FIELD_TEXT:
		*event_span(event, field) = read_text(value, field, event);
		return true;
	case FIELD_STATE:
		return read_state(value, event_number(event, field));
	case FIELD_HEX:
		/* Early in boot a pointer prints as "(ptrval)", and reads as 0. */
		*event_number(event, field) = (int64_t)strtoull(value, NULL, 16);
		return true;
	case FIELD_DECIMAL:
		*event_number(event, field) = strtoll(value, &end, 10);
	}
	return end != value;
}

/* "254,0 WS 4096 () 2048 + 8 [dd]": the byte count and the command come only with some events. */
static bool parse_disk(const char *body, struct event *event)
{
	char *end;
	unsigned long major = strtoul(body, &end, 10);
	if (end == body || *end != ',')
		return false;
	event->number = (uint32_t)(major << 20 | strtoul(end + 1, &end, 10));
	const char *plus = strstr(end, " + ");
	if (!plus || *end != ' ')
		return false;
	event->label = (struct span){ end + 1, strcspn(end + 1, " ") };
	const char *sector = plus;
	while (sector > body && isdigit(sector[-1]))
		sector--;
	event->address = (int64_t)strtoull(sector, NULL, 10);
	event->size = (uint32_t)strtoul(plus + strlen(" + "), NULL, 10);
	return sector != plus;
}

/* Reads "name:123 [120]" from the right, and returns what follows it, or NULL. */
static const char *parse_short_task(const char *start, const char *end, struct span *name_out,
				    int64_t *tid_out)
{
	for (const char *colon = end; (colon = memrchr(start, ':', colon - start));) {
		char *rest;
		*tid_out = strtoll(colon + 1, &rest, 10);
		const char *close = text_starts_with(rest, " [")
					    ? rest + 2 + strspn(rest + 2, "-0123456789")
					    : "";
		*name_out = (struct span){ start, colon - start };
		if (isdigit(colon[1]) && *close == ']')
			return close + 1 + (close[1] == ' ');
	}
	return NULL;
}

/* trace-cmd shortens a switch to "a:1 [120] S ==> b:2 [120]", and a wake-up to its one task. */
static bool parse_short_form(const char *body, struct event *event)
{
	const char *end = body + strlen(body);
	if (event->type != EVENT_SWITCH)
		return parse_short_task(body, end, &event->subject_name, &event->subject);
	for (const char *arrow = body; (arrow = strstr(arrow, " ==> ")); arrow++) {
		const char *state =
			parse_short_task(body, arrow, &event->subject_name, &event->subject);
		if (state && read_state(state, &event->state) &&
		    parse_short_task(arrow + strlen(" ==> "), end, &event->other_name,
				     &event->other))
			return true;
	}
	return false;
}

static bool parse_keys(const struct event_spec *spec, const char *body, struct event *event)
{
	const char *from = body;
	for (const struct field_spec *field = spec->fields; field->name; field++) {
		const char *value = find_field(body, from, field);
		if (!value && field->optional)
			continue;
		if (!value || !read_value(value, field, event))
			return false;
		from = value;
	}
	return true;
}

bool text_fields_parse(const struct event_spec *spec, const char *body, struct event *event)
{
	if (event_is_disk(event) && !text_starts_with(body, "dev="))
		return parse_disk(body, event);
	if (parse_keys(spec, body, event))
		return true;
	event_clear_fields(event);
	return event->type <= EVENT_BIRTH && parse_short_form(body, event);
}

bool text_fields_are_whole(const struct event_spec *spec, const char *body)
{
	const struct field_spec *last = NULL;
	for (const struct field_spec *field = spec->fields; field->name; field++)
		last = field;
	const char *value =
		last && strstr(last->name, "pid") ? find_value(body, body, last->name) : NULL;
	return !value || strchr(value, ' ');
}
