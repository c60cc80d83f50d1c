#include "analyzer/timeline/patches.h"

#include <stdlib.h>

#include "analyzer/timeline/spots.h"

static int by_thread_and_time(const void *left, const void *right)
{
	const struct patch *a = left, *b = right;
	return COMPARE(a->thread, b->thread) ?: COMPARE(a->start_ns, b->start_ns);
}

static struct segment spin_of(const struct patch *patch)
{
	uint32_t open_end = patch->waker == ACTOR_UNKNOWN ? SEGMENT_OPEN_END : 0;
	return (struct segment){ patch->start_ns, patch->end_ns, STATE_BLOCKED,
				 SEGMENT_SPIN | open_end, patch->waker };
}

/* The wait that the patch makes of the last one before it and the next. Empty if one is missing. */
static struct segment join_of(const struct track *track, const struct patch *patch)
{
	struct cursor after = { 0 };
	if (!track_seek(track, &after, patch->start_ns + 1) || after.segment.state != STATE_BLOCKED)
		return (struct segment){ 0 };
	struct cursor before = after;
	while (track_previous(track, &before) && before.segment.state != STATE_UNKNOWN) {
		if (before.segment.state != STATE_BLOCKED)
			continue;
		after.segment.start_ns = before.segment.start_ns;
		after.segment.flags = (after.segment.flags & ~SEGMENT_RETRY) |
				      (before.segment.flags & (SEGMENT_OPEN_START | SEGMENT_RETRY));
		return after.segment;
	}
	return (struct segment){ 0 };
}

typedef VECTOR(struct segment) segment_vector;

/* Waits that overlap become one, which the last waker ends. */
static void add_wait(segment_vector *waits, const struct track *track, struct segment wait)
{
	wait.start_ns = GREATER(wait.start_ns, track->start_ns);
	wait.end_ns = LESSER(wait.end_ns, track->end_ns);
	if (segment_ns(&wait) <= 0)
		return;
	for (; waits->count && VECTOR_LAST(waits)->end_ns > wait.start_ns; waits->count--) {
		const struct segment *last = VECTOR_LAST(waits);
		wait.start_ns = LESSER(wait.start_ns, last->start_ns);
		wait.end_ns = GREATER(wait.end_ns, last->end_ns);
		wait.flags |= last->flags & (SEGMENT_OPEN_START | SEGMENT_SPIN);
	}
	VECTOR_PUSH(waits, wait);
}

static void overlay(struct thread *thread, const segment_vector *waits)
{
	const struct track *track = &thread->track;
	struct track patched = { 0 };
	int64_t done_ns = track->start_ns;
	size_t next = 0;
	for (struct cursor cursor = { 0 }; track_next(track, &cursor);) {
		struct segment rest = cursor.segment;
		for (; next < waits->count && waits->items[next].start_ns < rest.end_ns; next++) {
			struct segment head = rest;
			head.start_ns = done_ns;
			head.end_ns = waits->items[next].start_ns;
			if (segment_ns(&head) > 0)
				track_append(&patched, &head);
			track_append(&patched, &waits->items[next]);
			done_ns = waits->items[next].end_ns;
		}
		bool is_untouched = rest.start_ns >= done_ns;
		rest.start_ns = done_ns;
		if (is_untouched || segment_ns(&rest) > 0) {
			track_append(&patched, &rest);
			done_ns = rest.end_ns;
		}
	}
	struct track before = thread->track;
	thread->track = patched;
	spots_follow_track(thread, &before);
	track_release(&before);
}

void patches_apply(patch_vector *patches, struct timeline *timeline)
{
	VECTOR_SORT(patches, by_thread_and_time);
	SCOPED(vector_release) segment_vector waits = { 0 };
	VECTOR_EACH(patch, patches) {
		struct track *track = &timeline->threads.items[patch->thread].track;
		add_wait(&waits, track,
			 patch->kind == PATCH_SPIN ? spin_of(patch) : join_of(track, patch));
		if (patch != VECTOR_LAST(patches) && patch[1].thread == patch->thread)
			continue;
		overlay(&timeline->threads.items[patch->thread], &waits);
		waits.count = 0;
	}
}
