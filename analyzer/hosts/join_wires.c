/* The network between each two hosts, as a resource: how long messages take, and when they queue. */
#include "analyzer/hosts/join_parts.h"

/* A message is late if it takes this much longer than the quickest round trip. */
#define LATE_BY_NS MILLISECOND

void join_add_wires(const struct joining *joining)
{
	struct timeline *whole = joining->whole;
	const struct joined_host *hosts = joining->messages->hosts.items;
	VECTOR_RESERVE(&whole->wires, joining->messages->pairs.count);
	VECTOR_EACH(pair, &joining->messages->pairs) {
		map_set(&whole->wire_by_hosts, map_pair(pair->hosts[0], pair->hosts[1]),
			whole->wires.count);
		VECTOR_PUSH(&whole->wires,
			    (struct wire){ whole->sources.count,
					   { pair->hosts[0], pair->hosts[1] },
					   .least_round_trip_ns = pair->least_round_trip_ns });
		AUTO(free)
		char *name = text_format("%s<->%s", hosts[pair->hosts[0]].input->name,
					 hosts[pair->hosts[1]].input->name);
		const char *kept = names_keep(&whole->names, span_of(name));
		VECTOR_PUSH(&whole->sources,
			    (struct source){ KIND_NETWORK, kept, kept,
					     NO_INDEX, VECTOR_LAST(&whole->wires),
					     .operations = pair->messages });
	}
}

static void count_flight(struct timeline *whole, const struct flight *flight, int64_t arrived_ns)
{
	struct thread *sender = &whole->threads.items[flight->sender];
	sender->flights = sender->flights ?: NEW(struct flights);
	VECTOR_PUSH(&sender->flights->sent, flight);
	struct wire *wire = &whole->wires.items[flight->wire];
	int side = wire_side_of(wire, sender->host);
	int64_t time_ns = arrived_ns - flight->sent_ns;
	wire->least_ns[side] = wire->flights[side]++ ? LESSER(wire->least_ns[side], time_ns) : time_ns;
	wire->flight_ns[side] += time_ns;
	int64_t due_ns = flight->sent_ns + wire->least_round_trip_ns;
	if (arrived_ns > due_ns + LATE_BY_NS)
		VECTOR_PUSH(&whole->sources.items[wire->source].busy,
			    (struct interval){ due_ns, arrived_ns });
}

/* A writer that waits for the wire has more to send than it carries. */
static void count_waits(struct timeline *whole, const struct thread *thread)
{
	if (!thread->flights && !thread->waits[KIND_NETWORK])
		return;
	for (struct cursor cursor = { 0 }; track_next_wait(&thread->track, &cursor);) {
		const struct segment *wait = &cursor.segment;
		const struct flight *flight = thread_flight(thread, &cursor);
		if (flight)
			count_flight(whole, flight, wait->end_ns);
		if (actor_is_thread(wait->other) || thread_wait_facts(thread, &cursor).trigger)
			continue;
		struct source *source = &whole->sources.items[actor_index(wait->other)];
		if (source->wire)
			VECTOR_PUSH(&source->busy, (struct interval){ wait->start_ns, wait->end_ns });
	}
}

static int by_start(const void *left, const void *right)
{
	return COMPARE(((const struct interval *)left)->start_ns,
		       ((const struct interval *)right)->start_ns);
}

static void unite_busy_times(const struct timeline *whole, struct source *source)
{
	interval_vector *busy = &source->busy;
	VECTOR_SORT(busy, by_start);
	size_t kept = 0;
	VECTOR_EACH(next, busy) {
		struct interval *last = kept ? &busy->items[kept - 1] : NULL;
		if (last && next->start_ns <= last->end_ns)
			last->end_ns = GREATER(last->end_ns, next->end_ns);
		else
			busy->items[kept++] = *next;
	}
	busy->count = kept;
	VECTOR_EACH(interval, busy)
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
	VECTOR_EACH(thread, &whole->threads)
		count_waits(whole, thread);
	VECTOR_EACH(thread, &whole->threads)
		if (thread->flights)
			VECTOR_SORT(&thread->flights->sent, by_sending);
	VECTOR_EACH(wire, &whole->wires)
		unite_busy_times(whole, &whole->sources.items[wire->source]);
}
