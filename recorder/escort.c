#include "recorder/escort.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <sys/resource.h>

#include "common/units.h"

enum {
	ROUND_MS = 50
};

struct escort {
	pthread_t thread;
	int stop_fd;
	drain_vector drains;
};

static void *run(void *argument)
{
	struct escort *escort = argument;
	setpriority(PRIO_PROCESS, gettid(), HURRIED_NICENESS);
	while (poll(&(struct pollfd){ escort->stop_fd, POLLIN, 0 }, 1, ROUND_MS) <= 0) {
		int64_t now_ns = monotonic_ns();
		VECTOR_EACH(drain, &escort->drains)
			drain_hurry_if_late(*drain, now_ns);
	}
	return NULL;
}

static void escort_free(struct escort *escort)
{
	close_on_exit(&escort->stop_fd);
	free(escort->drains.items);
	free(escort);
}
DEFINE_AUTO(struct escort, escort_free)

struct error *escort_start(const drain_vector *drains, struct escort **escort_out)
{
	AUTO(escort_free) struct escort *escort = NEW(struct escort);
	escort->stop_fd = eventfd(0, EFD_CLOEXEC);
	VECTOR_EACH(drain, drains)
		VECTOR_PUSH(&escort->drains, *drain);
	if (escort->stop_fd < 0 || (errno = pthread_create(&escort->thread, NULL, run, escort)))
		return error_from_errno("cannot start a thread");
	*escort_out = TAKE(escort);
	return NULL;
}

void escort_stop(struct escort *escort)
{
	if (!escort)
		return;
	eventfd_write(escort->stop_fd, 1);
	pthread_join(escort->thread, NULL);
	escort_free(escort);
}
