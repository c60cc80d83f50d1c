/* Cases that make threads or processes as they go. */
#include <fcntl.h>
#include <semaphore.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "tests/workloads/cases.h"

enum {
	REQUESTS_AT_ONCE = 4,
	MOST_TASKS = 8,
	PIPE_BYTES = 16384
};

struct server {
	const struct settings *settings;
	sem_t places;
};

static void handle_request(void *argument)
{
	struct server *server = argument;
	compute_us(200);
	sleep_us(eased(server->settings, 12000));
	count_operation(server->settings);
	sem_post(&server->places);
}

static void accept_requests(void *settings)
{
	struct server server = { .settings = settings };
	require(sem_init(&server.places, 0, REQUESTS_AT_ONCE) == 0, "sem_init");
	for (;;) {
		sem_wait(&server.places);
		compute_us(50);
		spawn("handler", handle_request, &server);
	}
}

void start_thread_per_request(const struct settings *settings)
{
	spawn("acceptor", accept_requests, (void *)settings);
}

struct round {
	const struct settings *settings;
	long serial_us, task_us;
	int tasks;
};

static void run_task(void *round)
{
	compute_us(((const struct round *)round)->task_us);
}

static void fork_and_join(void *argument)
{
	for (struct round *round = argument;; count_operation(round->settings)) {
		compute_us(round->serial_us);
		pthread_t tasks[MOST_TASKS];
		int count = round->tasks;
		for (int i = 0; i < count; i++)
			tasks[i] = spawn_joinable("task", run_task, round);
		for (int i = 0; i < count; i++)
			pthread_join(tasks[i], NULL);
	}
}

void start_serial_bound(const struct settings *settings)
{
	struct round round = { settings, eased(settings, 12000), 1000, 4 };
	spawn("planner", fork_and_join, KEEP(round));
}

void start_core_bound(const struct settings *settings)
{
	struct round round = { settings, 500, eased(settings, 5000), MOST_TASKS };
	spawn("planner", fork_and_join, KEEP(round));
}

/* Starts a process that works on each block from in, if any. Returns the pipe that it writes to. */
static int fork_filter(const char *name, int in, long work_us)
{
	int out[2];
	require(pipe(out) == 0 && fcntl(out[1], F_SETPIPE_SZ, PIPE_BYTES) > 0, "pipe");
	pid_t child = fork();
	require(child >= 0, "fork");
	if (child) {
		close(out[1]);
		return out[0];
	}
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	prctl(PR_SET_NAME, name);
	close(out[0]);
	char block[4096] = { 0 };
	while (in < 0 || read(in, block, sizeof(block)) > 0) {
		compute_us(work_us);
		if (write(out[1], block, sizeof(block)) < 0)
			break;
	}
	_exit(EXIT_SUCCESS);
}

struct drain {
	const struct settings *settings;
	int fd;
};

static void collect(void *argument)
{
	const struct drain *drain = argument;
	for (char block[4096]; read(drain->fd, block, sizeof(block)) > 0;)
		count_operation(drain->settings);
}

void start_processes(const struct settings *settings)
{
	int extracted = fork_filter("extract", -1, 400);
	int transformed = fork_filter("transform", extracted, eased(settings, 4000));
	struct drain drain = { settings, fork_filter("load", transformed, 400) };
	spawn("collector", collect, KEEP(drain));
}
