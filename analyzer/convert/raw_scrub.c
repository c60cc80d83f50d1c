#include "analyzer/convert/raw_scrub.h"

#include <event-parse.h>
#include <stdlib.h>

#include "analyzer/input/catalog.h"
#include "analyzer/input/format_text.h"

enum treatment {
	TREAT_KEEP,
	TREAT_ADDRESS,
	TREAT_TEXT,
	TREAT_THREAD_NAME,
};

struct raw_field {
	enum treatment treatment;
	uint32_t offset, size;
	bool is_dynamic, is_relative;
	int tid_offset; /* For a thread's name: where the record says whose it is, or -1. */
};

struct raw_format {
	VECTOR(struct raw_field) fields;
	enum event_type type;
	int current_offset, subject_offset; /* Of those threads' tids, or -1. */
};

struct raw_scrubber {
	struct aliases *aliases;
	struct tep_handle *parser;
	bool big_endian;
	struct map by_type;
	VECTOR(struct raw_format) formats;
	byte_vector original;
};

struct raw_scrubber *raw_scrubber_new(struct aliases *aliases, const struct page_layout *layout)
{
	struct raw_scrubber *scrubber = NEW(struct raw_scrubber);
	*scrubber = (struct raw_scrubber){ .aliases = aliases,
					   .parser = memory_require(tep_alloc()),
					   .big_endian = layout->big_endian };
	tep_set_long_size(scrubber->parser, (int)layout->long_size);
	return scrubber;
}

void raw_scrubber_free(struct raw_scrubber *scrubber)
{
	if (!scrubber)
		return;
	VECTOR_EACH(format, &scrubber->formats)
		free(format->fields.items);
	free(scrubber->formats.items);
	free(scrubber->original.items);
	map_release(&scrubber->by_type);
	tep_free(scrubber->parser);
	free(scrubber);
}

static bool is_among(const char *name, const char *names)
{
	AUTO(free) char *word = text_format(" %s ", name);
	return strstr(names, word);
}

/* False if the field is to be wiped. */
static bool choose_treatment(const struct raw_scrubber *scrubber,
			     const struct tep_format_field *field, bool is_used,
			     enum treatment *treatment_out)
{
	const char *name = field->name;
	bool is_number =
		!(field->flags & (TEP_FIELD_IS_ARRAY | TEP_FIELD_IS_DYNAMIC)) && field->size <= 8;
	if (!is_number) {
		*treatment_out = strstr(name, "comm") ? TREAT_THREAD_NAME : TREAT_TEXT;
		return is_among(name, " comm prev_comm next_comm oldcomm newcomm parent_comm "
				      "child_comm rwbs ") ||
		       (is_used && (strcmp(name, "name") == 0 || (scrubber->aliases->keeps_names &&
								  strcmp(name, "filename") == 0)));
	}
	*treatment_out = strcmp(name, "skbaddr") == 0 ? TREAT_ADDRESS : TREAT_KEEP;
	return is_among(name, " common_flags common_preempt_count common_pid pid prev_pid next_pid "
			      "old_pid parent_pid child_pid prio prev_prio next_prio prev_state "
			      "target_cpu orig_cpu dest_cpu success runtime vruntime delay ") ||
	       (is_used && is_among(name, " clone_flags sig irq ret vec now dev sector nr_sector "
					  "bytes error len rc skbaddr "));
}

static int offset_of_tid(const struct tep_event *event, const char *name)
{
	const struct tep_format_field *field = text_starts_with(name, "common_")
						       ? event->format.common_fields
						       : event->format.fields;
	for (; field; field = field->next)
		if (field->name && strcmp(field->name, name) == 0 && field->size == 4)
			return field->offset;
	return -1;
}

/* prev_comm goes with prev_pid, and so on. An event with no pid names the current thread. */
static int offset_of_owner(const struct tep_event *event, const char *name)
{
	const char *underscore = strchr(name, '_');
	AUTO(free)
	char *owner = text_format("%.*spid", underscore ? (int)(underscore + 1 - name) : 0, name);
	int offset = offset_of_tid(event, owner);
	return offset >= 0 || underscore ? offset : offset_of_tid(event, "common_pid");
}

static void add_fields(const struct raw_scrubber *scrubber, const struct tep_event *event,
		       const struct tep_format_field *field, struct raw_format *format)
{
	bool is_used = catalog_find(span_of(event->name));
	for (enum treatment treatment; field; field = field->next)
		if (field->name && field->offset >= 0 && field->size > 0 &&
		    choose_treatment(scrubber, field, is_used, &treatment))
			VECTOR_PUSH(&format->fields,
				    (struct raw_field){ treatment, field->offset, field->size,
							field->flags & TEP_FIELD_IS_DYNAMIC &&
								field->size == 4,
							field->flags & TEP_FIELD_IS_RELATIVE,
							offset_of_owner(event, field->name) });
}

void raw_scrubber_add_format(struct raw_scrubber *scrubber, struct span description)
{
	AUTO(free) char *text = span_copy(description);
	const struct tep_event *parsed = format_text_parse(scrubber->parser, "any", text);
	if (!parsed)
		return;
	struct raw_format *format = MAP_ITEM(&scrubber->by_type, &scrubber->formats, parsed->id,
					     (struct raw_format){ 0 });
	const struct event_spec *spec = catalog_find(span_of(parsed->name));
	format->type = spec ? spec->type : EVENT_OTHER;
	format->current_offset = offset_of_tid(parsed, "common_pid");
	format->subject_offset = offset_of_tid(parsed, "pid");
	format->fields.count = 0;
	add_fields(scrubber, parsed, parsed->format.common_fields, format);
	add_fields(scrubber, parsed, parsed->format.fields, format);
}

/* NULL if it is not known. */
static const struct raw_format *format_of(const struct raw_scrubber *scrubber,
					  const uint8_t *record, size_t size)
{
	uint32_t index = size < 2 ? NO_INDEX
				  : map_get(&scrubber->by_type,
					    load_number(record, 2, scrubber->big_endian));
	return index == NO_INDEX ? NULL : &scrubber->formats.items[index];
}

static int64_t tid_at(const struct raw_scrubber *scrubber, const uint8_t *record, size_t size,
		      int offset)
{
	if (offset < 0 || (size_t)offset + 4 > size)
		return -1;
	return (int32_t)load_number(record + offset, 4, scrubber->big_endian);
}

void raw_note_task(struct raw_scrubber *scrubber, uint8_t *record, size_t size)
{
	const struct raw_format *format = format_of(scrubber, record, size);
	if (!format || (format->type != EVENT_BIRTH && format->type != EVENT_EXEC))
		return;
	aliases_note_task(scrubber->aliases, tid_at(scrubber, record, size, format->subject_offset),
			  format->type == EVENT_BIRTH &&
				  tid_at(scrubber, record, size, format->current_offset) ==
					  KTHREADD_TID);
}

static void restore_text(struct raw_scrubber *scrubber, const struct raw_field *field,
			 uint8_t *record)
{
	const uint8_t *original = scrubber->original.items;
	size_t size = scrubber->original.count, offset = field->offset, length = field->size;
	if (field->is_dynamic) {
		uint32_t where = load_number(original + offset, 4, scrubber->big_endian);
		memcpy(record + offset, original + offset, 4);
		offset = LESSER((where & 0xffff) + (field->is_relative ? offset + 4 : 0), size);
		length = LESSER(where >> 16, size - offset);
	}
	struct span text = { (const char *)original + offset,
			     strnlen((const char *)original + offset, length) };
	int64_t tid = tid_at(scrubber, original, size, field->tid_offset);
	memcpy(record + offset,
	       field->treatment == TREAT_TEXT ? text.data
					      : alias_of_thread(scrubber->aliases, tid, text),
	       text.length);
}

static void restore(struct raw_scrubber *scrubber, const struct raw_field *field, uint8_t *record)
{
	const uint8_t *original = scrubber->original.items + field->offset;
	if (field->treatment == TREAT_KEEP)
		memcpy(record + field->offset, original, field->size);
	else if (field->treatment == TREAT_ADDRESS)
		store_number(
			record + field->offset, field->size, scrubber->big_endian,
			alias_of_address(scrubber->aliases,
					 load_number(original, field->size, scrubber->big_endian)));
	else
		restore_text(scrubber, field, record);
}

void raw_scrub(struct raw_scrubber *scrubber, uint8_t *record, size_t size)
{
	if (size <= 2)
		return;
	scrubber->original.count = 0;
	VECTOR_RESERVE(&scrubber->original, size);
	memcpy(scrubber->original.items, record, size);
	scrubber->original.count = size;
	memset(record + 2, 0, size - 2);
	const struct raw_format *format = format_of(scrubber, record, size);
	if (!format)
		return;
	VECTOR_EACH(field, &format->fields)
		if ((size_t)field->offset + field->size <= size)
			restore(scrubber, field, record);
}
