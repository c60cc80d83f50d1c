/*
 * What one thread, or one CPU, did: an unbroken series of segments. They are
 * packed to about five bytes each, and can be read in both directions.
 */
#pragma once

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
	size_t offset;
};

/* Zeroed, it is empty. */
struct track {
	int64_t start_ns, end_ns;
	size_t count;
	byte_vector bytes;
	VECTOR(struct checkpoint) checkpoints;
};

/* Zeroed, a cursor stands before the first segment. */
struct cursor {
	struct segment segment;
	size_t offset, next_offset;
};

/* After the first, each segment must start where the track ends. */
void track_append(struct track *track, const struct segment *segment);
/* Makes the latest wait one whose end is unexplained, with 0 as its other, and returns its start.
 */
int64_t track_disown_last_wait(struct track *track);
void track_release(struct track *track);

/* These return false, and leave the cursor as it was, when there is no such segment. */
bool track_next(const struct track *track, struct cursor *cursor);
bool track_previous(const struct track *track, struct cursor *cursor);
/* Finds the segment that leads up to time_ns: start < time_ns <= end. Fastest for short moves. */
bool track_seek(const struct track *track, struct cursor *cursor, int64_t time_ns);

static inline int64_t segment_ns(const struct segment *segment)
{
	return segment->end_ns - segment->start_ns;
}
