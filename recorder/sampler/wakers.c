#include "recorder/sampler/wakers.h"

#include <errno.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>

#include "common/units.h"

#define BURST_NS (20 * MILLISECOND)
#define REST_NS (780 * MILLISECOND)

enum {
	BUSY_SWITCHES_A_SECOND = 4000,
	/* A burst samples this much more densely than the switches do. */
	BURST_DENSITY = 8,
};

static uint64_t number_after(const char *text, const char *label)
{
	const char *at = text ? strstr(text, label) : NULL;
	return at ? strtoull(at + strlen(label), NULL, 10) : 0;
}

struct error *wakers_init(struct wakers *wakers, const char *format)
{
	wakers->nudge_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (wakers->nudge_fd < 0)
		return error_from_errno("cannot make an eventfd");
	wakers->wakee_offset = number_after(format, " pid;\toffset:");
	if (!wakers->wakee_offset)
		return error_new(ERROR_SYSTEM, "the format of sched_waking is not understood");
	wakers->event_id = number_after(format, "\nID: ");
	return NULL;
}

void wakers_add_cpu(struct wakers *wakers, int cpu, const struct ring *ring)
{
	wakers->cpus = memory_resize(wakers->cpus, wakers->cpu_count + 1, sizeof(*wakers->cpus));
	wakers->cpus[wakers->cpu_count++] = (struct waker_cpu){ cpu, ring->fd, -1 };
}

void wakers_release(struct wakers *wakers)
{
	close_on_exit(&wakers->nudge_fd);
	free(wakers->cpus);
}

static uint64_t wanted_period(const struct wakers *wakers)
{
	return period_at_least(wakers->switch_period / (wakers->is_busy ? BURST_DENSITY : 1));
}

static void control_events(const struct wakers *wakers, unsigned long request, void *argument)
{
	for (size_t i = 0; i < wakers->cpu_count; i++)
		if (wakers->cpus[i].fd >= 0)
			ioctl(wakers->cpus[i].fd, request, argument);
}

/* Returns whether any CPU has the event. */
static bool open_events(struct wakers *wakers, uint64_t period)
{
	struct perf_event_attr event =
		perf_stack_event(PERF_TYPE_TRACEPOINT, wakers->event_id, period);
	event.sample_type |= PERF_SAMPLE_RAW;
	bool opened = false;
	for (struct waker_cpu *at = wakers->cpus; at < wakers->cpus + wakers->cpu_count; at++) {
		at->fd = perf_open(&event, -1, at->cpu);
		opened |= at->fd >= 0 && ioctl(at->fd, PERF_EVENT_IOC_SET_OUTPUT, at->ring_fd) == 0;
	}
	control_events(wakers, PERF_EVENT_IOC_ENABLE, NULL);
	return opened;
}

static void close_events(struct wakers *wakers)
{
	control_events(wakers, PERF_EVENT_IOC_DISABLE, NULL);
	for (size_t i = 0; i < wakers->cpu_count; i++)
		if (wakers->cpus[i].fd >= 0)
			close(take_fd(&wakers->cpus[i].fd));
}

/* Waits for news of the pace. False once asked to stop, or if busy beyond the deadline. */
static bool await_news(const struct wakers *wakers, int64_t deadline_ns)
{
	int64_t left_ns = deadline_ns - monotonic_ns();
	bool is_busy = wakers->is_busy;
	if (wakers->must_stop || (is_busy && left_ns <= 0))
		return false;
	poll(&(struct pollfd){ wakers->nudge_fd, POLLIN, 0 }, 1,
	     is_busy ? (int)(left_ns / MILLISECOND) + 1 : -1);
	eventfd_t count;
	eventfd_read(wakers->nudge_fd, &count);
	return true;
}

static void *run(void *argument)
{
	struct wakers *wakers = argument;
	for (uint64_t period = 1;;) {
		for (int64_t end_ns = monotonic_ns() + BURST_NS; await_news(wakers, end_ns);) {
			uint64_t wanted = wanted_period(wakers);
			if (wanted != period)
				control_events(wakers, PERF_EVENT_IOC_PERIOD, &wanted);
			period = wanted;
		}
		close_events(wakers);
		for (int64_t end_ns = monotonic_ns() + REST_NS;
		     wakers->is_busy && await_news(wakers, end_ns);)
			continue;
		if (wakers->must_stop)
			return NULL;
		period = wanted_period(wakers);
		open_events(wakers, period);
	}
}

struct error *wakers_start(struct wakers *wakers)
{
	if (!wakers->event_id)
		return NULL;
	wakers->must_stop = wakers->is_busy = false;
	wakers->switch_period = 1;
	if (open_events(wakers, 1))
		wakers->is_running = !(errno = pthread_create(&wakers->thread, NULL, run, wakers));
	if (wakers->is_running)
		return NULL;
	struct error *err = error_from_errno("cannot sample sched_waking");
	close_events(wakers);
	return err;
}

void wakers_follow(struct wakers *wakers, const struct pace *pace)
{
	bool is_busy = pace->switch_rate > BUSY_SWITCHES_A_SECOND;
	if (is_busy == wakers->is_busy && pace->period == wakers->switch_period)
		return;
	wakers->is_busy = is_busy;
	wakers->switch_period = pace->period;
	eventfd_write(wakers->nudge_fd, 1);
}

void wakers_stop(struct wakers *wakers)
{
	if (!wakers->is_running)
		return;
	wakers->must_stop = true;
	eventfd_write(wakers->nudge_fd, 1);
	pthread_join(wakers->thread, NULL);
	wakers->is_running = false;
}
