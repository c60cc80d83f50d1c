/* Cases in which one line of source sleeps, and is reached with stacks that differ. */
#include <string.h>

#include "tests/workloads/cases.h"

/* Keeps a function's frame on the stack. The count after each call rules out a tail call. */
#define FRAME static NAMED_FRAME void

/* A thread that only sleeps in a loop could be keeping time, so a client waits for each sleep. */
struct service {
	const struct settings *settings;
	struct queue *requests, *replies;
};

static void ask(void *argument)
{
	for (const struct service *service = argument;; count_operation(service->settings)) {
		queue_put(service->requests);
		queue_take(service->replies);
	}
}

static void fetch_unrolled(void *argument)
{
	for (const struct service *service = argument;;) {
#pragma GCC unroll 4
		for (int i = 0; i < 4; i++) {
			queue_take(service->requests);
			sleep_us(eased(service->settings, 3000));
			queue_put(service->replies);
		}
	}
}

FRAME descend(const struct settings *settings, unsigned depth) /* NOLINT(misc-no-recursion) */
{
	if (depth)
		descend(settings, depth - 1);
	else
		sleep_us(eased(settings, 3000));
	count_operation(settings);
}

static void fetch_recursively(void *argument)
{
	const struct service *service = argument;
	for (unsigned turn = 0;; turn++) {
		queue_take(service->requests);
		descend(service->settings, turn % 6);
		queue_put(service->replies);
	}
}

FRAME fetch(const struct settings *settings)
{
	sleep_us(eased(settings, 3000));
	count_operation(settings);
}

#define CALLER(name, callee)                        \
	FRAME name(const struct settings *settings) \
	{                                           \
		callee(settings);                   \
		count_operation(settings);          \
	}

CALLER(query, fetch)
CALLER(load, query)
CALLER(render, load)
CALLER(handle, render)

FRAME serve_page(const struct settings *settings)
{
	compute_us(20);
	handle(settings);
	count_operation(settings);
}

CALLER(serve_feed, handle)

static void fetch_from_afar(void *argument)
{
	const struct service *service = argument;
	for (bool is_page = true;; is_page = !is_page) {
		queue_take(service->requests);
		(is_page ? serve_page : serve_feed)(service->settings);
		queue_put(service->replies);
	}
}

/* Whoever lets go takes the lock again at once, and so seldom waits for it. */
static void fetch_under_lock(void *settings)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	for (;;) {
		pthread_mutex_lock(&lock);
		fetch(settings);
		pthread_mutex_unlock(&lock);
	}
}

static void spawn_service(const struct settings *settings, void (*serve)(void *service))
{
	struct service service = { settings, queue_new(), queue_new() };
	spawn("fetcher", serve, KEEP(service));
	spawn("client", ask, KEEP(service));
}

void start_one_place(const struct settings *settings)
{
	if (strcmp(settings->argument, "unrolled") == 0)
		spawn_service(settings, fetch_unrolled);
	else if (strcmp(settings->argument, "recursive") == 0)
		spawn_service(settings, fetch_recursively);
	else if (strcmp(settings->argument, "afar") == 0)
		spawn_service(settings, fetch_from_afar);
	else
		spawn_pool("fetcher", 4, fetch_under_lock, (void *)settings);
}
