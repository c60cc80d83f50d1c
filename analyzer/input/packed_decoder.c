#include "analyzer/input/packed_decoder.h"

#include "analyzer/input/packed_catalog.h"

static int64_t high_half(uint64_t pair)
{
	return (int64_t)(pair >> 32);
}

static int64_t low_half(uint64_t pair)
{
	return (uint32_t)pair;
}

/* 0 stands for none in a record, and -1 in an event. */
static int64_t optional(int64_t number)
{
	return number ?: -1;
}

static int64_t amount(uint64_t number)
{
	return (int64_t)LESSER(number, INT64_MAX);
}

static void decode_switch(const struct packed_event *packed, struct event *event)
{
	uint32_t state = packed->small & ((1 << SWITCH_KIND_SHIFT) - 1);
	event->subject = event->tid;
	event->state = state ? 1U << (31 - __builtin_clz(state)) : 0;
	event->other = packed->first & ((1 << SWITCH_CALL_SHIFT) - 1);
	event->number = (int64_t)(packed->first >> SWITCH_CALL_SHIFT) - 1;
	event->size = optional(packed->second);
	event->user_mode = packed->small >> SWITCH_MODE_SHIFT & 3;
	event->object_kind = packed->small >> SWITCH_KIND_SHIFT & 7;
	if (event->object_kind == OBJECT_FUTEX) {
		event->address = (int64_t)packed->wide;
	} else if (event->object_kind != OBJECT_NONE) {
		event->descriptor = low_half(packed->wide);
		event->object = optional(high_half(packed->wide));
	}
}

static void decode_task(const struct packed_event *packed, struct span text, struct event *event)
{
	event->subject = packed->first;
	if (event->type == EVENT_EXEC)
		event->label = text;
	else
		event->subject_name = text;
	if (event->type == EVENT_EXEC || event->type == EVENT_THREAD)
		event->other = packed->second;
	if (event->type == EVENT_BIRTH)
		event->number = amount(packed->wide);
	if (event->type == EVENT_THREAD)
		event->object = optional(low_half(packed->wide));
}

/* A packet without an interface is on loopback. It arrives there without its header. */
static void decode_packet(const struct packed_event *packed, struct span text, struct event *event)
{
	event->label = text.length ? text : (struct span){ "lo", 2 };
	event->address = packed->first;
	event->size = packed->second;
	if (packed->type == PACKED_NET_LOOP && event->type == EVENT_NET_ARRIVE)
		event->size = GREATER(event->size - ETHERNET_HEADER_BYTES, 0);
}

static void decode_socket(const struct packed_event *packed, struct span text, struct event *event)
{
	event->state = packed->small;
	event->label = text;
	if (packed->small & SOCKET_IS_UNIX) {
		event->other = optional(low_half(packed->wide));
		return;
	}
	size_t local = strnlen(text.data, text.length), skipped = LESSER(local + 1, text.length);
	event->label.length = local;
	event->other_name = (struct span){ text.data + skipped, text.length - skipped };
	event->number = packed->second & UINT16_MAX;
	event->address = packed->second >> 16;
}

static void decode_transfer(const struct packed_event *packed, struct event *event)
{
	bool is_tcp = packed->small;
	if (packed->second || (is_tcp && event->type == EVENT_SOCKET_ARRIVAL))
		event->size = packed->second;
	event->number = is_tcp ? high_half(packed->wide) : -1;
	event->address = is_tcp ? low_half(packed->wide) : -1;
	if (event->type != EVENT_SOCKET_SEND || packed->small < UNACKED_BIAS)
		return;
	int64_t bytes = (int64_t)(packed->small & MOST_PENDING_KIB) * 1024;
	if (packed->small >= UNSENT_IN_KIB)
		event->state = bytes;
	else
		event->other =
			packed->small >= UNACKED_IN_KIB ? bytes : packed->small - UNACKED_BIAS;
}

/* Each of these is about the object in first. */
static void decode_fact(const struct packed_event *packed, struct span text, struct event *event)
{
	event->object = packed->first;
	switch (event->type) {
	case EVENT_CGROUP:
		event->other = optional(packed->second);
		event->label = text;
		break;
	case EVENT_FILE:
		event->label = text;
		break;
	case EVENT_SOCKET:
		decode_socket(packed, text, event);
		break;
	case EVENT_THROTTLE:
		event->number = packed->small;
		event->address = packed->second;
		event->size = amount(packed->wide);
		break;
	case EVENT_CONTENTION_BEGIN:
		event->state = packed->second;
		break;
	case EVENT_SPINLOCK:
		event->size = amount(packed->wide);
		break;
	case EVENT_SOCKET_QUEUE:
		event->size = packed->second;
		event->number = low_half(packed->wide);
		event->address = high_half(packed->wide);
		break;
	case EVENT_RETRANSMIT:
		event->state = packed->small;
		event->size = packed->second;
		event->number = low_half(packed->wide);
		break;
	case EVENT_CONTENTION_END:
	case EVENT_RETRANSMIT_SYNACK:
		break;
	default:
		decode_transfer(packed, event);
	}
}

static void decode_fields(const struct packed_event *packed, struct span text, struct event *event)
{
	switch (event->type) {
	case EVENT_OTHER:
	case EVENT_TIMER_EXIT:
		break;
	case EVENT_SWITCH:
		decode_switch(packed, event);
		break;
	case EVENT_WAKING ... EVENT_EXIT:
	case EVENT_THREAD:
		decode_task(packed, text, event);
		break;
	case EVENT_SIGNAL ... EVENT_SOFTIRQ_EXIT:
		event->number = (int32_t)packed->first;
		event->label = text;
		break;
	case EVENT_TIMER_ENTRY:
		event->label = text;
		break;
	case EVENT_DISK_SUBMIT ... EVENT_DISK_COMPLETE:
		event->number = packed->first;
		event->size = packed->second;
		event->address = (int64_t)packed->wide;
		event->label = text;
		break;
	case EVENT_NET_QUEUE ... EVENT_NET_RECEIVE:
		decode_packet(packed, text, event);
		break;
	case EVENT_RECLAIM_BEGIN ... EVENT_WRITEBACK_PAUSE:
		event->state = packed->type == PACKED_CGROUP_RECLAIM_BEGIN ||
			       packed->type == PACKED_CGROUP_RECLAIM_END;
		event->size = packed->first;
		break;
	default:
		decode_fact(packed, text, event);
	}
}

bool packed_decode(const struct raw_record *record, uint32_t part, struct event *event)
{
	static const uint8_t loop[] = { PACKED_NET_QUEUE, PACKED_NET_ARRIVE, PACKED_NET_TRANSMIT };
	struct packed_event packed = packed_event_of(record);
	uint32_t type = packed.type == PACKED_NET_LOOP ? loop[part] : packed.type;
	/* A later version may add types. */
	const struct packed_spec *spec = &packed_catalog[type < PACKED_TYPE_END ? type : 0];
	event_clear_fields(event);
	event->type = spec->type;
	event->name = spec->name ?: "unknown";
	event->context = packed.flags & PACKED_CONTEXT_MASK;
	event->tid = spec->name ? (int32_t)(packed.tid & INT32_MAX) : -1;
	event->pid = -1;
	event->is_aside = false;
	event->task_name = (struct span){ "", 0 };
	decode_fields(&packed, packed_text_of(record), event);
	return packed.type == PACKED_NET_LOOP && part + 1 < ARRAY_SIZE(loop);
}
