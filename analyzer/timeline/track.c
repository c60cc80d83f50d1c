#include "analyzer/timeline/track.h"

#include "common/fields.h"

/* A segment is two LEB128 numbers: its length, then other, flags and state packed together. */
enum {
	STATE_BITS = 2,
	FLAG_BITS = 6,
	CHECKPOINT_EVERY = 32,
	STEPS_BEFORE_SEARCH = 8
};

static uint64_t pack(const struct segment *segment)
{
	return ((uint64_t)segment->other << FLAG_BITS | segment->flags) << STATE_BITS |
	       segment->state;
}

void track_append(struct track *track, const struct segment *segment)
{
	if (!track->count)
		track->start_ns = segment->start_ns;
	else if (track->count % CHECKPOINT_EVERY == 0)
		VECTOR_PUSH(&track->checkpoints,
			    (struct checkpoint){ segment->start_ns, track->bytes.count });
	VECTOR_RESERVE(&track->bytes, (size_t)2 * VARINT_MAX_SIZE);
	uint8_t *out = varint_write(track->bytes.items + track->bytes.count, segment_ns(segment));
	track->bytes.count = varint_write(out, pack(segment)) - track->bytes.items;
	track->end_ns = segment->end_ns;
	track->count++;
}

void track_release(struct track *track)
{
	free(track->bytes.items);
	free(track->checkpoints.items);
}

static inline uint64_t read_number(const uint8_t *bytes, size_t *offset)
{
	uint64_t value = 0;
	for (unsigned shift = 0;; shift += 7) {
		uint8_t byte = bytes[(*offset)++];
		value |= (uint64_t)(byte & 0x7f) << shift;
		if (byte < 0x80)
			return value;
	}
}

/* Only the last byte of a number lacks the top bit, so its start can be found from its end. */
static size_t number_before(const uint8_t *bytes, size_t offset)
{
	for (offset--; offset && bytes[offset - 1] >= 0x80;)
		offset--;
	return offset;
}

/* Reads all but the times of the segment at offset, and returns its length. */
static inline int64_t load(const struct track *track, struct cursor *cursor, size_t offset)
{
	cursor->offset = offset;
	int64_t length_ns = (int64_t)read_number(track->bytes.items, &offset);
	uint64_t packed = read_number(track->bytes.items, &offset);
	cursor->next_offset = offset;
	cursor->segment.state = packed & ((1 << STATE_BITS) - 1);
	cursor->segment.flags = packed >> STATE_BITS & ((1 << FLAG_BITS) - 1);
	cursor->segment.other = packed >> (STATE_BITS + FLAG_BITS);
	return length_ns;
}

bool track_next(const struct track *track, struct cursor *cursor)
{
	if (cursor->next_offset == track->bytes.count)
		return false;
	struct segment *segment = &cursor->segment;
	segment->start_ns = cursor->next_offset ? segment->end_ns : track->start_ns;
	segment->end_ns = segment->start_ns + load(track, cursor, cursor->next_offset);
	return true;
}

bool track_previous(const struct track *track, struct cursor *cursor)
{
	if (!cursor->offset)
		return false;
	const uint8_t *bytes = track->bytes.items;
	size_t offset = number_before(bytes, number_before(bytes, cursor->offset));
	struct segment *segment = &cursor->segment;
	segment->end_ns = segment->start_ns;
	segment->start_ns = segment->end_ns - load(track, cursor, offset);
	return true;
}

static struct cursor cursor_before(const struct track *track, int64_t time_ns)
{
	size_t low = FIRST_WHERE(i, 0, track->checkpoints.count,
				 track->checkpoints.items[i].start_ns >= time_ns);
	if (!low)
		return (struct cursor){ 0 };
	const struct checkpoint *checkpoint = &track->checkpoints.items[low - 1];
	return (struct cursor){ .segment.end_ns = checkpoint->start_ns,
				.next_offset = checkpoint->offset };
}

bool track_seek(const struct track *track, struct cursor *cursor, int64_t time_ns)
{
	if (time_ns <= track->start_ns || time_ns > track->end_ns)
		return false;
	const struct segment *segment = &cursor->segment;
	for (int steps = 0; cursor->next_offset && steps < STEPS_BEFORE_SEARCH; steps++) {
		if (time_ns <= segment->start_ns)
			track_previous(track, cursor);
		else if (time_ns > segment->end_ns)
			track_next(track, cursor);
		else
			return true;
	}
	*cursor = cursor_before(track, time_ns);
	while (track_next(track, cursor) && segment->end_ns < time_ns)
		continue;
	return true;
}

int64_t track_disown_last_wait(struct track *track)
{
	struct cursor cursor = { .segment.start_ns = track->end_ns, .offset = track->bytes.count };
	do {
		if (!track_previous(track, &cursor))
			return track->end_ns;
	} while (cursor.segment.state != STATE_BLOCKED);
	cursor.segment.other = 0;
	cursor.segment.flags |= SEGMENT_OPEN_END;
	/* The new number is no longer than the old; padding keeps later offsets good. */
	uint64_t packed = pack(&cursor.segment);
	uint8_t *bytes = track->bytes.items;
	for (size_t at = number_before(bytes, cursor.next_offset); at < cursor.next_offset; at++) {
		bytes[at] = (packed & 0x7f) | (at + 1 < cursor.next_offset ? 0x80 : 0);
		packed >>= 7;
	}
	return cursor.segment.start_ns;
}
