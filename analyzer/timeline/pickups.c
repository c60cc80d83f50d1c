#include "analyzer/timeline/pickups.h"

/* Beyond this many, what arrives unread counts as part of the arrival before. */
#define MOST_UNREAD 1024
/* Unacknowledged bytes are counted exactly up to at least this, and then rounded up to a KiB. */
#define EXACT_BYTES ((int64_t)(16 * KIB))

/* An arrival that has not all been read. Each is linked to the next on its socket. */
struct parcel {
	int64_t time_ns;
	uint32_t end, written; /* TCP's sequence numbers: its last byte, and our own by then. */
	uint32_t next;
	bool is_shown; /* By a wait, or by a pickup. */
};

struct inbox {
	uint32_t first, last, count;
	uint32_t caller, round; /* Of the call that is open; round is 0 if none is. */
	uint32_t gaps;          /* That had passed when it was last used. */
	bool has_read;          /* Since the latest send. */
	bool overlaps;          /* The latest turn did. */
};

/* A thread that makes several calls, and no more until it has every answer, needs them all. */
struct reader {
	uint32_t socket; /* That it read last, or NO_INDEX. */
	uint32_t round, calls, answers;
	bool is_mixed;        /* It did other work in this round. */
	bool has_interleaved; /* Since this round began. */
	VECTOR(struct pickup) pending;
};

struct pickups {
	struct builder *builder;
	VECTOR(struct inbox) inboxes;  /* By socket. */
	VECTOR(struct reader) readers; /* By thread. */
	VECTOR(struct parcel) parcels;
	index_vector free_parcels;
	uint32_t gaps;
};

struct pickups *pickups_new(struct builder *builder)
{
	struct pickups *pickups = NEW(struct pickups);
	pickups->builder = builder;
	return pickups;
}

void pickups_free(struct pickups *pickups)
{
	VECTOR_EACH(reader, &pickups->readers)
		free(reader->pending.items);
	free(pickups->inboxes.items);
	free(pickups->readers.items);
	free(pickups->parcels.items);
	free(pickups->free_parcels.items);
	free(pickups);
}

static struct parcel *first_of(const struct pickups *pickups, const struct inbox *inbox)
{
	return inbox->count ? &pickups->parcels.items[inbox->first] : NULL;
}

static void drop_first(struct pickups *pickups, struct inbox *inbox)
{
	VECTOR_PUSH(&pickups->free_parcels, inbox->first);
	inbox->first = pickups->parcels.items[inbox->first].next;
	inbox->count--;
}

static struct inbox *inbox_of(struct pickups *pickups, uint32_t socket)
{
	while (pickups->inboxes.count <= socket)
		VECTOR_PUSH(&pickups->inboxes, (struct inbox){ 0 });
	struct inbox *inbox = &pickups->inboxes.items[socket];
	if (inbox->gaps == pickups->gaps)
		return inbox;
	while (inbox->count)
		drop_first(pickups, inbox);
	*inbox = (struct inbox){ .gaps = pickups->gaps };
	return inbox;
}

static struct reader *reader_of(struct pickups *pickups, uint32_t thread)
{
	while (pickups->readers.count <= thread)
		VECTOR_PUSH(&pickups->readers, (struct reader){ .socket = NO_INDEX, .round = 1 });
	return &pickups->readers.items[thread];
}

/* Sequence numbers wrap. */
static bool is_after(uint32_t number, uint32_t other)
{
	return (int32_t)(number - other) > 0;
}

void pickups_note_arrival(struct pickups *pickups, uint32_t socket, const struct event *event)
{
	struct inbox *inbox = inbox_of(pickups, socket);
	if (inbox->count == (event->number < 0 ? 1 : MOST_UNREAD)) {
		pickups->parcels.items[inbox->last].end = (uint32_t)event->address;
		return;
	}
	if (!pickups->free_parcels.count) {
		VECTOR_PUSH(&pickups->free_parcels, pickups->parcels.count);
		VECTOR_PUSH(&pickups->parcels, (struct parcel){ 0 });
	}
	uint32_t index = pickups->free_parcels.items[--pickups->free_parcels.count];
	pickups->parcels.items[index] = (struct parcel){ event->time_ns, (uint32_t)event->address,
							 .written = (uint32_t)event->number };
	*(inbox->count ? &pickups->parcels.items[inbox->last].next : &inbox->first) = index;
	inbox->last = index;
	inbox->count++;
}

void pickups_note_waking(struct pickups *pickups, uint32_t socket)
{
	const struct inbox *inbox = inbox_of(pickups, socket);
	if (inbox->count)
		pickups->parcels.items[inbox->last].is_shown = true;
}

/*
 * A peer that takes turns has acknowledged our last message by the time that we read its next, and
 * sends no other until this one is written.
 */
bool pickups_note_send(struct pickups *pickups, uint32_t socket, const struct event *event)
{
	struct inbox *inbox = inbox_of(pickups, socket);
	if (!inbox->has_read || event->number < 0)
		return false;
	const struct parcel *unread = first_of(pickups, inbox);
	int64_t unacked = event->other - (event->other > EXACT_BYTES ? (int64_t)KIB : 0);
	inbox->has_read = false;
	inbox->overlaps = unacked > event->size ||
			  (unread && !is_after(unread->written,
					       (uint32_t)event->number - (uint32_t)event->size));
	return inbox->overlaps;
}

void pickups_note_call(struct pickups *pickups, uint32_t socket, uint32_t thread)
{
	struct reader *reader = reader_of(pickups, thread);
	if (reader->answers) {
		reader->round++;
		reader->calls = reader->answers = reader->pending.count = 0;
		reader->is_mixed = reader->has_interleaved;
		reader->has_interleaved = false;
	}
	reader->calls++;
	struct inbox *inbox = inbox_of(pickups, socket);
	inbox->caller = thread;
	inbox->round = reader->round;
}

void pickups_note_interleaving(struct pickups *pickups, uint32_t thread)
{
	struct reader *reader = reader_of(pickups, thread);
	reader->is_mixed = reader->has_interleaved = true;
}

/* When the read's first byte arrived; or 0, if that is unknown or is shown already. */
static int64_t take_parcels(struct pickups *pickups, struct inbox *inbox, const struct event *event)
{
	bool is_tcp = event->number >= 0;
	uint32_t end = (uint32_t)event->address, start = end - (uint32_t)event->size;
	while (is_tcp && inbox->count && !is_after(first_of(pickups, inbox)->end, start))
		drop_first(pickups, inbox);
	struct parcel *first = first_of(pickups, inbox);
	if (!first)
		return 0;
	int64_t arrived_ns = first->is_shown ? 0 : first->time_ns;
	first->is_shown = true;
	while (inbox->count && (!is_tcp || !is_after(first_of(pickups, inbox)->end, end)))
		drop_first(pickups, inbox);
	return arrived_ns;
}

/* pickup is NULL for an answer that needs none. */
static void take_answer(struct pickups *pickups, struct reader *reader, const struct pickup *pickup)
{
	if (pickup && reader->calls > 1)
		VECTOR_PUSH(&reader->pending, *pickup);
	if (reader->answers < reader->calls || reader->is_mixed)
		return;
	VECTOR_EACH(each, &reader->pending)
		VECTOR_PUSH(&pickups->builder->timeline->pickups, *each);
	reader->pending.count = 0;
}

void pickups_note_read(struct pickups *pickups, uint32_t socket, const struct event *event,
		       struct pickup pickup)
{
	struct builder *builder = pickups->builder;
	struct inbox *inbox = inbox_of(pickups, socket);
	struct reader *reader = reader_of(pickups, pickup.reader);
	pickup.sent_ns = pickup.arrived_ns = take_parcels(pickups, inbox, event);
	pickup.read_ns = event->time_ns;
	bool counts = pickup.arrived_ns && builder_in_window(builder) &&
		      (pickup.sender != NO_INDEX || builder->options->host);
	bool is_in_pipeline = inbox->overlaps && reader->socket == socket;
	if (counts && is_in_pipeline)
		VECTOR_PUSH(&builder->timeline->pickups, pickup);
	if (inbox->round) {
		reader->answers++;
		reader->is_mixed |= inbox->caller != pickup.reader || inbox->round != reader->round;
		take_answer(pickups, reader, counts && !is_in_pipeline ? &pickup : NULL);
	}
	inbox->round = 0;
	inbox->has_read = true;
	reader->socket = socket;
}

void pickups_forget(struct pickups *pickups)
{
	pickups->gaps++;
}

static int by_sending(const void *left, const void *right)
{
	const struct pickup *a = left, *b = right;
	return COMPARE(a->sent_ns, b->sent_ns) ?: COMPARE(a->read_ns, b->read_ns) ?: COMPARE(a->reader, b->reader);
}

void timeline_sort_pickups(struct timeline *timeline)
{
	VECTOR_SORT(&timeline->pickups, by_sending);
}
