/* What the bytes that crossed a link prove about the two clocks, and about the wire. */
#include <math.h>

#include "analyzer/hosts/matches.h"

/* For numbers that never fall, this walks through a sender's calls once. */
struct cursor {
	const struct end *sender;
	size_t at;
};

/* The latest call that began before the number. Bytes that no call was seen to send follow it. */
static const struct send *send_before(struct cursor *cursor, int64_t number)
{
	const struct send *sends = cursor->sender->sends.items;
	while (cursor->at < cursor->sender->sends.count &&
	       sends[cursor->at].end - sends[cursor->at].size < number)
		cursor->at++;
	return cursor->at ? &sends[cursor->at - 1] : NULL;
}

static uint64_t bound_data(const struct link *link, int side, struct bounds *bounds)
{
	const struct end *sender = link->sides[side].end, *receiver = link->sides[!side].end;
	struct cursor cursor = { sender, 0 };
	uint64_t messages = 0;
	VECTOR_EACH(arrival, &receiver->arrivals) {
		int64_t number = arrival->end + link->sides[side].shift;
		const struct send *send = send_before(&cursor, number);
		/* A FIN counts as a byte. */
		if (number <= sender->sent.low || number > sender->sent.high + 1)
			continue;
		messages++;
		if (send && send->earliest_ns != NO_TIME)
			bounds_add(bounds, send->earliest_ns, arrival->time_ns);
	}
	return messages;
}

/*
 * A byte that was acknowledged had arrived, which bounds a one-way stream from the other side.
 * The ACK can leave before its own arrival is logged, so the arrival before that one counts.
 */
static void bound_acks(const struct link *link, int side, struct bounds *bounds)
{
	const struct end *sender = link->sides[side].end, *receiver = link->sides[!side].end;
	const struct arrival *arrivals = receiver->arrivals.items;
	size_t at = 0;
	VECTOR_EACH(send, &sender->sends) {
		int64_t acked = send->end - send->pending - link->sides[side].shift;
		if (send->is_unsent || send->pending < 0 || acked > receiver->received.high)
			continue;
		while (at < receiver->arrivals.count && arrivals[at].end < acked)
			at++;
		if (at && arrivals[at - 1].end < acked)
			bounds_add(bounds, arrivals[at - 1].time_ns, send->returned_ns);
	}
}

/* What still lay in the socket when a call returned left after that. */
static void bound_unsent(const struct link *link, int side, struct bounds *bounds)
{
	const struct end *sender = link->sides[side].end, *receiver = link->sides[!side].end;
	const struct arrival *arrivals = receiver->arrivals.items;
	VECTOR_EACH(send, &sender->sends) {
		int64_t left = send->end - send->pending - link->sides[side].shift;
		if (!send->is_unsent || left < receiver->received.low)
			continue;
		size_t at = FIRST_WHERE(i, 0, receiver->arrivals.count, arrivals[i].end > left);
		if (at < receiver->arrivals.count)
			bounds_add(bounds, send->returned_ns, arrivals[at].time_ns);
	}
}

uint64_t link_bound(const struct link *link, struct bounds bounds[2])
{
	uint64_t messages = 0;
	for (int side = 0; side < 2; side++) {
		const struct end *own = link->sides[side].end, *other = link->sides[!side].end;
		messages += bound_data(link, side, &bounds[side]);
		bound_unsent(link, side, &bounds[side]);
		bound_acks(link, side, &bounds[!side]);
		/* A client is established before it sends the ACK that establishes the server. */
		if (own->is_new && other->is_new && !own->is_server && other->is_server) {
			bounds_add(&bounds[side], own->from_ns, other->from_ns);
			messages++;
		}
	}
	return messages;
}

/* From a send to the arrival of the next thing sent back, less the time that the other side took.
 */
static double least_round_trip_ns(const struct link *link, int side)
{
	const struct link_side *own = &link->sides[side], *other = &link->sides[!side];
	const struct arrival *requests = other->end->arrivals.items;
	struct cursor asked = { own->end, 0 }, answered = { other->end, 0 };
	double least_ns = INFINITY;
	size_t at = 0;
	VECTOR_EACH(arrival, &own->end->arrivals) {
		const struct send *answer = send_before(&answered, arrival->end + other->shift);
		while (answer && at < other->end->arrivals.count &&
		       requests[at].time_ns <= answer->earliest_ns)
			at++;
		const struct send *request =
			at && answer ? send_before(&asked, requests[at - 1].end + own->shift)
				     : NULL;
		if (!request || request->earliest_ns == NO_TIME)
			continue;
		double held_ns = (double)(answer->earliest_ns - requests[at - 1].time_ns);
		double trip_ns = (double)(arrival->time_ns - request->earliest_ns) - held_ns;
		/* The clocks may have drifted apart meanwhile. */
		if (held_ns >= 0 && trip_ns > 10 * MOST_DRIFT * held_ns)
			least_ns = LESSER(least_ns, trip_ns);
	}
	return least_ns;
}

void pair_measure(const struct matches *matches, struct traffic_pair *pair)
{
	double trip_ns = INFINITY;
	VECTOR_EACH(index, &pair->links) {
		const struct link *link = &matches->links.items[*index];
		pair->messages += link_bound(link, pair->bounds);
		trip_ns = fmin(trip_ns,
			       fmin(least_round_trip_ns(link, 0), least_round_trip_ns(link, 1)));
	}
	bounds_settle(&pair->bounds[0]);
	bounds_settle(&pair->bounds[1]);
	if (isinf(trip_ns))
		trip_ns = bounds_drifts(&pair->bounds[0], &pair->bounds[1]).room_ns;
	pair->round_trip_ns = isinf(trip_ns) || trip_ns < 0 ? 0 : llround(trip_ns);
}
