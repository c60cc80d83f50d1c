#include "recorder/slow/stalls.h"

#include "recorder/tasks.h"

enum {
	/* Fewer are no habit: a thread that computes may well sleep a few times as it starts. */
	LEAST_SLEEPS = 10
};

struct watched_thread {
	int32_t tid;
	uint32_t sleeps;  /* Since it was last awake for too long; up to LEAST_SLEEPS. */
	int64_t first_ns; /* When it was first seen. */
	int64_t woken_ns; /* 0 while it sleeps. */
	int64_t long_ns;  /* All the stretches for which it was awake too long. */
	bool is_reported;
};

void stalls_release(struct stalls *stalls)
{
	map_release(&stalls->by_tid);
	free(stalls->threads.items);
	*stalls = (struct stalls){ .limit_ns = stalls->limit_ns };
}

/* Long stretches are the ordinary work of a thread that spends most of its time in them. */
static bool usually_sleeps(const struct watched_thread *thread)
{
	return thread->sleeps == LEAST_SLEEPS &&
	       2 * thread->long_ns < thread->woken_ns - thread->first_ns;
}

static struct slow stall_of(const struct watched_thread *thread, int64_t to_ns, bool is_open)
{
	return (struct slow){
		SLOW_STALL, thread->tid, 0, to_ns - thread->woken_ns, to_ns, is_open
	};
}

static void end_stretch(const struct stalls *stalls, struct watched_thread *thread, int64_t time_ns,
			slow_vector *found)
{
	if (thread->woken_ns && time_ns - thread->woken_ns > stalls->limit_ns) {
		if (usually_sleeps(thread))
			VECTOR_PUSH(found, stall_of(thread, time_ns, false));
		thread->long_ns += time_ns - thread->woken_ns;
		thread->sleeps = 0;
	}
	thread->sleeps += thread->sleeps < LEAST_SLEEPS;
	thread->woken_ns = 0;
	thread->is_reported = false;
}

static void forget(struct stalls *stalls, struct watched_thread *thread)
{
	const struct watched_thread *last = VECTOR_LAST(&stalls->threads);
	map_set(&stalls->by_tid, last->tid, thread - stalls->threads.items);
	map_remove(&stalls->by_tid, thread->tid);
	*thread = *last;
	stalls->threads.count--;
}

void stalls_see(struct stalls *stalls, const struct sign *sign, slow_vector *found)
{
	struct watched_thread *thread =
		MAP_ITEM(&stalls->by_tid, &stalls->threads, sign->tid,
			 (struct watched_thread){ sign->tid, .first_ns = sign->time_ns });
	if (sign->kind == SIGN_WAKE)
		thread->woken_ns = thread->woken_ns ?: sign->time_ns;
	else
		end_stretch(stalls, thread, sign->time_ns, found);
	if (sign->kind == SIGN_DEATH)
		forget(stalls, thread);
}

void stalls_find_open(struct stalls *stalls, int64_t now_ns, int64_t least_ns, slow_vector *found)
{
	VECTOR_EACH(thread, &stalls->threads) {
		if (!thread->woken_ns || now_ns - thread->woken_ns <= least_ns ||
		    thread->is_reported || !usually_sleeps(thread))
			continue;
		thread->is_reported = true;
		/* A thread that calls exec takes another tid, and its own never dies. */
		if (task_process(thread->tid))
			VECTOR_PUSH(found, stall_of(thread, now_ns, true));
	}
}
