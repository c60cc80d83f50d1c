/* Steps through the events of one section that BPF recorded, checking every length. */
#pragma once

#include "analyzer/formats/page.h"
#include "common/fields.h"
#include "common/packed_event.h"

struct packed_events {
	struct fields times; /* Each is the distance from the one before. */
	const uint8_t *at, *end;
	int64_t time_ns;
};

/* A record of this kind is a struct packed_event and its text. */
static inline struct packed_event packed_event_of(const struct raw_record *record)
{
	struct packed_event event;
	memcpy(&event, record->data, sizeof(event));
	event.small = le16toh(event.small);
	event.tid = le32toh(event.tid);
	event.first = le32toh(event.first);
	event.second = le32toh(event.second);
	event.wide = le64toh(event.wide);
	return event;
}

static inline struct span packed_text_of(const struct raw_record *record)
{
	return (struct span){ (const char *)record->data + sizeof(struct packed_event),
			      record->size - sizeof(struct packed_event) };
}

/* False if the section is malformed. After the last event, the record has no data. */
static inline bool packed_events_next(struct packed_events *events, struct raw_record *record_out)
{
	record_out->data = NULL;
	if (events->at == events->end)
		return !fields_remain(&events->times);
	uint32_t units = events->at[offsetof(struct packed_event, flags)] >> PACKED_TEXT_SHIFT;
	uint32_t size = (1 + units) * sizeof(struct packed_event);
	if (size > (size_t)(events->end - events->at))
		return false;
	const uint8_t *time = events->times.at;
	uint64_t step_ns;
	/* Nearly every step is below 16 us. */
	if (events->times.end - time >= 2 && !(time[0] & time[1] & 0x80)) {
		uint32_t is_long = time[0] >> 7;
		step_ns = (time[0] & 0x7f) | (uint32_t)(time[1] << 7) * is_long;
		events->times.at += 1 + is_long;
	} else {
		step_ns = fields_number(&events->times);
	}
	if (events->times.overrun || step_ns > (uint64_t)(LATEST_TIME_NS - events->time_ns))
		return false;
	events->time_ns += (int64_t)step_ns;
	*record_out = (struct raw_record){ events->time_ns, events->at, size };
	events->at += size;
	return true;
}
