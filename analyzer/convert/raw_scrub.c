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
};

typedef VECTOR(struct raw_field) field_vector;

struct raw_scrubber {
	struct aliases *aliases;
	struct tep_handle *parser;
	bool big_endian;
	struct map by_type;
	VECTOR(field_vector) formats;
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
	VECTOR_EACH(fields, &scrubber->formats)
		free(fields->items);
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

static void add_fields(const struct raw_scrubber *scrubber, const struct tep_format_field *field,
		       bool is_used, field_vector *fields)
{
	for (enum treatment treatment; field; field = field->next)
		if (field->name && field->offset >= 0 && field->size > 0 &&
		    choose_treatment(scrubber, field, is_used, &treatment))
			VECTOR_PUSH(fields,
				    (struct raw_field){ treatment, field->offset, field->size,
							field->flags & TEP_FIELD_IS_DYNAMIC &&
								field->size == 4,
							field->flags & TEP_FIELD_IS_RELATIVE });
}

void raw_scrubber_add_format(struct raw_scrubber *scrubber, struct span format)
{
	AUTO(free) char *text = span_copy(format);
	const struct tep_event *parsed = format_text_parse(scrubber->parser, "any", text);
	if (!parsed)
		return;
	field_vector *fields =
		MAP_ITEM(&scrubber->by_type, &scrubber->formats, parsed->id, (field_vector){ 0 });
	bool is_used = catalog_find(span_of(parsed->name));
	fields->count = 0;
	add_fields(scrubber, parsed->format.common_fields, is_used, fields);
	add_fields(scrubber, parsed->format.fields, is_used, fields);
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
	memcpy(record + offset,
	       field->treatment == TREAT_TEXT ? text.data
					      : alias_of_thread(scrubber->aliases, text),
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
	uint32_t format = map_get(&scrubber->by_type, load_number(record, 2, scrubber->big_endian));
	if (format == NO_INDEX)
		return;
	VECTOR_EACH(field, &scrubber->formats.items[format])
		if ((size_t)field->offset + field->size <= size)
			restore(scrubber, field, record);
}
