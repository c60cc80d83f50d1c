/* The kernel events that whywait understands, and where their fields go in a struct event. */
#pragma once

#include "analyzer/input/event.h"
#include "common/format.h"
#include "common/memory.h"

enum field_kind {
	FIELD_DECIMAL,
	FIELD_HEX,
	FIELD_STATE,
	FIELD_TEXT, /* Goes to a struct span; the others go to an int64_t. */
};

struct field_spec {
	const char *name; /* In the event's format. NULL ends the list. */
	size_t member;
	enum field_kind kind;
	bool optional;
	const char *text_key; /* Where the trace text calls it something else. */
};

enum {
	MAX_EVENT_FIELDS = 5
};

#define FIELD_SPEC(field, to, how, ...)                                                     \
	{                                                                                   \
		.name = (field), .member = offsetof(struct event, to), .kind = FIELD_##how, \
		__VA_ARGS__                                                                 \
	}

struct event_spec {
	const char *name;
	enum event_type type;
	struct field_spec fields[MAX_EVENT_FIELDS + 1];
};

/* NULL for an event that is not in the catalog. */
const struct event_spec *catalog_find(struct span name);
/* The first of that type, or NULL. */
const struct event_spec *catalog_find_type(enum event_type type);
/* Marks every field of the event as absent. */
static inline void event_clear_fields(struct event *event)
{
	event->subject = event->other = event->state = -1;
	event->number = event->address = event->size = event->object = event->descriptor = -1;
	event->object_kind = OBJECT_NONE;
	event->user_mode = USER_MODE_UNKNOWN;
	event->subject_name.data = event->other_name.data = event->label.data = "";
	event->subject_name.length = event->other_name.length = event->label.length = 0;
}

/* An event with no current thread and no fields. */
static inline void event_make_note(struct event *event, enum event_type type, const char *name)
{
	*event = (struct event){ .type = type, .name = name, .tid = -1, .pid = -1 };
	event_clear_fields(event);
}

static inline void event_make_loss(struct event *event, uint64_t count, int64_t until_ns)
{
	event_make_note(event, EVENT_LOSS, "lost");
	event->size = (int64_t)LESSER(count, INT64_MAX);
	event->number = until_ns;
}

static inline void event_make_late_start(struct event *event)
{
	event_make_note(event, EVENT_LATE_START, "buffer_started");
}

/* Whether it is one of perf's events that tick while a thread runs. */
bool event_name_is_clock(const char *name);
/* What a stack that was taken at this event shows. False if it is of no use. */
bool event_sample_kind(const struct event *event, enum sample_kind *kind_out);

static inline bool event_is_disk(const struct event *event)
{
	return event->type >= EVENT_DISK_SUBMIT && event->type <= EVENT_DISK_COMPLETE;
}

static inline bool event_is_mark(const struct event *event)
{
	return event->type >= EVENT_SPIN_BEGIN && event->type <= EVENT_MARKS_LOST;
}

static inline int64_t *event_number(struct event *event, const struct field_spec *field)
{
	return (int64_t *)((char *)event + field->member);
}

static inline struct span *event_span(struct event *event, const struct field_spec *field)
{
	return (struct span *)((char *)event + field->member);
}

/* Another tool's trace does not say which threads are the kernel's, but their names do. */
bool is_kernel_name(const char *name);
