#include "analyzer/waits/locks.h"

#include "common/tally.h"

/* A lock's holder is looked for among its waiter's relatives, up to cousins. */
enum {
	GENERATIONS = 2
};

struct lock {
	uint64_t handovers, left_waiting;
	int64_t first_ns, last_ns; /* Of those hand-overs. */
	uint32_t last_waker, process;
};

struct locks {
	const struct sample_index *index;
	const struct timeline *timeline;
	struct tally stuck; /* Futexes, by process. */
	struct keys keys;
	VECTOR(struct lock) all;
	struct map busiest; /* For each process: its own busiest thread, and that of its
			       descendants. */
};

struct lock_key locks_key(const struct sample_index *index, const struct wait_sample *waiter)
{
	const struct wait_object *object = &waiter->object;
	const struct thread *thread = &index->timeline->threads.items[waiter->thread];
	return (struct lock_key){ object->futex, thread->host,
				  object->futex ? thread->process : NO_INDEX, object->file,
				  sample_index_cause(index, waiter->stack).name };
}

static struct lock *lock_of(struct locks *locks, const struct wait_sample *waiter)
{
	struct lock_key key = locks_key(locks->index, waiter);
	return KEYED_ITEM(&locks->keys, &locks->all, KEY_OF(key),
			  (struct lock){ .first_ns = INT64_MAX, .process = key.process });
}

/* In a long queue a thread waits for ages too, but its lock keeps changing hands. */
static bool changes_hands(const struct timeline *timeline, const struct lock *lock)
{
	if (!lock->handovers)
		return false;
	double usual_ns = RATIO(lock->last_ns - lock->first_ns, lock->handovers - 1);
	double stop_ns =
		timeline->policy->stopped_share * (double)(timeline->to_ns - timeline->from_ns);
	return (double)(timeline->to_ns - lock->last_ns) <= GREATER(stop_ns, 2 * usual_ns);
}

static uint32_t parent_of(const struct timeline *timeline, uint32_t process)
{
	return process == NO_INDEX ? NO_INDEX : timeline->processes.items[process].parent;
}

/* Only a thread that is still at work can be holding a lock for a reason. */
static void offer_as_holder(struct locks *locks, uint32_t index)
{
	const struct timeline *timeline = locks->timeline;
	const struct thread *threads = timeline->threads.items, *thread = &threads[index];
	struct cursor last = { 0 };
	if (thread->in_kernel || thread->is_recorder ||
	    RATIO(thread->state_ns[STATE_RUNNING], timeline->observed_ns) <
		    timeline->policy->active_share)
		return;
	int64_t ran_ns =
		track_previous_wait(&thread->track, &last) && last.segment.flags & SEGMENT_OPEN_END
			? last.segment.start_ns
			: thread->track.end_ns;
	if (!changes_hands(timeline, &(struct lock){ 1, .first_ns = ran_ns, .last_ns = ran_ns }))
		return;
	for (uint32_t process = thread->process, depth = 0;
	     process != NO_INDEX && depth <= 2 * GENERATIONS;
	     process = parent_of(timeline, process), depth++) {
		struct map_slot *best =
			map_claim(&locks->busiest, map_pair(depth > 0, process), index);
		if (thread->state_ns[STATE_RUNNING] > threads[best->value].state_ns[STATE_RUNNING])
			best->value = index;
	}
}

struct locks *locks_find(const struct sample_index *index)
{
	struct locks *locks = NEW(struct locks);
	*locks = (struct locks){ index, .timeline = index->timeline };
	VECTOR_EACH(seen, &index->waiters) {
		if (sample_index_cause(index, seen->stack).kind != WAIT_LOCK)
			continue;
		struct lock *lock = lock_of(locks, seen);
		lock->left_waiting += seen->wait.other == ACTOR_UNKNOWN;
		if (!actor_is_thread(seen->wait.other))
			continue;
		lock->handovers++;
		lock->first_ns = LESSER(lock->first_ns, seen->wait.end_ns);
		lock->last_waker =
			seen->wait.end_ns >= lock->last_ns ? seen->wait.other : lock->last_waker;
		lock->last_ns = GREATER(lock->last_ns, seen->wait.end_ns);
	}
	VECTOR_EACH(lock, &locks->all)
		tally_add(&locks->stuck, lock->process,
			  lock->left_waiting && !changes_hands(locks->timeline, lock));
	for (uint32_t i = 0; locks->all.count && i < locks->timeline->threads.count; i++)
		offer_as_holder(locks, i);
	return locks;
}

void locks_free(struct locks *locks)
{
	keys_release(&locks->keys);
	tally_release(&locks->stuck);
	map_release(&locks->busiest);
	free(locks->all.items);
	free(locks);
}

/* One that is itself left waiting for a lock may be part of a deadlock, and so is no waker. */
static uint32_t holder_as_recorded(const struct locks *locks, const struct wait_sample *waiter)
{
	const struct sample_index *index = locks->index;
	uint32_t holder = waiter->holder;
	/* A file lock is a process's, which often takes it for a child to do the work. */
	if (waiter->blocker.kind == BLOCKER_FILE_LOCK) {
		uint32_t process = locks->timeline->threads.items[holder].process;
		uint32_t busiest = map_get(&locks->busiest, map_pair(false, process));
		if (busiest == NO_INDEX)
			busiest = map_get(&locks->busiest, map_pair(true, process));
		holder = busiest == NO_INDEX ? holder : busiest;
	}
	struct range own = index->waiters_of[holder];
	const struct wait_sample *last = own.end ? &index->waiters.items[own.end - 1] : NULL;
	bool is_stuck = last && last->wait.flags & SEGMENT_OPEN_END &&
			(sample_index_cause(index, last->stack).kind == WAIT_LOCK ||
			 last->blocker.kind == BLOCKER_MUTEX);
	return is_stuck ? ACTOR_UNKNOWN : actor_of_thread(holder);
}

uint32_t locks_holder(struct locks *locks, const struct wait_sample *waiter, bool *is_presumed_out)
{
	bool has_holder = waiter->holder != NO_INDEX;
	if (has_holder && waiter->blocker.kind == BLOCKER_RUNTIME)
		return holder_as_recorded(locks, waiter);
	const struct lock *lock = lock_of(locks, waiter);
	if (changes_hands(locks->timeline, lock))
		return lock->last_waker;
	if (has_holder || waiter->blocker.kind == BLOCKER_ABANDONED)
		return has_holder ? holder_as_recorded(locks, waiter) : ACTOR_UNKNOWN;
	/* A lone thread at a futex may be parked there on purpose, and two locks make a deadlock.
	 */
	bool is_file = !waiter->object.futex && !(waiter->wait.flags & SEGMENT_UNINTERRUPTIBLE);
	uint32_t process = locks->timeline->threads.items[waiter->thread].process,
		 holder = NO_INDEX;
	if (is_file || (waiter->object.futex && lock->left_waiting > 1 &&
			tally_sum(&locks->stuck, process) == 1))
		holder = map_get(&locks->busiest, map_pair(false, process));
	for (int up = 0; is_file && holder == NO_INDEX && up < GENERATIONS; up++) {
		process = parent_of(locks->timeline, process);
		holder = LESSER(map_get(&locks->busiest, map_pair(false, process)),
				map_get(&locks->busiest, map_pair(true, process)));
	}
	*is_presumed_out = holder != NO_INDEX && holder != waiter->thread;
	return *is_presumed_out ? actor_of_thread(holder) : ACTOR_UNKNOWN;
}
