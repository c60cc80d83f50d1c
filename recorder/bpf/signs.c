#include "recorder/bpf/signs.h"

static void add_for_socket(struct trail *trail, int64_t time_ns, const struct packed_event *event,
			   enum sign_kind kind, uint32_t detail)
{
	trail_add(trail, (struct sign){ time_ns, kind, (int32_t)event->tid, event->first, detail });
}

void signs_add_event(struct trail *trail, int64_t time_ns, const struct packed_event *event)
{
	int32_t thread = (int32_t)(event->first & ((1U << SWITCH_CALL_SHIFT) - 1));
	switch (event->type) {
	case PACKED_SWITCH:
		trail_add_switch(trail, time_ns, (int32_t)event->tid, event->small, thread);
		break;
	case PACKED_WAKING:
		trail_add(trail, (struct sign){ time_ns, SIGN_WAKE, .tid = thread });
		break;
	case PACKED_NEW_TASK:
		trail_add(trail,
			  (struct sign){ time_ns, SIGN_BIRTH, thread, .detail = event->tid });
		break;
	case PACKED_LOSS:
		trail_add_loss(trail, time_ns);
		break;
	case PACKED_SOCKET:
		if (event->small & SOCKET_IS_SERVER)
			add_for_socket(trail, time_ns, event, SIGN_SERVER, (uint16_t)event->second);
		break;
	case PACKED_SOCKET_ARRIVAL:
		if (!event->small)
			add_for_socket(trail, time_ns, event, SIGN_UNIX_ARRIVAL, 0);
		else if (event->second)
			add_for_socket(trail, time_ns, event, SIGN_TCP_ARRIVAL,
				       (uint32_t)event->wide - event->second);
		break;
	case PACKED_SOCKET_READ:
		add_for_socket(trail, time_ns, event, SIGN_READ, 0);
		break;
	case PACKED_SOCKET_SEND:
		add_for_socket(trail, time_ns, event, SIGN_SEND, 0);
		break;
	default:
		break;
	}
}
