/* Turns each wait that a message from another host ended into a wait for the thread that sent it.
 */
#include "analyzer/hosts/join_parts.h"

struct rewriter {
	const struct joining *joining;
	struct part *part;
	const struct receipt *next, *end; /* By thread, then by time. */
	struct map stalls;
};

static int by_thread_and_time(const void *left, const void *right)
{
	const struct receipt *a = left, *b = right;
	return COMPARE(a->thread, b->thread) ?: COMPARE(a->woken_ns, b->woken_ns);
}

/* NULL unless a packet from another machine ended the wait. */
static const struct receipt *receipt_of(struct rewriter *rewriter, uint32_t thread,
					const struct segment *wait)
{
	const struct receipt wanted = { .woken_ns = wait->end_ns, .thread = thread };
	while (rewriter->next < rewriter->end && by_thread_and_time(rewriter->next, &wanted) < 0)
		rewriter->next++;
	return rewriter->next < rewriter->end && !by_thread_and_time(rewriter->next, &wanted) &&
			       timeline_kind_of(rewriter->part->timeline, wait->other) ==
				       KIND_NETWORK
		       ? rewriter->next
		       : NULL;
}

static bool was_sending(const struct part *part, struct wait_facts facts)
{
	if (!facts.spot_ordinal)
		return false;
	const char *call =
		recording_call_name(part->input->facts.metadata,
				    part->timeline->spots.items[facts.spot_ordinal - 1].call);
	return call && (text_starts_with(call, "send") || text_starts_with(call, "write") ||
			strcmp(call, "splice") == 0);
}

static bool find_message(const struct rewriter *rewriter, const struct receipt *receipt,
			 const struct cursor *cursor, struct message *message_out)
{
	const struct messages *messages = rewriter->joining->messages;
	const struct part *part = rewriter->part;
	const struct thread *thread = &part->timeline->threads.items[receipt->thread];
	if (receipt->is_at_own_socket && was_sending(part, thread_wait_facts(thread, cursor)))
		return messages_made_room(messages, part->host, receipt->socket,
					  cursor->segment.start_ns, receipt->woken_ns, message_out);
	return messages_arrived(messages, part->host, receipt->socket, receipt->woken_ns,
				message_out);
}

/* Among the threads of all hosts; or NO_INDEX. */
static uint32_t sender_of(const struct joining *joining, const struct message *message)
{
	const struct part *part = &joining->parts[message->host];
	int64_t time_ns = GREATER(message->sent_ns, part->own_from_ns) + 1;
	return message->tid ? index_after(part->first.thread,
					  lives_find(&part->lives, 0, message->tid, time_ns))
			    : NO_INDEX;
}

static void keep_stall(struct rewriter *rewriter, struct wait_facts *facts, struct tcp_stall stall)
{
	facts->trigger = stall.trigger;
	(void)MAP_ITEM(&rewriter->stalls, &rewriter->part->timeline->tcp_stalls,
		       map_pair(stall.thread, stall.trigger), stall);
}

/* What a timer of TCP's held up is that timer's wait, as it is within one host. */
static bool note_stall(struct rewriter *rewriter, const struct receipt *receipt,
		       const struct cursor *cursor, const struct message *message,
		       const struct flight *flight)
{
	const struct thread *thread = &rewriter->part->timeline->threads.items[receipt->thread];
	if (cursor->waits_before >= thread->wait_facts.count)
		return false;
	struct wait_facts *facts = &thread->wait_facts.items[cursor->waits_before];
	const struct timeline *far = rewriter->joining->parts[message->host].timeline;
	uint32_t full = map_get(&far->overflow_by_socket, message->socket);
	struct tcp_stall stall = { flight->waiter, TRIGGER_RETRANSMIT, flight->sender, -1, -1 };
	if (facts->trigger == TRIGGER_RETRANSMIT && receipt->is_first_call && full != NO_INDEX) {
		stall.trigger = TRIGGER_ACCEPT_QUEUE;
		stall.port = far->overflows.items[full].port;
		stall.backlog = far->overflows.items[full].backlog;
		keep_stall(rewriter, facts, stall);
	} else if (facts->trigger < TRIGGER_DELAYED_ACK && message->delay &&
		   2 * (flight->arrived_ns - flight->sent_ns) >= segment_ns(&cursor->segment)) {
		stall.trigger = message->delay == DELAY_NAGLE ? TRIGGER_DELAYED_ACK : stall.trigger;
		keep_stall(rewriter, facts, stall);
	}
	return facts->trigger >= TRIGGER_DELAYED_ACK;
}

/* Returns the wait's waker, or NO_INDEX if that stays the interface. */
static uint32_t follow_receipt(struct rewriter *rewriter, const struct receipt *receipt,
			       const struct cursor *cursor)
{
	const struct joining *joining = rewriter->joining;
	struct part *part = rewriter->part;
	struct message message;
	if (receipt->peer != NO_INDEX &&
	    messages_peer_of(joining->messages, part->host, receipt->socket, &message))
		part->timeline->peers.items[receipt->peer].wait_ns -= segment_ns(&cursor->segment);
	if (!find_message(rewriter, receipt, cursor, &message))
		return NO_INDEX;
	const struct wire *wire = timeline_wire_between(joining->whole, part->host, message.host);
	uint32_t sender = sender_of(joining, &message);
	if (!wire || (sender == NO_INDEX && message.kind == MESSAGE_DATA))
		return NO_INDEX;
	struct thread *thread = &part->timeline->threads.items[receipt->thread];
	int64_t arrived_ns = part_time(joining, part, receipt->woken_ns);
	struct flight flight = {
		LESSER(clock_to_shared(joining->parts[message.host].clock, message.sent_ns),
		       arrived_ns),
		arrived_ns,
		receipt->asked_ns ? part_time(joining, part, receipt->asked_ns) : 0,
		part->first.thread + receipt->thread,
		cursor->waits_before,
		wire - joining->whole->wires.items,
		sender
	};
	if (note_stall(rewriter, receipt, cursor, &message, &flight) || sender == NO_INDEX)
		return actor_of_source(wire->source);
	thread->flights = thread->flights ?: NEW(struct flights);
	VECTOR_PUSH(&thread->flights->received, flight);
	return actor_of_thread(sender);
}

static uint32_t waker_of(struct rewriter *rewriter, uint32_t thread, const struct cursor *cursor)
{
	const struct receipt *receipt = receipt_of(rewriter, thread, &cursor->segment);
	uint32_t waker = receipt ? follow_receipt(rewriter, receipt, cursor) : NO_INDEX;
	return waker != NO_INDEX ? waker : part_actor(rewriter->part, cursor->segment.other);
}

static void rewrite_track(struct rewriter *rewriter, uint32_t thread)
{
	struct part *part = rewriter->part;
	struct track *track = &part->timeline->threads.items[thread].track, fresh = { 0 };
	for (struct cursor cursor = { 0 }; track_next(track, &cursor);) {
		struct segment segment = cursor.segment;
		segment.start_ns = part_time(rewriter->joining, part, segment.start_ns);
		segment.end_ns = part_time(rewriter->joining, part, segment.end_ns);
		if (segment.state == STATE_BLOCKED)
			segment.other = waker_of(rewriter, thread, &cursor);
		else if (segment.state != STATE_UNKNOWN)
			segment.other += part->first.cpu;
		track_append(&fresh, &segment);
	}
	track_release(track);
	*track = fresh;
}

/* Returns false if its sender stays unknown. */
static bool rewrite_pickup(const struct joining *joining, const struct part *part,
			   struct pickup *pickup)
{
	struct message message = { .host = part->host, .sent_ns = pickup->sent_ns };
	if (pickup->sender != NO_INDEX)
		pickup->sender += part->first.thread;
	else if (messages_arrived(joining->messages, part->host, pickup->socket, pickup->arrived_ns,
				  &message))
		pickup->sender = sender_of(joining, &message);
	pickup->far_host = message.host;
	pickup->reader += part->first.thread;
	pickup->arrived_ns = part_time(joining, part, pickup->arrived_ns);
	pickup->read_ns = part_time(joining, part, pickup->read_ns);
	pickup->sent_ns =
		LESSER(clock_to_shared(joining->parts[message.host].clock, message.sent_ns),
		       pickup->arrived_ns);
	return pickup->sender != NO_INDEX;
}

void join_tracks(const struct joining *joining, struct part *part)
{
	struct timeline *own = part->timeline;
	VECTOR_EACH(stall, &own->tcp_stalls) {
		stall->thread += part->first.thread;
		stall->sender = index_after(part->first.thread, stall->sender);
	}
	VECTOR_SORT(&own->receipts, by_thread_and_time);
	VECTOR_RESERVE(&own->receipts, 1);
	struct rewriter rewriter = { joining, part, own->receipts.items,
				     .end = own->receipts.items + own->receipts.count };
	for (uint32_t i = 0; i < own->threads.count; i++)
		rewrite_track(&rewriter, i);
	map_release(&rewriter.stalls);
	size_t kept = 0;
	VECTOR_EACH(pickup, &own->pickups)
		if (rewrite_pickup(joining, part, pickup))
			own->pickups.items[kept++] = *pickup;
	own->pickups.count = kept;
}
