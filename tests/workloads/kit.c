#include "tests/workloads/kit.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>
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

static long cpu_time_us(void)
{
	struct timespec now;
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

void compute_us(long microseconds)
{
	for (long end = cpu_time_us() + microseconds; cpu_time_us() < end;)
		for (volatile int i = 0; i < 4000; i++)
			continue;
}

void sleep_us(long microseconds)
{
	nanosleep(&(struct timespec){ microseconds / 1000000, microseconds % 1000000 * 1000 },
		  NULL);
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

void spawn(const char *name, void (*body)(void *argument), void *argument)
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
	pthread_detach(thread);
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
				 PTHREAD_COND_INITIALIZER, 0 };
	return queue;
}

void queue_put(struct queue *queue)
{
	pthread_mutex_lock(&queue->lock);
	while (queue->length == QUEUE_CAPACITY)
		pthread_cond_wait(&queue->has_room, &queue->lock);
	queue->length++;
	pthread_mutex_unlock(&queue->lock);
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
