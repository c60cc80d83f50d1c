#include "recorder/bpf/ring.h"

#include <stdatomic.h>

#include "common/units.h"
#include "recorder/bpf/signs.h"
#include "recorder/bpf/texts.h"
#include "recorder/packer.h"

enum {
	CHUNK_UNITS = 8 << 10,
	/* The ring must hold what comes between two turns, even on the fastest CPU. */
	MOST_SLOTS_A_MS = 4 << 10,
	/* A longer turn would be felt by the thread that it takes the CPU from. */
	LONGEST_INTERVAL_MS = 50,
	/* How long the end of a file waits for a writer that was preempted. */
	PATIENCE_MS = 200,
	/* On a busy server, level 1 takes 60 ns an event in place of 36, to save a quarter. */
	COMPRESSION_LEVEL = -5,
};

/* Times and events are compressed apart, since only the events repeat. */
struct event_ring {
	struct buffer buffer;
	struct ring_state *state;
	const struct slot *slots;
	uint32_t ring_bits;
	const struct kernel_names *names;
	uint64_t tail;
	int64_t latest_ns;
	_Atomic uint64_t saved, lost;

	struct packer packer;
	size_t unit_count, time_bytes, event_count;
	struct packed_event units[CHUNK_UNITS + 1 + PACKED_MOST_UNITS];
	uint8_t times[(CHUNK_UNITS + 1) * VARINT_MAX_SIZE];
};

static const struct slot *slot_at(const struct event_ring *ring, uint64_t position)
{
	return &ring->slots[position & ((UINT64_C(1) << ring->ring_bits) - 1)];
}

/* One that interrupted another may be in the ring first with the later time. */
static void put_time(struct event_ring *ring, int64_t time_ns)
{
	time_ns = GREATER(time_ns, ring->latest_ns);
	ring->time_bytes = varint_write(ring->times + ring->time_bytes, time_ns - ring->latest_ns) -
			   ring->times;
	ring->latest_ns = time_ns;
}

static void take_event(struct event_ring *ring, const struct slot *slot)
{
	struct packed_event *event = &ring->units[ring->unit_count];
	*event = slot->event;
	size_t units = LESSER(event->flags >> PACKED_TEXT_SHIFT, PACKED_MOST_UNITS);
	for (size_t i = 1; i <= units; i++)
		event[i] = slot_at(ring, ring->tail + i)->event;
	ring->tail += 1 + units;
	if (ring->buffer.trail)
		signs_add_event(ring->buffer.trail, ring->latest_ns, event);
	if (texts_concern(event->type))
		texts_finish((struct worded_event *)event, ring->names);
	if (event->type == PACKED_LOSS)
		ring->lost += event->wide;
	else
		ring->event_count += event->type == PACKED_NET_LOOP ? 3 : 1;
	ring->unit_count += 1 + (event->flags >> PACKED_TEXT_SHIFT);
}

enum stop {
	STOP_CHUNK_IS_FULL,
	STOP_TIME_IS_UP,
	STOP_RING_IS_EMPTY,
	STOP_SLOT_IS_OPEN, /* A writer has reserved it, and not yet filled it. */
};

static enum stop take_events(struct event_ring *ring, int64_t until_ns)
{
	uint64_t head = __atomic_load_n(&ring->state->head, __ATOMIC_ACQUIRE);
	while (ring->tail != head) {
		if (ring->unit_count >= CHUNK_UNITS)
			return STOP_CHUNK_IS_FULL;
		const struct slot *slot = slot_at(ring, ring->tail);
		uint64_t stamp = __atomic_load_n(&slot->stamp, __ATOMIC_ACQUIRE);
		if ((stamp & 1) != ring_lap(ring->tail, ring->ring_bits))
			return STOP_SLOT_IS_OPEN;
		if ((int64_t)(stamp >> 1) >= until_ns)
			return STOP_TIME_IS_UP;
		put_time(ring, (int64_t)(stamp >> 1));
		take_event(ring, slot);
	}
	return ring->unit_count >= CHUNK_UNITS ? STOP_CHUNK_IS_FULL : STOP_RING_IS_EMPTY;
}

static void put_loss(struct event_ring *ring, int64_t until_ns, uint64_t count)
{
	put_time(ring, until_ns);
	ring->units[ring->unit_count++] = (struct packed_event){ PACKED_LOSS, .wide = count };
	ring->lost += count;
	if (ring->buffer.trail)
		trail_add_loss(ring->buffer.trail, until_ns);
}

/* The next event would tell of a loss, but none may come before this turn's promise is made. */
static void take_unreported_loss(struct event_ring *ring, int64_t until_ns)
{
	uint64_t count = __atomic_exchange_n(&ring->state->unreported, 0, __ATOMIC_ACQ_REL);
	/* If the ring filled while we were preempted, the gap comes after what it now holds. */
	if (__atomic_load_n(&ring->state->head, __ATOMIC_ACQUIRE) != ring->tail)
		__atomic_fetch_add(&ring->state->unreported, count, __ATOMIC_ACQ_REL);
	else if (count)
		put_loss(ring, until_ns, count);
}

static struct error *put_chunk(struct event_ring *ring, int64_t complete_ns, int64_t from_ns,
			       byte_vector *fields)
{
	fields_put_number(fields, complete_ns);
	fields_put_number(fields, from_ns);
	TRY(packer_put(&ring->packer, ring->times, ring->time_bytes, fields));
	return packer_put(&ring->packer, ring->units, ring->unit_count * sizeof(*ring->units),
			  fields);
}

static struct error *pack(struct buffer *buffer, struct turn *turn, byte_vector *fields)
{
	struct event_ring *ring = (struct event_ring *)buffer;
	int64_t from_ns = ring->latest_ns;
	uint64_t first = ring->tail;
	ring->unit_count = ring->time_bytes = ring->event_count = 0;
	enum stop stop = take_events(ring, turn->until_ns);
	for (int ms = 0; stop == STOP_SLOT_IS_OPEN && turn->ends_file && ms < PATIENCE_MS; ms++) {
		usleep(1000);
		stop = take_events(ring, turn->until_ns);
	}
	if (stop == STOP_RING_IS_EMPTY)
		take_unreported_loss(ring, turn->until_ns);
	/* That gap began before the turn's end, and so is in this file even if its end is not. */
	if (stop == STOP_TIME_IS_UP && slot_at(ring, ring->tail)->event.type == PACKED_LOSS)
		put_loss(ring, turn->until_ns, 1);
	__atomic_store_n(&ring->state->tail, ring->tail, __ATOMIC_RELEASE);
	ring->saved += ring->event_count;
	turn->bytes += (ring->tail - first) * sizeof(struct slot);
	turn->is_done = stop != STOP_CHUNK_IS_FULL;
	bool has_all = stop == STOP_TIME_IS_UP || stop == STOP_RING_IS_EMPTY;
	int64_t complete_ns = has_all ? turn->until_ns : ring->latest_ns;
	if (buffer->trail)
		trail_publish(buffer->trail, complete_ns);
	return put_chunk(ring, complete_ns, from_ns, fields);
}

/* A file ends exactly at its time, so the next repeats nothing. */
static struct error *pack_seam(struct buffer *buffer, byte_vector *fields)
{
	struct event_ring *ring = (struct event_ring *)buffer;
	ring->unit_count = ring->time_bytes = 0;
	return put_chunk(ring, 0, 0, fields);
}

static struct buffer_counts counts(const struct buffer *buffer)
{
	const struct event_ring *ring = (const struct event_ring *)buffer;
	return (struct buffer_counts){ ring->saved, ring->lost };
}

static void close_ring(struct buffer *buffer)
{
	packer_release(&((struct event_ring *)buffer)->packer);
	free(buffer);
}

struct buffer *event_ring_open(struct ring_state *state, const struct slot *slots,
			       uint32_t ring_bits, const struct kernel_names *names)
{
	struct event_ring *ring = NEW(struct event_ring);
	int interval_ms = LESSER((1 << ring_bits) / MOST_SLOTS_A_MS, LONGEST_INTERVAL_MS);
	ring->buffer = (struct buffer){ -1,        interval_ms, SECTION_EVENTS,     pack,
					pack_seam, counts,      .close = close_ring };
	ring->packer.level = COMPRESSION_LEVEL;
	ring->state = state;
	ring->slots = slots;
	ring->ring_bits = ring_bits;
	ring->names = names;
	return &ring->buffer;
}
