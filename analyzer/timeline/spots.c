#include "analyzer/timeline/spots.h"

/* A spot's identity is its first members, which have no padding. */
#define IDENTITY_BYTES offsetof(struct spot, count)

static bool is_spot(const struct timeline *timeline, uint32_t ordinal, const struct spot *spot)
{
	if (!ordinal)
		return false;
	const struct spot *known = &timeline->spots.items[ordinal - 1];
	return known->key == spot->key && known->call == spot->call && known->kind == spot->kind &&
	       known->is_uninterruptible == spot->is_uninterruptible &&
	       known->object == spot->object;
}

/* Most threads go back and forth between one or two. */
static uint32_t ordinal_of(struct builder *builder, struct progress *progress, struct spot spot)
{
	struct timeline *timeline = builder->timeline;
	uint32_t *recent = progress->recent_spots, ordinal = recent[1];
	if (is_spot(timeline, recent[0], &spot))
		return recent[0];
	if (!is_spot(timeline, ordinal, &spot)) {
		if (timeline->spots.count == MOST_SPOTS)
			return 0;
		struct key identity = { &spot, IDENTITY_BYTES };
		ordinal = KEYED_ITEM(&builder->spot_keys, &timeline->spots, identity, spot) -
			  timeline->spots.items + 1;
	}
	recent[1] = recent[0];
	return recent[0] = ordinal;
}

void spots_note_switch(struct builder *builder, const struct event *event, uint32_t thread)
{
	struct progress *progress = builder_progress(builder, thread);
	/* One return to user mode begins a new call, however often it was preempted since. */
	if (event->user_mode == USER_MODE_SINCE || progress->user_mode == USER_MODE_NOT_SINCE)
		progress->user_mode = event->user_mode;
	if (!(event->state & (TASK_PREEMPTED - 1)))
		return;
	enum user_mode mode = progress->user_mode;
	progress->user_mode = USER_MODE_NOT_SINCE;
	if (event->number < 0 && event->size < 0)
		return;
	uint64_t object = event->object_kind == OBJECT_FUTEX  ? (uint64_t)event->address
			  : event->object_kind == OBJECT_FILE ? (uint64_t)GREATER(event->object, 0)
							      : 0;
	progress->socket = event->object_kind == OBJECT_SOCKET ? GREATER(event->object, 0) : 0;
	uint32_t previous = progress->recent_spots[0];
	struct spot spot = { thread,
			     GREATER(event->size, 0),
			     (int32_t)event->number,
			     event->object_kind,
			     (event->state & TASK_UNINTERRUPTIBLE) != 0,
			     .object = object };
	bool may_continue =
		previous && builder->timeline->spots.items[previous - 1].call == spot.call;
	progress->wait_facts = (struct wait_facts){
		ordinal_of(builder, progress, spot),
		.begins_call = mode == USER_MODE_SINCE || !may_continue,
		.continues_call = mode == USER_MODE_NOT_SINCE && may_continue,
	};
}

void spots_note_file(struct builder *builder, const struct event *event)
{
	struct timeline *timeline = builder->timeline;
	map_set(&timeline->path_by_file, event->object,
		names_number(&timeline->names, event->label));
}

void spots_keep_wait(struct builder *builder, uint32_t index)
{
	struct thread *thread = builder_thread(builder, index);
	while (thread->wait_facts.count + 1 < thread->track.waits)
		VECTOR_PUSH(&thread->wait_facts, (struct wait_facts){ 0 });
	VECTOR_PUSH(&thread->wait_facts, builder_progress(builder, index)->wait_facts);
}

/* Each wait takes after the one that it ends with. */
void spots_follow_track(struct thread *thread, const struct track *before)
{
	if (!thread->wait_facts.count)
		return;
	typeof(thread->wait_facts) followed = { 0 };
	struct cursor old = { 0 };
	bool has_old = track_next_wait(before, &old);
	for (struct cursor cursor = { 0 }; track_next_wait(&thread->track, &cursor);) {
		const struct segment *wait = &cursor.segment;
		while (has_old && old.segment.end_ns < wait->end_ns)
			has_old = track_next_wait(before, &old);
		bool is_same = has_old && old.segment.start_ns <= wait->end_ns &&
			       !(wait->flags & SEGMENT_SPIN);
		VECTOR_PUSH(&followed,
			    is_same ? thread_wait_facts(thread, &old) : (struct wait_facts){ 0 });
	}
	free(thread->wait_facts.items);
	thread->wait_facts = followed;
}

const char *timeline_path_of(const struct timeline *timeline, const struct spot *spot)
{
	uint32_t number = spot->kind == OBJECT_FILE ? map_get(&timeline->path_by_file, spot->object)
						    : NO_INDEX;
	return number == NO_INDEX || !*timeline->names.texts.items[number]
		       ? NULL
		       : timeline->names.texts.items[number];
}
