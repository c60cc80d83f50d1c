#include "recorder/marks/ring.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "common/files.h"
#include "common/units.h"
#include "common/whywait.h"

static void learn_tids(struct mark_ring *ring)
{
	map_release(&ring->host_tids);
	AUTO(free) char *path = text_format("/proc/%d/task", ring->pid);
	AUTO(closedir) DIR *folder = opendir(path);
	for (const char *name; (name = folder_next(folder));) {
		AUTO(free) char *status = file_text("%s/%s/status", path, name);
		char *line = status ? strstr(status, "\nNSpid:") : NULL;
		const char *innermost = line ? memrchr(line, '\t', strcspn(line + 1, "\n")) : NULL;
		if (innermost)
			map_set(&ring->host_tids, strtoul(innermost, NULL, 10),
				strtoul(name, NULL, 10));
	}
}

/* Another recorder maps the rings that it reads, but they are not its own. */
static bool is_owned(struct mark_ring *ring)
{
	int32_t own_pid = __atomic_load_n(&ring->shared->pid, __ATOMIC_RELAXED);
	ring->in_namespace = own_pid != ring->pid;
	if (ring->in_namespace)
		learn_tids(ring);
	return !ring->in_namespace || map_get(&ring->host_tids, own_pid) == (uint32_t)ring->pid;
}

bool mark_ring_open(struct mark_ring *ring, int fd, int32_t pid)
{
	/* If the process could shrink the file, reading it would kill us. */
	int seals = fcntl(fd, F_GET_SEALS);
	struct stat status;
	if (seals < 0 || !(seals & F_SEAL_SHRINK) || fstat(fd, &status) != 0 ||
	    status.st_size != sizeof(*ring->shared))
		return false;
	struct whywait_ring *shared =
		mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (shared == MAP_FAILED)
		return false;
	*ring = (struct mark_ring){ .shared = shared, .inode = status.st_ino, .pid = pid };
	if (__atomic_load_n(&shared->version, __ATOMIC_ACQUIRE) != WHYWAIT_RING_VERSION ||
	    !is_owned(ring)) {
		mark_ring_close(ring);
		return false;
	}

	madvise(shared, sizeof(*shared), MADV_DONTFORK);
	return true;
}

void mark_ring_close(struct mark_ring *ring)
{
	munmap(ring->shared, sizeof(*ring->shared));
	map_release(&ring->host_tids);
	free(ring->waiting.items);
}

void mark_ring_skip(struct mark_ring *ring)
{
	ring->taken = __atomic_load_n(&ring->shared->count, __ATOMIC_ACQUIRE);
	ring->waiting.count = 0;
}

struct pass {
	struct mark_ring *ring;
	struct mark_log *log;
	uint64_t count, lost;
	bool has_learnt;
};

/* Not above 0 if there is no such thread. */
static int32_t host_tid(struct pass *pass, int32_t tid)
{
	struct mark_ring *ring = pass->ring;
	if (!ring->in_namespace)
		return tid;
	if (map_get(&ring->host_tids, tid) == NO_INDEX && !pass->has_learnt) {
		learn_tids(ring);
		pass->has_learnt = true;
	}
	return (int32_t)map_get(&ring->host_tids, tid);
}

/* False if the mark is still being written. */
static bool take(struct pass *pass, uint64_t number)
{
	const struct whywait_slot *shared = &pass->ring->shared->slots[number % WHYWAIT_RING_SLOTS];
	uint64_t before = __atomic_load_n(&shared->number, __ATOMIC_ACQUIRE);
	bool is_to_come = before == WHYWAIT_SLOT_BUSY || before < number;
	if (is_to_come && pass->count - number < WHYWAIT_RING_SLOTS)
		return false;
	struct whywait_slot slot = *shared;
	__atomic_thread_fence(__ATOMIC_ACQUIRE);
	bool is_whole =
		before == number && __atomic_load_n(&shared->number, __ATOMIC_RELAXED) == number;
	slot.tid = is_whole ? host_tid(pass, slot.tid) : 0;
	pass->lost += !mark_log_add(pass->log, pass->ring->pid, &slot);
	return true;
}

void mark_ring_drain(struct mark_ring *ring, struct mark_log *log)
{
	__atomic_store_n(&ring->shared->lease_ns, monotonic_ns() + WHYWAIT_LEASE_NS,
			 __ATOMIC_RELAXED);
	struct pass pass = { ring, log, __atomic_load_n(&ring->shared->count, __ATOMIC_ACQUIRE), 0,
			     false };
	log->read_ns = monotonic_ns();
	size_t still_waiting = 0;
	VECTOR_EACH(number, &ring->waiting)
		if (!take(&pass, *number))
			ring->waiting.items[still_waiting++] = *number;
	ring->waiting.count = LESSER(still_waiting, WHYWAIT_RING_SLOTS);
	if (pass.count - ring->taken > WHYWAIT_RING_SLOTS) {
		pass.lost += LESSER(pass.count - ring->taken - WHYWAIT_RING_SLOTS, UINT32_MAX);
		ring->taken = pass.count - WHYWAIT_RING_SLOTS;
	}
	if (pass.lost)
		mark_log_add_loss(log, ring->pid, pass.lost);
	for (pass.lost = 0; ring->taken != pass.count;)
		if (!take(&pass, ++ring->taken))
			VECTOR_PUSH(&ring->waiting, ring->taken);
	if (pass.lost)
		mark_log_add_loss(log, ring->pid, pass.lost);
}
