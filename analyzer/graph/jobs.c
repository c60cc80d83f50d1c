#include "analyzer/graph/jobs.h"

#include "common/units.h"

/*
 * Under an unfair lock one worker may hold it throughout while its peers only
 * wait. They are still one group, so sleeping against waiting is no difference
 * here. Beyond the two manners below, a group splits only at a wide gap in some
 * measure, never at a fixed line that like threads could fall either side of.
 */
enum manner {
	MANNER_WORKING,
	MANNER_DORMANT,  /* Hardly ever runs, unlike its namesakes. */
	MANNER_PERIODIC, /* Runs on a timer, and has little to do with other threads. */
};

static uint64_t wait_count(const struct thread *thread)
{
	uint64_t count = 0;
	ARRAY_EACH(waits, thread->waits)
		count += *waits;
	return count;
}

static double busy_share(const struct thread *thread)
{
	return RATIO(thread->state_ns[STATE_RUNNING], thread_observed_ns(thread));
}

static double disk_share(const struct thread *thread)
{
	/* A few waits are page faults at start-up. */
	return thread->waits[KIND_DISK] < 10 ? 0
					     : RATIO(thread->waits[KIND_DISK], wait_count(thread));
}

static enum manner manner_of(const struct thread *thread, uint64_t most_waits, double most_busy)
{
	uint64_t waits = wait_count(thread), timed = thread->waits[KIND_TIMER];
	bool seldom_waits = thread->waits[KIND_THREADS] <= 4 ? 10 * waits <= most_waits
							     : 200 * waits <= most_waits;
	if (busy_share(thread) < 0.02 && timed < 3 &&
	    (seldom_waits || (waits <= 3 && most_busy >= 0.2)))
		return MANNER_DORMANT;
	if (timed >= 3 && 4 * (waits - timed + thread->wakes) <= timed + 4)
		return MANNER_PERIODIC;
	return MANNER_WORKING;
}

static void split_by_manner(struct keys *keys, struct member *members, size_t count)
{
	uint64_t most_waits = 0;
	double most_busy = 0;
	for (size_t i = 0; i < count; i++) {
		most_waits = GREATER(most_waits, wait_count(members[i].thread));
		most_busy = GREATER(most_busy, busy_share(members[i].thread));
	}
	for (size_t i = 0; i < count; i++)
		members[i].key = keys_number(
			keys, KEY(members[i].key,
				  members[i].takes_turns
					  ? MANNER_WORKING
					  : manner_of(members[i].thread, most_waits, most_busy)));
}

static int by_key_and_measure(const void *left, const void *right)
{
	const struct member *a = left, *b = right;
	return COMPARE(a->key, b->key) ?: COMPARE(a->measure, b->measure);
}

static void split_at_gaps(struct keys *keys, struct member *members, size_t count,
			  double (*measure)(const struct thread *thread), double factor,
			  double step)
{
	for (size_t i = 0; i < count; i++)
		members[i].measure = members[i].takes_turns ? 0 : measure(members[i].thread);
	qsort(members, count, sizeof(*members), by_key_and_measure);
	uint64_t gaps = 0;
	for (size_t i = 0; i < count; i++) {
		double below = i ? members[i - 1].measure : members[i].measure;
		gaps += members[i].measure >= below * factor && members[i].measure >= below + step;
		members[i].key = keys_number(keys, KEY(members[i].key, gaps));
	}
}

void jobs_split(struct keys *keys, struct member *members, size_t count)
{
	split_by_manner(keys, members, count);
	split_at_gaps(keys, members, count, busy_share, 2, 0.25);
	split_at_gaps(keys, members, count, disk_share, 10, 0.15);
}
