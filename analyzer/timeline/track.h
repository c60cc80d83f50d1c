/*
 * What one thread, or one CPU, did: an unbroken series of segments. They are
 * packed to about five bytes each, and can be read in both directions.
 */
#pragma once

#include "common/fields.h"
#include "common/memory.h"

enum state {
	STATE_RUNNING,
	STATE_RUNNABLE,
	STATE_BLOCKED,
	STATE_UNKNOWN,
	STATE_COUNT,
};

enum {
	SEGMENT_OPEN_START = 1, /* The wait began before we could see. */
	SEGMENT_OPEN_END = 2,   /* We did not see what ended it. */
	SEGMENT_UNINTERRUPTIBLE = 4,
	/* Since the wait before this one, the thread did next to nothing and woke nobody. */
	SEGMENT_RETRY = 8,
	SEGMENT_PREEMPTED = 16, /* Runnable because the CPU was taken from it. */
	SEGMENT_SPIN = 32,      /* Marked as a wait, though the thread kept its CPU. */
	SEGMENT_BURST = 64,     /* For a thread: it had woken another just before. */
	SEGMENT_BY_PACKET = 64, /* For a timer: it sent a packet, and that woke the thread. */
	SEGMENT_OPEN = SEGMENT_OPEN_START | SEGMENT_OPEN_END,
};

struct segment {
	int64_t start_ns, end_ns;
	enum state state;
	uint32_t flags;
	/*
	 * Blocked: the waker, an actor. Running or runnable: the CPU. On a CPU's
	 * track, running gives the thread and blocked means idle.
	 */
	uint32_t other;
};

struct checkpoint {
	int64_t start_ns;
	size_t offset, waits_before;
};

/* Zeroed, it is empty. */
struct track {
	int64_t start_ns, end_ns;
	size_t count, waits; /* Segments, and the blocked ones among them. */
	byte_vector bytes;
	VECTOR(struct checkpoint) checkpoints;
};

/* Zeroed, a cursor stands before the first segment. */
struct cursor {
	struct segment segment;
	size_t offset, next_offset;
	size_t waits_before;
};

static inline int64_t segment_ns(const struct segment *segment)
{
	return segment->end_ns - segment->start_ns;
}

/* Makes the cursor's wait one whose end is unexplained, with 0 as its other. */
void track_disown_wait(struct track *track, struct cursor cursor);
/* From the end of the track if the cursor is still zeroed. False if there is no earlier wait. */
bool track_previous_wait(const struct track *track, struct cursor *cursor);
void track_release(struct track *track);

/*
 * The rest runs for every event, and so is inline. A segment is two LEB128 numbers: its length,
 * then other, flags and state packed together.
 */
enum {
	TRACK_STATE_BITS = 2,
	TRACK_FLAG_BITS = 7,
	TRACK_CHECKPOINT_EVERY = 32,
	TRACK_NEAR_STEPS = 8
};

void track_prepare(struct track *track, int64_t start_ns);
void track_search(const struct track *track, struct cursor *cursor, int64_t time_ns);

static inline uint64_t track_pack(const struct segment *segment)
{
	return ((uint64_t)segment->other << TRACK_FLAG_BITS | segment->flags) << TRACK_STATE_BITS |
	       segment->state;
}

/* After the first, each segment must start where the track ends. */
static inline void track_append(struct track *track, const struct segment *segment)
{
	if (track->count % TRACK_CHECKPOINT_EVERY == 0 ||
	    track->bytes.capacity - track->bytes.count < (size_t)2 * VARINT_MAX_SIZE)
		track_prepare(track, segment->start_ns);
	uint8_t *bytes = track->bytes.items;
	size_t size = track->bytes.count;
	track->end_ns = segment->end_ns;
	track->waits += segment->state == STATE_BLOCKED;
	track->count++;
	track->bytes.count =
		varint_write(varint_write(bytes + size, segment_ns(segment)), track_pack(segment)) -
		bytes;
}

static inline uint64_t track_number(const uint8_t *bytes, size_t *offset)
{
	uint64_t value = bytes[(*offset)++];
	if (value < 0x80)
		return value;
	value &= 0x7f;
	for (unsigned shift = 7;; shift += 7) {
		uint64_t byte = bytes[(*offset)++];
		value |= (byte & 0x7f) << shift;
		if (byte < 0x80)
			return value;
	}
}

/* Only the last byte of a number lacks the top bit, so its start can be found from its end. */
static inline size_t track_number_before(const uint8_t *bytes, size_t offset)
{
	for (offset--; offset && bytes[offset - 1] >= 0x80;)
		offset--;
	return offset;
}

/* Reads all but the times of the segment at offset, and returns its length. */
static inline int64_t track_load(const struct track *track, struct cursor *cursor, size_t offset)
{
	cursor->offset = offset;
	int64_t length_ns = (int64_t)track_number(track->bytes.items, &offset);
	uint64_t packed = track_number(track->bytes.items, &offset);
	cursor->next_offset = offset;
	cursor->segment.state = packed & ((1 << TRACK_STATE_BITS) - 1);
	cursor->segment.flags = packed >> TRACK_STATE_BITS & ((1 << TRACK_FLAG_BITS) - 1);
	cursor->segment.other = packed >> (TRACK_STATE_BITS + TRACK_FLAG_BITS);
	return length_ns;
}

/* These return false, and leave the cursor as it was, when there is no such segment. */
static inline bool track_next(const struct track *track, struct cursor *cursor)
{
	if (cursor->next_offset == track->bytes.count)
		return false;
	struct segment *segment = &cursor->segment;
	cursor->waits_before += segment->state == STATE_BLOCKED;
	int64_t start_ns = cursor->next_offset ? segment->end_ns : track->start_ns;
	segment->end_ns = start_ns + track_load(track, cursor, cursor->next_offset);
	segment->start_ns = start_ns;
	return true;
}

static inline bool track_previous(const struct track *track, struct cursor *cursor)
{
	if (!cursor->offset)
		return false;
	const uint8_t *bytes = track->bytes.items;
	size_t offset = track_number_before(bytes, track_number_before(bytes, cursor->offset));
	struct segment *segment = &cursor->segment;
	int64_t end_ns = segment->start_ns;
	segment->start_ns = end_ns - track_load(track, cursor, offset);
	segment->end_ns = end_ns;
	cursor->waits_before -= segment->state == STATE_BLOCKED;
	return true;
}

/* Finds the segment that leads up to time_ns: start < time_ns <= end. Fastest for short moves. */
static inline bool track_seek(const struct track *track, struct cursor *cursor, int64_t time_ns)
{
	if (time_ns <= track->start_ns || time_ns > track->end_ns)
		return false;
	for (int steps = 0; time_ns <= cursor->segment.start_ns && steps < TRACK_NEAR_STEPS;
	     steps++)
		track_previous(track, cursor);
	if (time_ns <= cursor->segment.start_ns || time_ns > cursor->segment.end_ns)
		track_search(track, cursor, time_ns);
	return true;
}

/* Unlike those, this may move the cursor even if it finds none. */
static inline bool track_next_wait(const struct track *track, struct cursor *cursor)
{
	while (track_next(track, cursor))
		if (cursor->segment.state == STATE_BLOCKED)
			return true;
	return false;
}
