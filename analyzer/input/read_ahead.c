#include "analyzer/input/read_ahead.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum {
	BATCHES = 4,
	BATCH_EVENTS = 2048,
	/* Longer texts are cut. No name or path that the kernel logs is that long. */
	LONGEST_TEXT = 4096,
	TEXTS_AN_EVENT = 4,
	COMM_BYTES = 16,
	BATCH_TEXT_BYTES = 48 * BATCH_EVENTS,
};

struct batch {
	struct event events[BATCH_EVENTS];
	size_t count;
	char text[BATCH_TEXT_BYTES + TEXTS_AN_EVENT * LONGEST_TEXT];
	bool is_last;
	struct error *failure;
};

struct read_ahead {
	struct input *input;
	pthread_t thread;
	bool has_thread, has_ended;
	pthread_mutex_t lock; /* Of the next three. */
	uint64_t filled, returned;
	bool must_stop;
	pthread_cond_t changed;
	uint64_t lent;
	struct batch batches[BATCHES];
};

static inline char *keep(struct span *span, char *room)
{
	size_t length = LESSER(span->length, LONGEST_TEXT);
	if (!length)
		return room;
	if (length == COMM_BYTES)
		memcpy(room, span->data, COMM_BYTES);
	else
		memcpy(room, span->data, length);
	span->data = room;
	span->length = length;
	return room + length;
}

static void fill(struct batch *batch, struct input *input)
{
	char *room = batch->text;
	size_t count = 0;
	bool more = true;
	for (; count < BATCH_EVENTS && room < batch->text + BATCH_TEXT_BYTES; count++) {
		struct event *event = &batch->events[count];
		if ((batch->failure = input_next(input, event, &more)) || !more)
			break;
		room = keep(&event->subject_name, keep(&event->other_name, room));
		room = keep(&event->task_name, keep(&event->label, room));
	}
	batch->count = count;
	batch->is_last = batch->failure || !more;
}

static void *run(void *argument)
{
	struct read_ahead *ahead = argument;
	pthread_mutex_lock(&ahead->lock);
	for (bool is_last = false; !is_last && !ahead->must_stop;) {
		if (ahead->filled - ahead->returned == BATCHES) {
			pthread_cond_wait(&ahead->changed, &ahead->lock);
			continue;
		}
		struct batch *batch = &ahead->batches[ahead->filled % BATCHES];
		pthread_mutex_unlock(&ahead->lock);
		fill(batch, ahead->input);
		is_last = batch->is_last;
		pthread_mutex_lock(&ahead->lock);
		ahead->filled++;
		pthread_cond_signal(&ahead->changed);
	}
	pthread_mutex_unlock(&ahead->lock);
	return NULL;
}

struct read_ahead *read_ahead_start(struct input *input)
{
	struct read_ahead *ahead = NEW(struct read_ahead);
	ahead->input = input;
	pthread_mutex_init(&ahead->lock, NULL);
	pthread_cond_init(&ahead->changed, NULL);
	ahead->has_thread = pthread_create(&ahead->thread, NULL, run, ahead) == 0;
	return ahead;
}

void read_ahead_stop(struct read_ahead *ahead)
{
	pthread_mutex_lock(&ahead->lock);
	ahead->must_stop = true;
	pthread_cond_signal(&ahead->changed);
	pthread_mutex_unlock(&ahead->lock);
	if (ahead->has_thread)
		pthread_join(ahead->thread, NULL);
	ARRAY_EACH(batch, ahead->batches)
		error_free(batch->failure);
	free(ahead);
}

static struct batch *borrow(struct read_ahead *ahead)
{
	if (!ahead->has_thread) {
		fill(ahead->batches, ahead->input);
		return ahead->batches;
	}
	pthread_mutex_lock(&ahead->lock);
	ahead->returned = ahead->lent;
	pthread_cond_signal(&ahead->changed);
	while (ahead->filled == ahead->lent)
		pthread_cond_wait(&ahead->changed, &ahead->lock);
	pthread_mutex_unlock(&ahead->lock);
	return &ahead->batches[ahead->lent++ % BATCHES];
}

struct error *read_ahead_next(struct read_ahead *ahead, const struct event **events_out,
			      size_t *count_out)
{
	*count_out = 0;
	if (ahead->has_ended)
		return NULL;
	struct batch *batch = borrow(ahead);
	ahead->has_ended = batch->is_last;
	*events_out = batch->events;
	*count_out = batch->count;
	return TAKE(batch->failure);
}
