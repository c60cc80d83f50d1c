#include "recorder/marks/marks.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/resource.h>

#include "common/units.h"
#include "recorder/drain.h"
#include "recorder/marks/finder.h"
#include "recorder/marks/ring.h"

#define FLUSH_NS (200 * MILLISECOND)
enum {
	/* A ring then holds out against three million marks a second. */
	TICK_MS = 10,
	MOST_RINGS = 1024
};

struct marks {
	struct finder finder;
	struct mark_log log;
	struct trail *trail;
	VECTOR(struct mark_ring) rings;
	pthread_t thread;
	int stop_fd;
	bool is_running, was_paused;
	_Atomic bool must_stop;
	const char *shortfall;
};

static void adopt(void *receiver, int fd, int32_t pid, bool is_new)
{
	struct marks *marks = receiver;
	struct mark_ring ring;
	if (!mark_ring_open(&ring, fd, pid))
		return;
	bool is_known = false;
	VECTOR_EACH(other, &marks->rings)
		is_known |= other->inode == ring.inode;
	if (!is_known && marks->rings.count == MOST_RINGS)
		marks->shortfall = "marks are read from only 1,024 processes at a time";
	if (is_known || marks->rings.count == MOST_RINGS) {
		mark_ring_close(&ring);
		return;
	}
	if (!is_new)
		mark_ring_skip(&ring);
	VECTOR_PUSH(&marks->rings, ring);
}

struct error *marks_open(struct trail *trail, struct marks **marks_out)
{
	int stop_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (stop_fd < 0)
		return error_from_errno("cannot make an eventfd");
	struct marks *marks = *marks_out = NEW(struct marks);
	marks->stop_fd = stop_fd;
	marks->trail = trail;
	marks->was_paused = true;
	marks->finder = (struct finder){ .found = adopt, .receiver = marks };
	mark_log_init(&marks->log, NULL, NULL);
	if (!finder_open(&marks->finder, stop_fd))
		marks->shortfall = "no address is free to listen for marks at, so programs that "
				   "make their first one during the recording are not heard";
	return NULL;
}

static void drain_all(struct marks *marks, bool drop_the_dead)
{
	int64_t began_ns = monotonic_ns();
	size_t kept = 0;
	VECTOR_EACH(ring, &marks->rings) {
		bool is_dead = drop_the_dead && kill(ring->pid, 0) != 0 && errno == ESRCH;
		mark_ring_drain(ring, &marks->log);
		if (is_dead)
			mark_ring_close(ring);
		else
			marks->rings.items[kept++] = *ring;
	}
	marks->rings.count = kept;
	if (marks->trail)
		trail_publish(marks->trail, began_ns);
}

static void *run(void *argument)
{
	struct marks *marks = argument;
	setpriority(PRIO_PROCESS, gettid(), HURRIED_NICENESS);
	for (int64_t flushed_ns = 0; !marks->must_stop;) {
		bool is_searching = finder_search(&marks->finder);
		bool is_due = monotonic_ns() >= flushed_ns + FLUSH_NS;
		drain_all(marks, is_due);
		if (is_due || !marks->rings.count) {
			mark_log_flush(&marks->log);
			flushed_ns = monotonic_ns();
		}
		finder_await(&marks->finder, is_searching ? 1 : marks->rings.count ? TICK_MS : -1);
	}
	finder_await(&marks->finder, 0);
	drain_all(marks, true);
	mark_log_flush(&marks->log);
	return NULL;
}

static struct error *start_thread(struct marks *marks)
{
	errno = pthread_create(&marks->thread, NULL, run, marks);
	marks->is_running = !errno;
	return errno ? error_from_errno("cannot start a thread") : NULL;
}

static void stop_thread(struct marks *marks)
{
	if (!marks->is_running)
		return;
	marks->must_stop = true;
	eventfd_write(marks->stop_fd, 1);
	pthread_join(marks->thread, NULL);
	eventfd_t count;
	eventfd_read(marks->stop_fd, &count);
	marks->is_running = false;
	marks->must_stop = false;
}

void marks_close(struct marks *marks)
{
	if (!marks)
		return;
	stop_thread(marks);
	VECTOR_EACH(ring, &marks->rings)
		mark_ring_close(ring);
	free(marks->rings.items);
	mark_log_release(&marks->log);
	finder_close(&marks->finder);
	close(marks->stop_fd);
	free(marks);
}

void marks_begin_file(struct marks *marks, const struct folder *folder, struct budget *budget)
{
	mark_log_release(&marks->log);
	mark_log_init(&marks->log, folder, budget);
	marks->log.trail = marks->trail;
}

struct error *marks_resume(struct marks *marks, int64_t from_ns, const struct map *target_pids)
{
	if (marks->is_running)
		return NULL;
	marks->log.from_ns = from_ns;
	if (marks->was_paused) {
		finder_await(&marks->finder, 0);
		VECTOR_EACH(ring, &marks->rings)
			mark_ring_skip(ring);
		finder_plan_search(&marks->finder, target_pids);
	}
	marks->was_paused = false;
	return start_thread(marks);
}

void marks_pause(struct marks *marks)
{
	stop_thread(marks);
	marks->was_paused = true;
}

struct error *marks_flush(struct marks *marks, bool *is_cut_short_out)
{
	stop_thread(marks);
	*is_cut_short_out = marks->log.stopped;
	return start_thread(marks);
}

struct error *marks_end_file(struct marks *marks)
{
	stop_thread(marks);
	return mark_log_finish(&marks->log);
}

const char *marks_shortfall(const struct marks *marks)
{
	return marks->shortfall;
}
