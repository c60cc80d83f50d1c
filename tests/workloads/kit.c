#include "tests/workloads/kit.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
	QUEUE_CAPACITY = 4,
	IDLE_THREADS = 4
};

void require(bool ok, const char *what)
{
	if (ok)
		return;
	perror(what);
	_exit(EXIT_FAILURE);
}

void *keep(const void *value, size_t size)
{
	void *copy = malloc(size);
	require(copy, "malloc");
	return memcpy(copy, value, size);
}

static long read_clock_us(clockid_t clock)
{
	struct timespec now;
	clock_gettime(clock, &now);
	return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static long cpu_time_us(void)
{
	return read_clock_us(CLOCK_THREAD_CPUTIME_ID);
}

long now_us(void)
{
	return read_clock_us(CLOCK_MONOTONIC);
}

struct timespec timespec_of(long microseconds)
{
	return (struct timespec){ microseconds / 1000000, microseconds % 1000000 * 1000 };
}

long eased(const struct settings *settings, long microseconds)
{
	return settings->eased ? microseconds / 2 : microseconds;
}

void count_operation(const struct settings *settings)
{
	atomic_fetch_add(settings->operations, 1);
}

void restart_clock(const struct settings *settings)
{
	*settings->skipped_us = now_us() - settings->start_us;
}

void finish(const struct settings *settings)
{
	double seconds = (double)(now_us() - settings->start_us - *settings->skipped_us) / 1e6;
	if (settings->prints_rate)
		dprintf(STDOUT_FILENO, "%.1f\n", (double)*settings->operations / seconds);
	_exit(EXIT_SUCCESS);
}

void compute_us(long microseconds)
{
	for (long end = cpu_time_us() + microseconds; cpu_time_us() < end;)
		for (volatile int i = 0; i < 4000; i++)
			continue;
}

void sleep_us(long microseconds)
{
	struct timespec length = timespec_of(microseconds);
	nanosleep(&length, NULL);
}

struct start {
	char name[16];
	void (*body)(void *argument);
	void *argument;
};

static void *run_thread(void *pointer)
{
	struct start start = *(struct start *)pointer;
	free(pointer);
	pthread_setname_np(pthread_self(), start.name);
	start.body(start.argument);
	return NULL;
}

pthread_t spawn_joinable(const char *name, void (*body)(void *argument), void *argument)
{
	struct start *start = malloc(sizeof(*start));
	require(start, "malloc");
	*start = (struct start){ .body = body, .argument = argument };
	/* Real programs often leave every thread with the process's name. */
	if (getenv("WORKLOAD_UNNAMED"))
		pthread_getname_np(pthread_self(), start->name, sizeof(start->name));
	else
		snprintf(start->name, sizeof(start->name), "%s", name);
	pthread_t thread;
	require(pthread_create(&thread, NULL, run_thread, start) == 0, "pthread_create");
	return thread;
}

void spawn(const char *name, void (*body)(void *argument), void *argument)
{
	pthread_detach(spawn_joinable(name, body, argument));
}

void spawn_pool(const char *stem, int count, void (*body)(void *argument), void *argument)
{
	for (int i = 1; i <= count; i++) {
		char name[32];
		snprintf(name, sizeof(name), "%s-%d", stem, i);
		spawn(name, body, argument);
	}
}

static void await_nothing(void *queue)
{
	queue_take(queue);
}

static void keep_house(void *unused)
{
	(void)unused;
	for (;;) {
		sleep_us(50000);
		compute_us(300);
	}
}

void spawn_decoys(void)
{
	spawn_pool("idle", IDLE_THREADS, await_nothing, queue_new());
	spawn("housekeeper", keep_house, NULL);
}

struct queue *queue_new(void)
{
	struct queue *queue = malloc(sizeof(*queue));
	require(queue, "malloc");
	*queue = (struct queue){ PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER,
				 PTHREAD_COND_INITIALIZER, 0, false };
	return queue;
}

void queue_put(struct queue *queue)
{
	pthread_mutex_lock(&queue->lock);
	while (queue->length == QUEUE_CAPACITY)
		pthread_cond_wait(&queue->has_room, &queue->lock);
	queue->length++;
	pthread_mutex_unlock(&queue->lock);
	if (queue->wakes_all)
		pthread_cond_broadcast(&queue->has_work);
	else
		pthread_cond_signal(&queue->has_work);
}

void queue_take(struct queue *queue)
{
	pthread_mutex_lock(&queue->lock);
	while (queue->length == 0)
		pthread_cond_wait(&queue->has_work, &queue->lock);
	queue->length--;
	pthread_mutex_unlock(&queue->lock);
	pthread_cond_signal(&queue->has_room);
}

bool queue_take_within(struct queue *queue, long microseconds)
{
	struct timespec deadline = timespec_of(now_us() + microseconds);
	pthread_mutex_lock(&queue->lock);
	if (queue->length == 0)
		pthread_cond_clockwait(&queue->has_work, &queue->lock, CLOCK_MONOTONIC, &deadline);
	bool taken = queue->length > 0;
	queue->length -= taken;
	pthread_mutex_unlock(&queue->lock);
	pthread_cond_signal(&queue->has_room);
	return taken;
}
