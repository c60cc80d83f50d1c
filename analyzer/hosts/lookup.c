/* Answers who sent what arrived. It changes nothing, so several threads may ask at once. */
#include "analyzer/hosts/matches.h"
#include "common/units.h"

/* A waking follows the arrival that causes it well within this, even in an emulator. */
#define WAKES_WITHIN_NS (5 * MILLISECOND)
/* A FIN wakes its reader first, and is logged as an arrival within this. */
#define LOGGED_WITHIN_NS MILLISECOND
/* Linux delays an ACK by 40 to 200 ms, in coarse ticks. */
#define LEAST_ACK_DELAY_NS (20 * MILLISECOND)
#define MOST_ACK_DELAY_NS (250 * MILLISECOND)
/* A send that reaches the wire within this was not held back. */
#define HANDLING_NS (2 * MILLISECOND)

enum {
	LARGEST_SEGMENT_BYTES = 9000,
	/* A call that sends more takes long enough to tell its parts apart. */
	LONG_SEND_BYTES = 64 << 10
};

/* A link, as the side that receives sees it. */
struct view {
	const struct ends *ends;
	const struct end *own, *peer;
	const struct clock *own_clock, *peer_clock;
	uint32_t peer_host;
	int64_t shift; /* From own numbers of what was received to the peer's. */
	int64_t round_trip_ns;
};

static const struct ends *ends_of(const struct messages *messages, uint32_t host)
{
	const struct matches *matches = messages->matches;
	return &matches->hosts[matches->by_joined.items[host]].ends;
}

/* Of several links with one socket, it takes the one in which the number was sent. */
static bool view_of(const struct messages *messages, uint32_t host, uint32_t end, int64_t number,
		    struct view *view)
{
	const struct matches *matches = messages->matches;
	const struct ends *ends = ends_of(messages, host);
	const struct end *own = end == NO_INDEX ? NULL : &ends->all.items[end];
	bool is_found = false;
	for (uint32_t at = own ? own->first_link : NO_INDEX; at != NO_INDEX;) {
		const struct link *link = &matches->links.items[at];
		int side = link->sides[1].end == own;
		const struct link_side *peer = &link->sides[!side];
		uint32_t peer_host = matches->hosts[peer->host].joined;
		if (peer_host == NO_INDEX || matches->pairs.items[link->pair].is_ignored)
			return false;
		if (!is_found || (number + peer->shift > peer->end->sent.low &&
				  number + peer->shift <= peer->end->sent.high))
			*view = (struct view){ ends,
					       own,
					       peer->end,
					       &messages->hosts.items[host].clock,
					       &messages->hosts.items[peer_host].clock,
					       peer_host,
					       peer->shift,
					       matches->pairs.items[link->pair].round_trip_ns };
		is_found = true;
		at = link->sides[side].next_link;
	}
	return is_found;
}

/* The latest of the peer's times that is not after one's own. */
static int64_t peer_time(const struct view *view, int64_t own_ns)
{
	int64_t shared_ns = clock_to_shared(view->own_clock, own_ns);
	int64_t peer_ns = clock_to_own(view->peer_clock, shared_ns);
	while (clock_to_shared(view->peer_clock, peer_ns) > shared_ns)
		peer_ns--;
	return peer_ns;
}

static struct message message_of(const struct view *view, enum message_kind kind, int32_t tid,
				 int64_t sent_ns, int64_t arrived_ns)
{
	int64_t latest_ns = peer_time(view, arrived_ns);
	return (struct message){ .kind = kind,
				 .host = view->peer_host,
				 .tid = tid,
				 .socket = view->peer->socket,
				 .sent_ns = LESSER(sent_ns, latest_ns) };
}

/* For what no event shows being sent. */
static struct message unseen_message(const struct view *view, enum message_kind kind,
				     int64_t arrived_ns)
{
	return message_of(view, kind, 0, peer_time(view, arrived_ns - view->round_trip_ns / 2),
			  arrived_ns);
}

static bool was_resent(const struct view *view, int64_t number, int64_t sent_ns, int64_t arrived_ns)
{
	const struct resend *resends = view->peer->resends.items;
	int64_t latest_ns = peer_time(view, arrived_ns) + view->round_trip_ns / 2;
	size_t at = FIRST_WHERE(i, 0, view->peer->resends.count, resends[i].time_ns > latest_ns);
	/* A timer's probe sends the last segment, and the answer to that brings the lost one. */
	return at && resends[at - 1].time_ns > sent_ns &&
	       resends[at - 1].start + resends[at - 1].size >= number;
}

/* Whatever it sends carries an ACK. */
static bool sent_between(const struct end *end, int64_t from_ns, int64_t to_ns)
{
	const struct send *sends = end->sends.items;
	size_t at = FIRST_WHERE(i, 0, end->sends.count, sends[i].returned_ns > from_ns);
	return at < end->sends.count && sends[at].returned_ns - sends[at].lead_ns < to_ns;
}

/*
 * A timer of the receiver's sent an ACK a round trip before. No event names its socket, but this
 * one owed an ACK for as long as that timer runs.
 */
static bool waited_for_ack(const struct view *view, const struct arrival *arrival, int64_t sent_ns)
{
	const int64_t *acks = view->ends->delayed_acks.items;
	size_t at = FIRST_WHERE(i, 0, view->ends->delayed_acks.count, acks[i] > arrival->time_ns);
	if (!at || arrival->follows_gap || arrival == view->own->arrivals.items)
		return false;
	int64_t ack_ns = acks[at - 1], owed_ns = ack_ns - arrival[-1].time_ns;
	return arrival->time_ns - ack_ns <= 2 * view->round_trip_ns + owed_ns / 2 &&
	       owed_ns >= LEAST_ACK_DELAY_NS && owed_ns <= MOST_ACK_DELAY_NS &&
	       !sent_between(view->own, arrival[-1].time_ns, ack_ns) &&
	       peer_time(view, ack_ns) - sent_ns > HANDLING_NS;
}

/* Nagle's algorithm holds back less than a segment: short sends, or the tail of a longer one. */
static bool may_be_held(const struct view *view, const struct send *send, int64_t number,
			int64_t arrived_ns)
{
	const struct send *sends = view->peer->sends.items;
	int64_t left_ns = peer_time(view, arrived_ns - view->round_trip_ns);
	size_t at = FIRST_WHERE(i, send - sends + 1, view->peer->sends.count,
				sends[i].returned_ns > left_ns);
	return sends[at - 1].end - number < LARGEST_SEGMENT_BYTES &&
	       (!send->lead_ns || number > send->end - send->size + 1);
}

static int64_t time_of_byte(const struct send *send, int64_t number)
{
	double ahead = send->size > LONG_SEND_BYTES ? RATIO(send->end - number, send->size) : 1;
	return GREATER(send->returned_ns - (int64_t)(ahead * send->lead_ns), send->earliest_ns);
}

static int64_t first_byte_of(const struct end *end, const struct arrival *arrival)
{
	return (arrival == end->arrivals.items ? end->received.low : arrival[-1].end) + 1;
}

/* Of all that arrived at once, the first byte is what the receiver had been waiting for. */
static struct message data_message(const struct view *view, const struct arrival *arrival,
				   int64_t arrived_ns)
{
	const struct end *peer = view->peer;
	int64_t first = first_byte_of(view->own, arrival) + view->shift;
	int64_t last = arrival->end + view->shift;
	int64_t number = arrival->follows_gap ? last : first;
	const struct send *send = end_send_of(peer, number) ?: end_send_of(peer, last);
	if (!send) {
		bool is_close = first == last && last >= peer->sent.high &&
				arrival == VECTOR_LAST(&view->own->arrivals);
		struct message unseen = unseen_message(view, MESSAGE_DATA, arrived_ns);
		return is_close ? message_of(view, MESSAGE_CLOSE, peer->last_tid,
					     GREATER(unseen.sent_ns, peer->used_ns), arrived_ns)
				: unseen;
	}
	number = GREATER(number, send->end - send->size);
	struct message message =
		message_of(view, MESSAGE_DATA, send->tid, time_of_byte(send, number), arrived_ns);
	if (was_resent(view, number, message.sent_ns, arrived_ns))
		message.delay = DELAY_RETRANSMIT;
	else if (may_be_held(view, send, number, arrived_ns) &&
		 waited_for_ack(view, arrival, message.sent_ns))
		message.delay = DELAY_NAGLE;
	return message;
}

static struct message handshake_message(const struct view *view)
{
	const struct end *own = view->own, *peer = view->peer;
	if (!own->is_server) {
		struct message message = unseen_message(view, MESSAGE_HANDSHAKE, own->from_ns);
		message.delay = own->resent_syn ? DELAY_RETRANSMIT : DELAY_NONE;
		return message;
	}
	return peer->is_new ? message_of(view, MESSAGE_CONNECT, peer->first_tid, peer->from_ns,
					 own->from_ns)
			    : unseen_message(view, MESSAGE_CONNECT, own->from_ns);
}

static bool is_just_before(int64_t time_ns, int64_t woken_ns)
{
	return time_ns <= woken_ns && woken_ns - time_ns <= WAKES_WITHIN_NS;
}

static uint32_t admitted_end(const struct ends *ends, uint64_t listener, int64_t woken_ns)
{
	const struct admission *all = ends->admissions.items;
	size_t at = FIRST_WHERE(i, 0, ends->admissions.count,
				all[i].listener > listener ||
					(all[i].listener == listener && all[i].time_ns > woken_ns));
	return at && all[at - 1].listener == listener &&
			       is_just_before(all[at - 1].time_ns, woken_ns)
		       ? all[at - 1].end
		       : NO_INDEX;
}

static const struct arrival *arrival_behind(const struct end *end, int64_t woken_ns)
{
	const struct arrival *all = end->arrivals.items;
	size_t at = FIRST_WHERE(i, 0, end->arrivals.count, all[i].time_ns > woken_ns);
	int64_t since_ns = at            ? woken_ns - all[at - 1].time_ns
			   : end->is_new ? woken_ns - end->from_ns
					 : INT64_MAX;
	if (at + 1 == end->arrivals.count &&
	    all[at].time_ns - woken_ns < LESSER(since_ns, LOGGED_WITHIN_NS))
		return &all[at];
	return at && since_ns <= WAKES_WITHIN_NS ? &all[at - 1] : NULL;
}

bool messages_arrived(const struct messages *messages, uint32_t host, uint64_t socket,
		      int64_t woken_ns, struct message *message_out)
{
	const struct ends *ends = ends_of(messages, host);
	uint32_t index = ends_find(ends, socket, woken_ns);
	const struct arrival *arrival = NULL;
	if (index == NO_INDEX) {
		index = admitted_end(ends, socket, woken_ns);
	} else {
		const struct end *end = &ends->all.items[index];
		arrival = arrival_behind(end, woken_ns);
		if (!arrival && !(end->is_new && is_just_before(end->from_ns, woken_ns)))
			return false;
	}
	struct view view;
	if (!view_of(messages, host, index, arrival ? arrival->end : 0, &view))
		return false;
	*message_out = arrival ? data_message(&view, arrival, LESSER(arrival->time_ns, woken_ns))
			       : handshake_message(&view);
	return true;
}

/*
 * For how long between the two times nothing arrived while much lay unread, which shows that the
 * window was shut. *read_out gets the latest read after which more came.
 */
static int64_t time_shut_ns(const struct end *end, int64_t from_ns, int64_t to_ns,
			    const struct late_read **read_out)
{
	const struct arrival *arrivals = end->arrivals.items;
	const struct late_read *reads = end->late_reads.items;
	size_t at = FIRST_WHERE(i, 0, end->arrivals.count, arrivals[i].time_ns > from_ns);
	int64_t shut_ns = 0;
	for (int64_t since_ns = from_ns; since_ns < to_ns; at++) {
		int64_t next_ns =
			at < end->arrivals.count ? LESSER(arrivals[at].time_ns, to_ns) : to_ns;
		size_t read = FIRST_WHERE(i, 0, end->late_reads.count, reads[i].time_ns > next_ns);
		if (read && reads[read - 1].time_ns > since_ns) {
			*read_out = &reads[read - 1];
			shut_ns += reads[read - 1].time_ns - since_ns;
		}
		since_ns = next_ns;
	}
	return shut_ns;
}

bool messages_made_room(const struct messages *messages, uint32_t host, uint64_t socket,
			int64_t since_ns, int64_t woken_ns, struct message *message_out)
{
	struct view view;
	if (!view_of(messages, host, ends_find(ends_of(messages, host), socket, woken_ns), 0,
		     &view))
		return false;
	int64_t from_ns = peer_time(&view, since_ns), to_ns = peer_time(&view, woken_ns);
	const struct late_read *read = NULL;
	int64_t shut_ns = time_shut_ns(view.peer, from_ns, to_ns, &read);
	*message_out = read && 2 * shut_ns > to_ns - from_ns
			       ? message_of(&view, MESSAGE_READ, read->tid, read->time_ns, woken_ns)
			       : unseen_message(&view, MESSAGE_ACK, woken_ns);
	return true;
}

bool messages_peer_of(const struct messages *messages, uint32_t host, uint64_t socket,
		      struct message *message_out)
{
	struct view view;
	if (!view_of(messages, host, ends_find(ends_of(messages, host), socket, INT64_MAX), 0,
		     &view))
		return false;
	*message_out = (struct message){ .host = view.peer_host, .socket = view.peer->socket };
	return true;
}

void messages_list(const struct messages *messages, uint32_t host, delivery_vector *deliveries)
{
	const struct ends *ends = ends_of(messages, host);
	VECTOR_EACH(end, &ends->all) {
		uint32_t index = end - ends->all.items;
		struct view view;
		if (end->is_new && view_of(messages, host, index, 0, &view))
			VECTOR_PUSH(deliveries, (struct delivered){ handshake_message(&view), host,
								    end->socket, end->from_ns, 0 });
		VECTOR_EACH(arrival, &end->arrivals)
			if (view_of(messages, host, index, arrival->end, &view))
				VECTOR_PUSH(
					deliveries,
					(struct delivered){
						data_message(&view, arrival, arrival->time_ns),
						host, end->socket, arrival->time_ns,
						arrival->end - first_byte_of(end, arrival) + 1 });
	}
}
