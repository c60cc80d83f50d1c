#include "analyzer/timeline/track.h"

#include <stdlib.h>

void track_prepare(struct track *track, int64_t start_ns)
{
	if (!track->count)
		track->start_ns = start_ns;
	else if (track->count % TRACK_CHECKPOINT_EVERY == 0)
		VECTOR_PUSH(&track->checkpoints,
			    (struct checkpoint){ start_ns, track->bytes.count, track->waits });
	VECTOR_RESERVE(&track->bytes, (size_t)2 * VARINT_MAX_SIZE);
}

void track_release(struct track *track)
{
	free(track->bytes.items);
	free(track->checkpoints.items);
}

static struct cursor cursor_before(const struct track *track, int64_t time_ns)
{
	size_t low = FIRST_WHERE(i, 0, track->checkpoints.count,
				 track->checkpoints.items[i].start_ns >= time_ns);
	if (!low)
		return (struct cursor){ 0 };
	const struct checkpoint *checkpoint = &track->checkpoints.items[low - 1];
	return (struct cursor){ .segment.end_ns = checkpoint->start_ns,
				.next_offset = checkpoint->offset,
				.waits_before = checkpoint->waits_before };
}

void track_search(const struct track *track, struct cursor *cursor, int64_t time_ns)
{
	const struct segment *segment = &cursor->segment;
	for (int steps = 0; time_ns > segment->end_ns && steps < TRACK_NEAR_STEPS; steps++)
		track_next(track, cursor);
	if (time_ns > segment->start_ns && time_ns <= segment->end_ns)
		return;
	*cursor = cursor_before(track, time_ns);
	while (track_next(track, cursor) && segment->end_ns < time_ns)
		continue;
}

bool track_previous_wait(const struct track *track, struct cursor *cursor)
{
	if (!cursor->next_offset)
		*cursor = (struct cursor){ .segment.start_ns = track->end_ns,
					   .offset = track->bytes.count,
					   .waits_before = track->waits };
	while (track_previous(track, cursor))
		if (cursor->segment.state == STATE_BLOCKED)
			return true;
	return false;
}

void track_disown_wait(struct track *track, struct cursor cursor)
{
	cursor.segment.other = 0;
	cursor.segment.flags |= SEGMENT_OPEN_END;
	/* The new number is no longer than the old; padding keeps later offsets good. */
	uint64_t packed = track_pack(&cursor.segment);
	uint8_t *bytes = track->bytes.items;
	for (size_t at = track_number_before(bytes, cursor.next_offset); at < cursor.next_offset;
	     at++) {
		bytes[at] = (packed & 0x7f) | (at + 1 < cursor.next_offset ? 0x80 : 0);
		packed >>= 7;
	}
}
