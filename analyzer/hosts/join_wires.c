/* The network between each two hosts, as a resource: how long messages take, and when it is full.
 */
#include "analyzer/hosts/join_parts.h"

void join_add_wires(const struct joining *joining)
{
	struct timeline *whole = joining->whole;
	const struct tier *tiers = whole->tiers.items;
	VECTOR_RESERVE(&whole->wires, joining->messages->pairs.count);
	VECTOR_EACH(pair, &joining->messages->pairs) {
		map_set(&whole->wire_by_hosts, map_pair(pair->hosts[0], pair->hosts[1]),
			whole->wires.count);
		VECTOR_PUSH(&whole->wires,
			    (struct wire){ whole->sources.count,
					   { pair->hosts[0], pair->hosts[1] },
					   .least_round_trip_ns = pair->least_round_trip_ns });
		AUTO(free)
		char *name = text_format("%s<->%s", tiers[joining->parts[pair->hosts[0]].tier].name,
					 tiers[joining->parts[pair->hosts[1]].tier].name);
		const char *kept = names_keep(&whole->names, span_of(name));
		VECTOR_PUSH(&whole->sources, (struct source){ KIND_NETWORK, kept, kept, NO_INDEX,
							      VECTOR_LAST(&whole->wires),
							      .operations = pair->messages });
	}
}

static void count_flight(struct timeline *whole, const struct flight *flight)
{
	struct thread *sender = &whole->threads.items[flight->sender];
	sender->flights = sender->flights ?: NEW(struct flights);
	VECTOR_PUSH(&sender->flights->sent, flight);
	struct wire *wire = &whole->wires.items[flight->wire];
	int side = wire_side_of(wire, sender->host);
	int64_t time_ns = flight->arrived_ns - flight->sent_ns;
	wire->least_ns[side] =
		wire->flights[side]++ ? LESSER(wire->least_ns[side], time_ns) : time_ns;
	wire->flight_ns[side] += time_ns;
}

/* In a pipeline, an answer need not be to the latest call. */
static bool takes_turns(const struct timeline *whole, const struct flight *flight)
{
	const struct traffic *caller = whole->threads.items[flight->waiter].traffic,
			     *callee = whole->threads.items[flight->sender].traffic;
	return caller && callee &&
	       RATIO(caller->piled_calls, caller->calls) < whole->policy->negligible_share &&
	       RATIO(callee->piled_requests, callee->requests) < whole->policy->negligible_share;
}

/*
 * A call that queues at its callee ends no wait there, so nothing else ties the answer to it.
 * However fast the callee, the answer comes no sooner than a round trip later.
 */
static void add_round_trip(struct timeline *whole, const struct flight *flight)
{
	int64_t trip_ns = whole->wires.items[flight->wire].least_round_trip_ns,
		call_ns = flight->arrived_ns - flight->asked_ns;
	if (flight->asked_ns && trip_ns < call_ns &&
	    RATIO(trip_ns, call_ns) >= whole->policy->core_share && takes_turns(whole, flight))
		VECTOR_PUSH(
			&whole->pickups,
			(struct pickup){ flight->asked_ns, flight->asked_ns + trip_ns,
					 flight->arrived_ns, flight->waiter, flight->waiter,
					 .far_host = whole->threads.items[flight->sender].host });
}

static void add_carrying(struct timeline *whole, uint32_t source, uint32_t host,
			 struct interval time)
{
	struct wire *wire =
		&whole->wires.items[whole->sources.items[source].wire - whole->wires.items];
	wire->carrying_ns[wire_side_of(wire, host)] += interval_ns(time);
	VECTOR_PUSH(&whole->sources.items[source].busy, time);
}

/* A writer that waits for the wire has more to send than it carries. */
static void add_writers_waits(struct timeline *whole, const struct thread *thread)
{
	for (struct cursor cursor = { 0 };
	     thread->waits[KIND_NETWORK] && track_next_wait(&thread->track, &cursor);) {
		const struct segment *wait = &cursor.segment;
		enum trigger trigger = thread_wait_facts(thread, &cursor).trigger;
		if (actor_is_thread(wait->other) || trigger)
			continue;
		if (whole->sources.items[actor_index(wait->other)].wire)
			add_carrying(whole, actor_index(wait->other), thread->host,
				     (struct interval){ wait->start_ns, wait->end_ns });
	}
}

/*
 * Distance delays all of a message alike. One that trickles in is being carried all the while, and
 * that shows a narrow link even where its queue never empties, and looks like distance.
 */
static void add_sends(struct timeline *whole, uint32_t sender)
{
	SCOPED(map_release) struct map work_by_wire = { 0 };
	const struct flight *before = NULL;
	uint32_t host = whole->threads.items[sender].host;
	bool went_on = false;
	VECTOR_EACH(each, &whole->threads.items[sender].flights->sent) {
		const struct flight *flight = *each;
		uint32_t source = whole->wires.items[flight->wire].source;
		bool goes_on = before && before->sent_ns == flight->sent_ns &&
			       before->waiter == flight->waiter;
		/* The first piece is taken to have needed as long as the second. */
		if (goes_on && !went_on)
			add_carrying(whole, source, host,
				     (struct interval){
					     GREATER(2 * before->arrived_ns - flight->arrived_ns,
						     flight->sent_ns),
					     before->arrived_ns });
		if (goes_on)
			add_carrying(whole, source, host,
				     (struct interval){ before->arrived_ns, flight->arrived_ns });
		else
			MAP_ITEM(&work_by_wire, &whole->work, source,
				 (struct work){ source, .thread = sender })
				->operations++;
		before = flight;
		went_on = goes_on;
	}
}

static void sum_busy_times(const struct timeline *whole, struct source *source)
{
	intervals_unite(&source->busy);
	VECTOR_EACH(interval, &source->busy)
		source->busy_ns += interval_overlap(*interval, whole->from_ns, whole->to_ns);
}

static int by_sending(const void *left, const void *right)
{
	const struct flight *a = *(const struct flight *const *)left,
			    *b = *(const struct flight *const *)right;
	return COMPARE(a->sent_ns, b->sent_ns)
		       ?: COMPARE(map_pair(a->waiter, a->wait), map_pair(b->waiter, b->wait));
}

void join_measure_wires(struct timeline *whole)
{
	VECTOR_EACH(thread, &whole->threads) {
		add_writers_waits(whole, thread);
		if (thread->flights)
			VECTOR_EACH(flight, &thread->flights->received) {
				count_flight(whole, flight);
				add_round_trip(whole, flight);
			}
	}
	VECTOR_EACH(thread, &whole->threads) {
		if (!thread->flights)
			continue;
		VECTOR_SORT(&thread->flights->sent, by_sending);
		add_sends(whole, thread - whole->threads.items);
	}
	VECTOR_EACH(wire, &whole->wires)
		sum_busy_times(whole, &whole->sources.items[wire->source]);
}
