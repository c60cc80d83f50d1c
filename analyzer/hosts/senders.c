#include "analyzer/hosts/senders.h"

enum {
	PACKETS_KEPT = 8,
	LEAST_HEADER_BYTES = 54, /* Ethernet, IPv4 and TCP. */
	LEAST_SEGMENT_BYTES = 500,
};

struct packet {
	int64_t time_ns, payload;
};

struct sender {
	int64_t outside_ns; /* The latest time at which it surely was in no send; or NO_TIME. */
	int64_t asleep_ns;  /* When it blocked in a call that sends nothing; or NO_TIME. */
	int64_t first_packet_ns; /* Since outside_ns; or NO_TIME. */
	uint64_t packets;        /* The same. */
	struct packet latest[PACKETS_KEPT];
};

/* Only threads that have used a socket are followed. */
static struct sender *find(const struct senders *senders, int64_t tid)
{
	uint32_t index = map_get(&senders->by_tid, tid);
	return index == NO_INDEX ? NULL : &senders->threads.items[index];
}

static struct sender *claim(struct senders *senders, int32_t tid)
{
	return MAP_ITEM(&senders->by_tid, &senders->threads, tid,
			(struct sender){ .outside_ns = NO_TIME,
					 .asleep_ns = NO_TIME,
					 .first_packet_ns = NO_TIME });
}

static void be_outside(struct sender *sender, int64_t time_ns)
{
	sender->outside_ns = time_ns;
	sender->asleep_ns = sender->first_packet_ns = NO_TIME;
	sender->packets = 0;
}

static bool may_be_sending(const struct senders *senders, const struct event *event)
{
	const char *call = recording_call_name(senders->metadata, event->number);
	if (!call)
		return true;
	if (strstr(call, "write"))
		return event->object_kind != OBJECT_FILE && event->object_kind != OBJECT_PIPE;
	return strstr(call, "send") || strstr(call, "splice") || text_starts_with(call, "io_") ||
	       strcmp(call, "socketcall") == 0;
}

void senders_note_switch(struct senders *senders, const struct event *event)
{
	struct sender *leaving = find(senders, event->subject);
	if (leaving && event->state & (TASK_SLEEPING | TASK_UNINTERRUPTIBLE)) {
		bool is_sending = may_be_sending(senders, event);
		leaving->asleep_ns = is_sending ? NO_TIME : event->time_ns;
		/* While it sleeps, an interrupt can send what it has written so far. */
		if (is_sending && leaving->first_packet_ns == NO_TIME)
			leaving->first_packet_ns = leaving->outside_ns;
	}
	struct sender *coming = find(senders, event->other);
	if (coming && coming->asleep_ns > senders->blind_until_ns)
		be_outside(coming, event->time_ns);
}

void senders_note_packet(struct senders *senders, const struct event *event)
{
	if (event->context != CONTEXT_TASK || event->tid <= 0)
		return;
	struct sender *sender = claim(senders, event->tid);
	if (sender->first_packet_ns == NO_TIME)
		sender->first_packet_ns = event->time_ns;
	sender->latest[sender->packets++ % PACKETS_KEPT] =
		(struct packet){ event->time_ns, GREATER(event->size - LEAST_HEADER_BYTES, 0) };
}

void senders_note_return(struct senders *senders, const struct event *event)
{
	be_outside(claim(senders, event->tid), event->time_ns);
}

/* The latest packets that hold so much are taken for the call's own. */
static int64_t likely_start_ns(const struct sender *sender, const struct send *send)
{
	int64_t payload = 0, time_ns = send->returned_ns;
	uint64_t kept = LESSER(sender->packets, PACKETS_KEPT);
	for (uint64_t back = 1; back <= kept; back++) {
		const struct packet *packet =
			&sender->latest[(sender->packets - back) % PACKETS_KEPT];
		time_ns = packet->time_ns;
		payload += packet->payload;
		if (payload >= send->size)
			return time_ns;
	}
	if (payload < LEAST_SEGMENT_BYTES)
		return NO_TIME;
	return kept < sender->packets && sender->first_packet_ns != NO_TIME
		       ? sender->first_packet_ns
		       : time_ns;
}

void senders_time(const struct senders *senders, struct send *send)
{
	const struct sender *sender = find(senders, send->tid);
	send->earliest_ns = NO_TIME;
	if (!sender)
		return;
	/* A call that began unseen may have sent packets unseen. */
	bool saw_all = sender->outside_ns > senders->blind_until_ns;
	send->earliest_ns =
		saw_all ? GREATER(sender->first_packet_ns, sender->outside_ns) : sender->outside_ns;
	int64_t start_ns = likely_start_ns(sender, send);
	if (start_ns != NO_TIME)
		send->lead_ns = LESSER(GREATER(send->returned_ns - start_ns, 1), UINT32_MAX);
}

void senders_release(struct senders *senders)
{
	map_release(&senders->by_tid);
	free(senders->threads.items);
}
