#include "recorder/slow/trail.h"

#include <pthread.h>
#include <string.h>

enum {
	/* 16 MiB, like a buffer of the kernel's. */
	MOST_SIGNS = 512 << 10,

	STATE_INTERRUPTIBLE = 0x01,
	STATE_STOPPED_OR_IDLE = 0xcc,
	STATE_DEAD = 0x30,
	STATE_PREEMPTED = 0x100,
};

struct trail {
	sign_vector fresh;
	int64_t latest_ns;

	pthread_mutex_t lock; /* Of all below. */
	sign_vector published;
	int64_t complete_ns;
	bool has_overflowed;
};

struct trail *trail_new(void)
{
	struct trail *trail = NEW(struct trail);
	pthread_mutex_init(&trail->lock, NULL);
	return trail;
}

void trail_free(struct trail *trail)
{
	free(trail->fresh.items);
	free(trail->published.items);
	free(trail);
}

void trail_add(struct trail *trail, struct sign sign)
{
	VECTOR_PUSH(&trail->fresh, sign);
	trail->latest_ns = sign.time_ns;
}

/* A waking can come before the sleep that it ends, so getting a CPU counts as one too. */
void trail_add_switch(struct trail *trail, int64_t time_ns, int32_t previous, uint32_t state,
		      int32_t next)
{
	state = state & STATE_PREEMPTED ? 0 : state & (STATE_PREEMPTED - 1);
	if (previous && state & STATE_DEAD)
		trail_add(trail, (struct sign){ time_ns, SIGN_DEATH, .tid = previous });
	else if (previous && (state == STATE_INTERRUPTIBLE || state & STATE_STOPPED_OR_IDLE))
		trail_add(trail, (struct sign){ time_ns, SIGN_SLEEP, .tid = previous });
	if (next)
		trail_add(trail, (struct sign){ time_ns, SIGN_WAKE, .tid = next });
}

/* It stands at the start of the gap, so that nothing on other CPUs is judged across it. */
void trail_add_loss(struct trail *trail, int64_t until_ns)
{
	trail_add(trail, (struct sign){ trail->latest_ns, SIGN_LOSS, .id = until_ns });
}

static void note_overflow(struct trail *trail)
{
	sign_vector *published = &trail->published;
	if (!published->count || VECTOR_LAST(published)->kind != SIGN_LOSS)
		VECTOR_PUSH(published,
			    (struct sign){ trail->fresh.items[0].time_ns, .kind = SIGN_LOSS });
	VECTOR_LAST(published)->id = trail->latest_ns;
	trail->has_overflowed = true;
}

void trail_publish(struct trail *trail, int64_t complete_ns)
{
	sign_vector *fresh = &trail->fresh, *published = &trail->published;
	pthread_mutex_lock(&trail->lock);
	if (fresh->count && published->count + fresh->count > MOST_SIGNS) {
		note_overflow(trail);
	} else if (fresh->count) {
		VECTOR_RESERVE(published, fresh->count);
		memcpy(published->items + published->count, fresh->items,
		       fresh->count * sizeof(struct sign));
		published->count += fresh->count;
	}
	trail->complete_ns = GREATER(trail->complete_ns, complete_ns);
	pthread_mutex_unlock(&trail->lock);
	fresh->count = 0;
}

int64_t trail_complete_ns(struct trail *trail)
{
	pthread_mutex_lock(&trail->lock);
	int64_t complete_ns = trail->complete_ns;
	pthread_mutex_unlock(&trail->lock);
	return complete_ns;
}

/* The vectors trade places, so that a drain waits only while the few later signs are copied. */
bool trail_take(struct trail *trail, int64_t until_ns, sign_vector *signs)
{
	pthread_mutex_lock(&trail->lock);
	sign_vector all = trail->published;
	size_t count = FIRST_WHERE(i, 0, all.count, all.items[i].time_ns >= until_ns);
	trail->published = *signs;
	trail->published.count = 0;
	for (size_t i = count; i < all.count; i++)
		VECTOR_PUSH(&trail->published, all.items[i]);
	bool is_whole = !trail->has_overflowed;
	trail->has_overflowed = false;
	pthread_mutex_unlock(&trail->lock);
	*signs = all;
	signs->count = count;
	return is_whole;
}
