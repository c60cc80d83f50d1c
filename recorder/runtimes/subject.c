/* A process in a container knows its threads by other numbers than the kernel's events do. */
#include "common/files.h"
#include "common/units.h"
#include "recorder/runtimes/reader.h"
#include "recorder/tasks.h"

#define REREAD_NS (20 * MILLISECOND)

enum {
	MOST_THREADS = 16 << 10,
	HIGHEST_TID = 4 << 20,
	OUTER = 0,
	INNER = 1,
};

static void read_new_threads(struct subject *subject)
{
	if (subject->outer_tids.count > MOST_THREADS)
		map_release(&subject->outer_tids);
	AUTO(free) char *path = text_format("/proc/%d/task", subject->pid);
	AUTO(closedir) DIR *folder = opendir(path);
	for (const char *name; (name = folder_next(folder));) {
		int32_t tid = (int32_t)strtol(name, NULL, 10);
		if (map_get(&subject->outer_tids, map_pair(OUTER, tid)) != NO_INDEX)
			continue;
		int32_t inner = task_inner_tid(tid);
		map_set(&subject->outer_tids, map_pair(OUTER, tid), inner);
		map_set(&subject->outer_tids, map_pair(INNER, inner), tid);
	}
	subject->tids_read_ns = monotonic_ns();
}

int32_t subject_thread(struct subject *subject, int32_t inner_tid)
{
	uint32_t inner_pid = map_get(&subject->outer_tids, map_pair(OUTER, subject->pid));
	if (inner_pid == NO_INDEX && !subject->tids_read_ns) {
		inner_pid = task_inner_tid(subject->pid);
		map_set(&subject->outer_tids, map_pair(OUTER, subject->pid), inner_pid);
		map_set(&subject->outer_tids, map_pair(INNER, inner_pid), subject->pid);
	}
	if (inner_tid <= 0 || inner_tid > HIGHEST_TID)
		return 0;
	if (inner_pid == (uint32_t)subject->pid)
		return inner_tid;
	if (map_get(&subject->outer_tids, map_pair(INNER, inner_tid)) == NO_INDEX &&
	    monotonic_ns() >= subject->tids_read_ns + REREAD_NS)
		read_new_threads(subject);
	uint32_t tid = map_get(&subject->outer_tids, map_pair(INNER, inner_tid));
	return tid == NO_INDEX ? 0 : (int32_t)tid;
}
