/* Cases in which clients wait for a server's answers. */
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "tests/workloads/cases.h"
#include "tests/workloads/stages.h"

enum {
	CLIENTS = 8,
	HERD = 48,
	WRITES_A_COMPACTION = 100
};

static void ask_over_socket(void *epoll)
{
	int ends[2];
	require(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0, "socketpair");
	struct epoll_event event = { .events = EPOLLIN, .data.fd = ends[1] };
	require(epoll_ctl(*(int *)epoll, EPOLL_CTL_ADD, ends[1], &event) == 0, "epoll_ctl");
	for (char byte = 0; write(ends[0], &byte, 1) == 1 && read(ends[0], &byte, 1) == 1;)
		compute_us(100);
}

static void run_event_loop(void *settings)
{
	int epoll = epoll_create1(0);
	require(epoll >= 0, "epoll_create1");
	spawn_pool("client", CLIENTS, ask_over_socket, &epoll);
	for (struct epoll_event event;;) {
		char byte = 0;
		if (epoll_wait(epoll, &event, 1, -1) != 1 || read(event.data.fd, &byte, 1) != 1)
			continue;
		compute_us(300);
		sleep_us(eased(settings, 3000));
		require(write(event.data.fd, &byte, 1) == 1, "write");
		count_operation(settings);
	}
}

void start_event_loop(const struct settings *settings)
{
	spawn("event-loop", run_event_loop, (void *)settings);
}

static void dispatch(void *argument)
{
	const struct settings *settings = argument;
	struct stage worker = { queue_new(), queue_new(), 50, 0, settings };
	worker.in->wakes_all = !settings->eased;
	spawn_stages("worker", HERD, worker);
	for (;;) {
		queue_put(worker.in);
		queue_take(worker.out);
	}
}

void start_herd(const struct settings *settings)
{
	spawn("dispatcher", dispatch, (void *)settings);
}

static void ask_impatiently(void *settings)
{
	struct stage server = { queue_new(), queue_new(), eased(settings, 12000), 0, settings };
	spawn_stage("server", server);
	for (;;) {
		compute_us(200);
		queue_put(server.in);
		while (!queue_take_within(server.out, 2000))
			continue;
	}
}

void start_retries(const struct settings *settings)
{
	spawn("client", ask_impatiently, (void *)settings);
}

static void write_and_stall(void *argument)
{
	const struct stage *writer = argument;
	struct stage compactor = { queue_new(), queue_new(), eased(writer->counted, 160000), 0,
				   NULL };
	spawn_stage("compactor", compactor);
	for (long writes = 1;; writes++) {
		queue_take(writer->in);
		compute_us(writer->compute_us);
		if (writes % WRITES_A_COMPACTION == 0) {
			queue_put(compactor.in);
			queue_take(compactor.out);
		}
		count_operation(writer->counted);
		queue_put(writer->out);
	}
}

/* A fixed number of compactions, since a run that ended in the midst of one would skew the rate. */
void run_compaction(const struct settings *settings)
{
	struct stage writer = { queue_new(), queue_new(), 600, 0, settings };
	spawn("writer", write_and_stall, &writer);
	for (long left = (long)(settings->seconds * 4) * WRITES_A_COMPACTION; left > 0; left--) {
		compute_us(100);
		queue_put(writer.in);
		queue_take(writer.out);
	}
	finish(settings);
}
