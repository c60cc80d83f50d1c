/* Cases whose answer is a place in the code. */
#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "tests/workloads/cases.h"

/* Neither inlined nor left by a jump, so that the function is on the stack. */
#define STAY_NAMED_FRAME() __asm__ volatile("")

// NOLINTBEGIN(*-avoid-non-const-global-variables): a report names a global lock by its symbol.
static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t cache_lock = PTHREAD_MUTEX_INITIALIZER;
// NOLINTEND(*-avoid-non-const-global-variables)

NAMED_FRAME static void fetch_while_locked(void)
{
	sleep_us(2000);
	STAY_NAMED_FRAME();
}

NAMED_FRAME static void release_lock(pthread_mutex_t *lock)
{
	pthread_mutex_unlock(lock);
	STAY_NAMED_FRAME();
}

NAMED_FRAME static void update_under(pthread_mutex_t *lock)
{
	pthread_mutex_lock(lock);
	fetch_while_locked();
	release_lock(lock);
	compute_us(100);
}

static void update_both(void *unused)
{
	(void)unused;
	for (unsigned seed = gettid();;)
		update_under(rand_r(&seed) % 2 ? &table_lock : &cache_lock);
}

void start_locks(const struct settings *settings)
{
	(void)settings;
	spawn_pool("worker", 8, update_both, NULL);
}

NAMED_FRAME static void commit_record(int fd)
{
	require(pwrite(fd, "record", 6, 0) == 6 && fsync(fd) == 0, "fsync");
}

static void commit_forever(void *path)
{
	int fd = open(path, O_WRONLY | O_CREAT, 0600);
	require(fd >= 0, path);
	for (;;)
		commit_record(fd);
}

void start_fsync(const struct settings *settings)
{
	spawn("committer", commit_forever, (void *)settings->argument);
}

#define DEFINE_LOOP(name, rounds)                           \
	NAMED_FRAME static void name(void)                  \
	{                                                   \
		for (volatile int i = 0; i < (rounds); i++) \
			continue;                           \
	}
DEFINE_LOOP(checksum_block, 400000)
DEFINE_LOOP(parse_header, 50000)
DEFINE_LOOP(prepare_block, 40000)

static void prepare_blocks(void *queue)
{
	for (;;) {
		prepare_block();
		queue_put(queue);
	}
}

static void check_blocks(void *queue)
{
	for (;;) {
		queue_take(queue);
		parse_header();
		checksum_block();
	}
}

void start_hot(const struct settings *settings)
{
	(void)settings;
	struct queue *blocks = queue_new();
	spawn("preparer", prepare_blocks, blocks);
	spawn("checker", check_blocks, blocks);
}

struct channel {
	int there[2], back[2];
};

static void relay(int from, int to)
{
	char byte = 0;
	require(read(from, &byte, 1) == 1 && write(to, &byte, 1) == 1, "pipe");
}

NAMED_FRAME static void rebuild_index(void)
{
	sleep_us(50000);
	STAY_NAMED_FRAME();
}

static void answer_and_stall(void *argument)
{
	const struct channel *channel = argument;
	for (time_t latest = time(NULL);; relay(channel->there[0], channel->back[1])) {
		if (time(NULL) == latest)
			continue;
		latest = time(NULL);
		rebuild_index();
	}
}

static void ask(void *argument)
{
	const struct channel *channel = argument;
	require(write(channel->there[1], "", 1) == 1, "pipe");
	for (;;)
		relay(channel->back[0], channel->there[1]);
}

void start_stall(const struct settings *settings)
{
	(void)settings;
	struct channel *channel = malloc(sizeof(*channel));
	require(channel && pipe(channel->there) == 0 && pipe(channel->back) == 0, "pipe");
	/* On one CPU no wake-up has to rouse an idle one, so the waits are many. */
	cpu_set_t one;
	CPU_ZERO(&one);
	CPU_SET(sched_getcpu(), &one);
	require(sched_setaffinity(0, sizeof(one), &one) == 0, "sched_setaffinity");
	spawn("answerer", answer_and_stall, channel);
	spawn("asker", ask, channel);
}

NAMED_FRAME static void poll_sensor(void *unused)
{
	for ((void)unused;;)
		sleep_us(5000);
}

NAMED_FRAME static void flush_metrics(void *unused)
{
	for ((void)unused;;)
		sleep_us(5001);
}

void start_namesakes(const struct settings *settings)
{
	(void)settings;
	spawn_pool("task", 2, poll_sensor, NULL);
	spawn_pool("task", 3, flush_metrics, NULL);
}
