/*
 * The recorder does not unwind, so it knows a lock only by the shape of its memory. The analyzer
 * believes the answer only if the stack is that of a lock too.
 */
#include "recorder/sampler/futexes.h"

#include <linux/futex.h>

#include "recorder/runtimes/reader.h"
#include "recorder/tasks.h"

enum {
	HIGHEST_TID = 4 << 20,
	LOCK_PI_MONOTONIC = 13, /* FUTEX_LOCK_PI2, which headers before Linux 5.14 lack. */
	CONTENDED = 2,
	ROBUST_KIND = 0x10,
	MUTEX_KIND_BITS = 0x3f3,
	WRITE_LOCKED = 3,
	WRITER_AWAITED = 3,
};

/* These two are glibc's on 64-bit machines. Static initialisers make them part of its ABI. */
struct mutex {
	uint32_t lock, count, owner, users, kind;
};

struct rwlock {
	uint32_t readers, writers, phase_futex, writers_futex, padding[2], writer;
};

static bool peek(const struct sample *sample, uint64_t address, void *out, size_t size)
{
	return remote_from_kernel(NULL, sample->tid, address, out, size) == size;
}

static uint32_t writer_at(const struct sample *sample, uint64_t address)
{
	struct rwlock lock;
	bool fits = peek(sample, address, &lock, sizeof(lock)) &&
		    (lock.readers & WRITE_LOCKED) == WRITE_LOCKED && lock.phase_futex & 1 &&
		    lock.writers_futex & 1 && !lock.padding[0] && !lock.padding[1];
	return fits ? lock.writer : 0;
}

/* As the process numbers its threads; 0 if the memory names none. */
static uint32_t owner_of(const struct sample *sample)
{
	uint64_t address = sample->first_argument;
	uint32_t command = sample->second_argument & FUTEX_CMD_MASK,
		 expected = sample->third_argument;
	struct mutex mutex;
	if (!peek(sample, address, &mutex, sizeof(mutex)))
		return 0;
	/* Other libraries, as Rust's and musl, set the top bit too, beside a count. */
	bool is_robust = expected & FUTEX_WAITERS && mutex.lock == expected &&
			 !(sample->second_argument & FUTEX_PRIVATE_FLAG) &&
			 mutex.kind & ROBUST_KIND && !(mutex.kind & ~MUTEX_KIND_BITS);
	/* The kernel lays down the word of a robust lock, and of one that passes on priority. */
	if (command == FUTEX_LOCK_PI || command == LOCK_PI_MONOTONIC || is_robust)
		return mutex.lock & FUTEX_TID_MASK;
	if (expected == WRITER_AWAITED)
		return writer_at(sample, address - offsetof(struct rwlock, phase_futex))
			       ?: writer_at(sample,
					    address - offsetof(struct rwlock, writers_futex));
	bool fits = expected == CONTENDED && mutex.lock == CONTENDED && mutex.users &&
		    !(mutex.kind & ~MUTEX_KIND_BITS);
	return fits ? mutex.owner : 0;
}

/* 0 unless the process has such a thread. */
static int32_t thread_within(int32_t pid, uint32_t inner_tid)
{
	struct subject subject = { .pid = pid };
	int32_t tid = subject_thread(&subject, (int32_t)inner_tid);
	map_release(&subject.outer_tids);
	return tid && task_process(tid) == pid ? tid : 0;
}

/* The word holds the thread's id until the kernel clears it, with a wake-up that is not private. */
static struct blocker joined_thread(const struct sample *sample)
{
	uint32_t expected = sample->third_argument;
	if (sample->second_argument & FUTEX_PRIVATE_FLAG || !expected || expected > HIGHEST_TID)
		return NO_BLOCKER;
	int32_t tid = thread_within(sample->pid, expected);
	return tid && tid != sample->tid ? (struct blocker){ BLOCKER_JOIN, tid } : NO_BLOCKER;
}

struct blocker futex_blocker(const struct sample *sample)
{
	uint32_t owner = owner_of(sample);
	if (!owner || owner > HIGHEST_TID)
		return joined_thread(sample);
	int32_t tid = thread_within(sample->pid, owner);
	if (tid)
		return (struct blocker){ BLOCKER_MUTEX, tid };
	/* Processes may share this lock, and those in a container have numbers of their own. */
	if (!(sample->second_argument & FUTEX_PRIVATE_FLAG)) {
		if (task_inner_tid(sample->pid) != sample->pid)
			return NO_BLOCKER;
		if (task_process((int32_t)owner))
			return (struct blocker){ BLOCKER_MUTEX, (int32_t)owner };
	}
	/* It may have let go and ended just now. */
	return owner_of(sample) == owner ? (struct blocker){ BLOCKER_ABANDONED, (int32_t)owner }
					 : NO_BLOCKER;
}
