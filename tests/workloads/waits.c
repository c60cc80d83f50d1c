/* Cases with a plain limit, and a wait that is easy to take for something that it is not. */
#include <fcntl.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/map.h"
#include "tests/workloads/cases.h"

enum {
	CROWD = 200,
	APPENDS = 1000
};

struct counter {
	const struct settings *settings;
	pthread_mutex_t lock;
};

static void take_turns(void *argument)
{
	for (struct counter *counter = argument;; count_operation(counter->settings)) {
		pthread_mutex_lock(&counter->lock);
		compute_us(eased(counter->settings, 40000));
		pthread_mutex_unlock(&counter->lock);
		/* Lets the next in line have the lock. */
		sleep_us(2000);
	}
}

void start_long_queue(const struct settings *settings)
{
	struct counter counter = { settings, PTHREAD_MUTEX_INITIALIZER };
	spawn_pool("worker", CROWD, take_turns, KEEP(counter));
}

static void stand_by(void *unused)
{
	(void)unused;
	for (;;)
		pause();
}

void start_idle_pool(const struct settings *settings)
{
	spawn_pool("spare", CROWD, stand_by, NULL);
	start_mutex(settings);
}

/* A parent hears of its child's end from the child's last thread, which here did nothing. */
static _Noreturn void do_job(const struct settings *settings)
{
	prctl(PR_SET_NAME, "job");
	spawn("helper", stand_by, NULL);
	sleep_us(eased(settings, 16000));
	_exit(EXIT_SUCCESS);
}

void run_exit_path(const struct settings *settings)
{
	while (now_us() - settings->start_us < (long)(settings->seconds * 1e6)) {
		pid_t job = fork();
		if (job == 0)
			do_job(settings);
		require(job > 0 && waitpid(job, NULL, 0) == job, "job");
		count_operation(settings);
	}
	finish(settings);
}

struct exchange {
	const struct settings *settings;
	void (*serve)(const struct settings *settings);
	int requests[2], replies[2];
};

static void ask(void *argument)
{
	const struct exchange *exchange = argument;
	for (char token = 0;; count_operation(exchange->settings)) {
		require(write(exchange->requests[1], &token, 1) == 1, "write");
		require(read(exchange->replies[0], &token, 1) == 1, "read");
	}
}

static void answer(void *argument)
{
	const struct exchange *exchange = argument;
	for (char token; read(exchange->requests[0], &token, 1) == 1;) {
		exchange->serve(exchange->settings);
		require(write(exchange->replies[1], &token, 1) == 1, "write");
	}
}

static void spawn_exchange(struct exchange exchange)
{
	require(pipe(exchange.requests) == 0 && pipe(exchange.replies) == 0, "pipe");
	spawn("server", answer, KEEP(exchange));
	spawn("client", ask, KEEP(exchange));
}

static void sleep_at_random(const struct settings *settings)
{
	/* The same series in every run, so that no test hangs on chance. */
	uint64_t dice = hash_mix(hash_mix(1, *settings->operations), 1);
	sleep_us(eased(settings, (long)(dice % 16000)));
}

void start_jitter(const struct settings *settings)
{
	spawn_exchange((struct exchange){ .settings = settings, .serve = sleep_at_random });
}

static void compute_briefly(const struct settings *settings)
{
	compute_us(eased(settings, 400));
}

void start_ping_pong(const struct settings *settings)
{
	cpu_set_t here;
	CPU_ZERO(&here);
	CPU_SET(sched_getcpu(), &here);
	require(sched_setaffinity(0, sizeof(here), &here) == 0, "sched_setaffinity");
	spawn_exchange((struct exchange){ .settings = settings, .serve = compute_briefly });
}

/* A file that grows needs its metadata written too, so each sync blocks more than once. */
static void append_and_sync(void *argument)
{
	const struct settings *settings = argument;
	static const char block[4096];
	int file = open(settings->argument, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
	require(file >= 0, settings->argument);
	for (int i = 0; i < APPENDS; i++, count_operation(settings)) {
		require(write(file, block, sizeof(block)) == sizeof(block), "write");
		if (!settings->eased || i % 2)
			require(fdatasync(file) == 0, "fdatasync");
	}
	close(file);
}

void run_appends(const struct settings *settings)
{
	pthread_join(spawn_joinable("appender", append_and_sync, (void *)settings), NULL);
	finish(settings);
}
