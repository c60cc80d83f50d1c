#include "analyzer/input/decoder.h"

#include <event-parse.h>

#include "analyzer/input/catalog.h"
#include "analyzer/input/format_text.h"

enum {
	FLAG_HARDIRQ = 0x08,
	FLAG_SOFTIRQ = 0x10,
	FLAG_NMI = 0x40,
};

struct place {
	uint32_t member, offset, size;
	bool is_signed, is_dynamic, is_relative;
};

struct layout {
	const char *name;
	enum event_type type;
	uint32_t least_size; /* Every fixed field lies within this. */
	struct place flags, tid;
	struct place numbers[MAX_EVENT_FIELDS], texts[MAX_EVENT_FIELDS];
	size_t number_count, text_count;
};

struct decoder {
	struct tep_handle *parser;
	bool big_endian;
	VECTOR(struct layout *) by_id;
};

struct decoder *decoder_new(const struct page_layout *layout)
{
	struct decoder *decoder = NEW(struct decoder);
	decoder->parser = memory_require(tep_alloc());
	tep_set_long_size(decoder->parser, (int)layout->long_size);
	decoder->big_endian = layout->big_endian;
	return decoder;
}

void decoder_free(struct decoder *decoder)
{
	if (!decoder)
		return;
	VECTOR_EACH(layout, &decoder->by_id)
		free(*layout);
	free(decoder->by_id.items);
	tep_free(decoder->parser);
	free(decoder);
}

static struct error *locate(struct tep_event *format, const char *name, bool is_text,
			    struct layout *layout, struct place *place)
{
	const struct tep_format_field *field = tep_find_any_field(format, name);
	if (!field)
		return error_new(ERROR_BAD_TRACE, "it has no field %s", name);
	int size = field->size;
	bool is_dynamic = is_text && field->flags & TEP_FIELD_IS_DYNAMIC;
	bool fits = is_dynamic ? size == 4
		    : is_text  ? size > 0 && size < FORMAT_MAX_PAGE_SIZE
			       : size == 1 || size == 2 || size == 4 || size == 8;
	if (!fits || field->offset < 0 || field->offset > FORMAT_MAX_PAGE_SIZE)
		return error_new(ERROR_BAD_TRACE, "its field %s has an impossible place", name);
	*place = (struct place){
		.offset = field->offset,
		.size = size,
		.is_signed = field->flags & TEP_FIELD_IS_SIGNED,
		.is_dynamic = is_dynamic,
		.is_relative = field->flags & TEP_FIELD_IS_RELATIVE,
	};
	layout->least_size = GREATER(layout->least_size, place->offset + place->size);
	return NULL;
}

static struct error *lay_out(struct tep_event *format, struct layout *layout)
{
	layout->name = format->name;
	TRY(locate(format, "common_flags", false, layout, &layout->flags));
	TRY(locate(format, "common_pid", false, layout, &layout->tid));
	const struct event_spec *spec = catalog_find(span_of(format->name));
	if (!spec)
		return NULL;
	layout->type = spec->type;
	for (const struct field_spec *field = spec->fields; field->name; field++) {
		if (field->optional && !tep_find_any_field(format, field->name))
			continue;
		struct place *place = field->kind == FIELD_TEXT
					      ? &layout->texts[layout->text_count++]
					      : &layout->numbers[layout->number_count++];
		TRY(locate(format, field->name, field->kind == FIELD_TEXT, layout, place));
		place->member = field->member;
	}
	return NULL;
}

struct error *decoder_add_format(struct decoder *decoder, const char *system, const char *format)
{
	struct tep_event *parsed = format_text_parse(decoder->parser, system, format);
	if (!parsed)
		return error_new(ERROR_BAD_TRACE, "the format of an event of '%s' cannot be read",
				 system);

	AUTO(free) struct layout *layout = NEW(struct layout);
	struct error *err = lay_out(parsed, layout);
	if (err)
		return error_wrap(err, "the format of %s", parsed->name);
	while (decoder->by_id.count <= (size_t)parsed->id)
		VECTOR_PUSH(&decoder->by_id, NULL);
	free(decoder->by_id.items[parsed->id]);
	decoder->by_id.items[parsed->id] = TAKE(layout);
	return NULL;
}

struct decoder *decoder_of_tracing_data(const struct tracing_data *tracing,
					warning_vector *warnings)
{
	struct decoder *decoder = decoder_new(&tracing->layout);
	VECTOR_EACH(format, &tracing->formats) {
		AUTO(free) char *system = span_copy(format->system);
		AUTO(free) char *text = span_copy(format->text);
		AUTO(error_free) struct error *err = decoder_add_format(decoder, system, text);
		const char *name = text + strcspn(text, " ");
		name += *name == ' ';
		if (err && catalog_find((struct span){ name, strcspn(name, "\n") }))
			warnings_add(warnings, "missing_event", "%s; such events are left out",
				     err->message);
	}
	return decoder;
}

enum event_type decoder_type_of(const struct decoder *decoder, uint64_t id)
{
	return id < decoder->by_id.count && decoder->by_id.items[id]
		       ? decoder->by_id.items[id]->type
		       : EVENT_OTHER;
}

static inline int64_t read_number(const struct decoder *decoder, const struct raw_record *record,
				  const struct place *place)
{
	if (place->size == 4) {
		uint32_t word = load_number(record->data + place->offset, 4, decoder->big_endian);
		return place->is_signed ? (int32_t)word : (int64_t)word;
	}
	uint64_t value =
		load_number(record->data + place->offset, place->size, decoder->big_endian);
	unsigned unused_bits = 64 - 8 * place->size;
	return place->is_signed ? (int64_t)(value << unused_bits) >> unused_bits : (int64_t)value;
}

static inline void read_text(const struct decoder *decoder, const struct raw_record *record,
			     const struct place *place, struct span *text_out)
{
	uint32_t offset = place->offset, length = place->size;
	if (place->is_dynamic) {
		uint32_t where = load_number(record->data + offset, 4, decoder->big_endian);
		offset = (where & 0xffff) + (place->is_relative ? offset + place->size : 0);
		offset = LESSER(offset, record->size);
		length = LESSER(where >> 16, record->size - offset);
	}
	text_out->data = (const char *)record->data + offset;
	text_out->length = length;
}

static enum context context_of(int64_t flags)
{
	if (flags & (FLAG_NMI | FLAG_HARDIRQ))
		return CONTEXT_HARDIRQ;
	return flags & FLAG_SOFTIRQ ? CONTEXT_SOFTIRQ : CONTEXT_TASK;
}

struct error *decoder_decode(const struct decoder *decoder, const struct raw_record *record,
			     struct event *event)
{
	uint32_t id = record->size >= 2 ? load_number(record->data, 2, decoder->big_endian) : 0;
	const struct layout *layout = id < decoder->by_id.count ? decoder->by_id.items[id] : NULL;
	event_clear_fields(event);
	event->pid = -1;
	event->is_aside = false;
	event->task_name = (struct span){ "", 0 };
	if (!layout) {
		/* The kernel adds records of its own, and anyone may write to trace_marker. */
		event->type = EVENT_OTHER;
		event->name = "unknown";
		event->context = CONTEXT_UNKNOWN;
		event->tid = -1;
		return NULL;
	}
	if (record->size < layout->least_size)
		return error_new(ERROR_BAD_TRACE, "a %s event has %u bytes but needs %u",
				 layout->name, record->size, layout->least_size);
	event->type = layout->type;
	event->name = layout->name;
	event->context = context_of(read_number(decoder, record, &layout->flags));
	event->tid = (int32_t)read_number(decoder, record, &layout->tid);
	for (const struct place *place = layout->numbers;
	     place < layout->numbers + layout->number_count; place++)
		*(int64_t *)((char *)event + place->member) = read_number(decoder, record, place);
	for (const struct place *place = layout->texts; place < layout->texts + layout->text_count;
	     place++)
		read_text(decoder, record, place, (struct span *)((char *)event + place->member));
	return NULL;
}
