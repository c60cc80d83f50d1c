#include "analyzer/report/dump.h"

#include <inttypes.h>

#include "analyzer/input/packed_catalog.h"
#include "analyzer/report/json_values.h"
#include "common/units.h"

enum {
	SCHEMA = 1,
	MOST_FIELDS = MAX_EVENT_FIELDS + MAX_EXTRA_FIELDS,
};

static const char *const context_names[] = {
	[CONTEXT_TASK] = "task",
	[CONTEXT_SOFTIRQ] = "softirq",
	[CONTEXT_HARDIRQ] = "hardirq",
	[CONTEXT_UNKNOWN] = NULL,
};

/* One field as both formats show it: a number, unless it has a text. */
struct shown_field {
	const char *name;
	int64_t number;
	char *text;
};

static char *state_letters(int64_t state)
{
	int64_t asleep = state & (TASK_PREEMPTED - 1);
	if (!asleep)
		return text_copy(state ? "R+" : "R");
	return text_format("%c", TASK_STATE_LETTERS[__builtin_ctzll(asleep)]);
}

static struct shown_field show(struct event *event, const struct field_spec *field)
{
	struct shown_field shown = { .name = field->name };
	if (field->kind == FIELD_TEXT) {
		shown.text = span_copy(*event_span(event, field));
		return shown;
	}
	shown.number = *event_number(event, field);
	if (field->kind == FIELD_STATE)
		shown.text = state_letters(shown.number);
	else if (field->kind == FIELD_HEX)
		shown.text = text_format("0x%" PRIx64, shown.number);
	else if (event_is_disk(event) && field->member == offsetof(struct event, number))
		shown.text = text_format("%" PRId64 ":%" PRId64, shown.number >> 20,
					 shown.number & 0xfffff);
	return shown;
}

/* Returns how many there are. The caller frees their texts. */
static size_t list_fields(struct event event, struct shown_field *fields)
{
	size_t count = 0;
	if (event.type == EVENT_LOSS)
		fields[count++] = (struct shown_field){ "count", event.size, NULL };
	const struct event_spec *spec =
		event.type == EVENT_OTHER ? NULL : catalog_find(span_of(event.name));
	for (size_t i = 0; spec && spec->fields[i].name; i++)
		fields[count++] = show(&event, &spec->fields[i]);
	for (const struct field_spec *extra = packed_catalog_extras(event.name);
	     event.type != EVENT_OTHER && extra->name; extra++)
		if (extra->kind == FIELD_TEXT ? !span_equals(*event_span(&event, extra), "")
					      : *event_number(&event, extra) != -1)
			fields[count++] = show(&event, extra);
	return count;
}

static void put_printable(const char *before, const char *text, FILE *out)
{
	AUTO(free) char *printable = text_printable(text);
	fprintf(out, "%s%s", before, printable);
}

static void put_address(const char *before, const struct code_address *at, FILE *out)
{
	put_printable(before, at->object ?: "", out);
	fprintf(out, "%s0x%" PRIx64, at->object ? "+" : "", at->object ? at->offset : at->address);
}

static void put_details(const struct sample_details *details, FILE *out)
{
	fprintf(out, " | pid=%d period=%" PRIu64, details->pid, details->period);
	put_address(" at=", &details->ip, out);
	VECTOR_EACH(at, &details->chain)
		put_address(at == details->chain.items ? " chain=" : ",", at, out);
	VECTOR_EACH(branch, &details->branches) {
		put_address(branch == details->branches.items ? " branches=" : ",", &branch->from,
			    out);
		put_address(">", &branch->to, out);
	}
}

static json_t *with_address(json_t *object, const struct code_address *at)
{
	AUTO(free) char *address = text_format("0x%" PRIx64, at->address);
	AUTO(free) char *offset = at->object ? text_format("0x%" PRIx64, at->offset) : NULL;
	json_object_set_new(object, "address", json_of_text(address));
	json_object_set_new(object, "object", json_of_text(at->object));
	json_object_set_new(object, "offset", json_of_text(offset));
	return object;
}

static json_t *json_of_id(int32_t id)
{
	return id < 0 ? json_null() : json_integer(id);
}

static json_t *with_details(json_t *object, const struct sample_details *details)
{
	json_t *chain = json_array(), *branches = json_array();
	VECTOR_EACH(at, &details->chain)
		json_array_append_new(chain, with_address(json_object(), at));
	VECTOR_EACH(branch, &details->branches)
		json_array_append_new(branches,
				      json_pack("{so so sb}", "from",
						with_address(json_object(), &branch->from), "to",
						with_address(json_object(), &branch->to),
						"mispredicted", branch->is_mispredicted));
	json_object_set_new(object, "cpu", json_of_id(details->cpu));
	json_object_set_new(object, "pid", json_of_id(details->pid));
	json_object_set_new(object, "period",
			    json_integer((json_int_t)LESSER(details->period, INT64_MAX)));
	json_object_set_new(with_address(object, &details->ip), "callchain", chain);
	json_object_set_new(object, "branches", branches);
	return object;
}

void write_event_text(const struct event *event, const struct sample_details *details, FILE *out)
{
	fprintf(out, "%4" PRId64 ".%09" PRId64 " ", event->time_ns / SECOND,
		event->time_ns % SECOND);
	if (event->type > EVENT_LOSS)
		fprintf(out, "%21s", "");
	else if (event_is_mark(event))
		fprintf(out, "%5s %7d %-7s", "", event->tid < 0 ? event->pid : event->tid, "task");
	else if (details && details->cpu < 0)
		fprintf(out, "[  -] %7d %-7s", details->tid, "-");
	else if (event->tid < 0)
		fprintf(out, "[%03u] %15s", event->cpu, "");
	else
		fprintf(out, "[%03u] %7d %-7s", event->cpu, event->tid,
			context_names[event->context] ?: "-");
	put_printable(" ", event->name, out);
	struct shown_field fields[MOST_FIELDS];
	size_t count = list_fields(*event, fields);
	for (size_t i = 0; i < count; i++) {
		fprintf(out, "%s %s=", i ? "" : ":", fields[i].name);
		if (fields[i].text)
			put_printable("", fields[i].text, out);
		else
			fprintf(out, "%" PRId64, fields[i].number);
		free(fields[i].text);
	}
	if (details)
		put_details(details, out);
	fputc('\n', out);
}

void write_event_json(const struct event *event, const struct sample_details *details, FILE *out)
{
	struct shown_field fields[MOST_FIELDS];
	size_t count = list_fields(*event, fields);
	json_t *values = json_object();
	for (size_t i = 0; i < count; i++) {
		json_object_set_new(values, fields[i].name,
				    fields[i].text ? json_of_text(fields[i].text)
						   : json_integer(fields[i].number));
		free(fields[i].text);
	}
	json_t *object = json_pack(
		"{si so so so so so so}", "schema", SCHEMA, "time_s",
		json_of_seconds(event->time_ns), "cpu",
		event->type > EVENT_LOSS || event_is_mark(event) ? json_null()
								 : json_integer(event->cpu),
		"tid", event->tid < 0 ? json_null() : json_integer(event->tid), "context",
		json_of_text(event->tid < 0 ? NULL : context_names[event->context]), "event",
		json_of_text(event->name), "fields", values);
	json_emit(details ? with_details(object, details) : object, out);
	fputc('\n', out);
}
