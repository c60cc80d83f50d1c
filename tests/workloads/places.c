/* Cases in which one line of source sleeps, and is reached with stacks that differ. */
#include <string.h>

#include "tests/workloads/cases.h"

/* Keeps a function's frame on the stack. The count after each call rules out a tail call. */
#define FRAME static __attribute__((noinline)) void

static void fetch_unrolled(void *settings)
{
	for (;;) {
#pragma GCC unroll 4
		for (int i = 0; i < 4; i++) {
			sleep_us(eased(settings, 3000));
			count_operation(settings);
		}
	}
}

FRAME fetch(const struct settings *settings)
{
	sleep_us(eased(settings, 3000));
	count_operation(settings);
}

FRAME descend(const struct settings *settings, unsigned depth) /* NOLINT(misc-no-recursion) */
{
	if (depth)
		descend(settings, depth - 1);
	else
		sleep_us(eased(settings, 3000));
	count_operation(settings);
}

static void fetch_recursively(void *settings)
{
	for (unsigned turn = 0;; turn++)
		descend(settings, turn % 6);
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

static void fetch_from_afar(void *settings)
{
	for (;;) {
		serve_page(settings);
		serve_feed(settings);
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

void start_one_place(const struct settings *settings)
{
	void *shared = (void *)settings;
	if (strcmp(settings->argument, "unrolled") == 0)
		spawn("fetcher", fetch_unrolled, shared);
	else if (strcmp(settings->argument, "recursive") == 0)
		spawn("fetcher", fetch_recursively, shared);
	else if (strcmp(settings->argument, "afar") == 0)
		spawn("fetcher", fetch_from_afar, shared);
	else
		spawn_pool("fetcher", 4, fetch_under_lock, shared);
}
