/* Parts for building programs whose bottleneck is known. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <time.h>

/* A function that a report must be able to name. */
#define NAMED_FRAME __attribute__((noinline))

struct settings {
	double seconds;
	const char *argument; /* A file, a device or an address, for the cases that need one. */
	bool eased, prints_rate;
	long start_us, *skipped_us;
	atomic_long *operations;
};

/* The time that a case's true limit takes: half as long when it is eased. */
long eased(const struct settings *settings, long microseconds);
void count_operation(const struct settings *settings);
/* Leaves a slow set-up out of the rate. */
void restart_clock(const struct settings *settings);
/* Ends the process. */
_Noreturn void finish(const struct settings *settings);

/* Exits with the cause unless ok. */
void require(bool ok, const char *what);
/* A copy that is never freed. */
void *keep(const void *value, size_t size);
#define KEEP(variable) keep(&(variable), sizeof(variable))
/* On CLOCK_MONOTONIC. */
long now_us(void);
struct timespec timespec_of(long microseconds);
/* Uses this much CPU time, however long that takes. */
void compute_us(long microseconds);
void sleep_us(long microseconds);
pthread_t spawn_joinable(const char *name, void (*body)(void *argument), void *argument);
void spawn(const char *name, void (*body)(void *argument), void *argument);
void spawn_pool(const char *stem, int count, void (*body)(void *argument), void *argument);
/* An idle pool and a periodic housekeeper, which no report may blame. */
void spawn_decoys(void);

/* A bounded queue of tokens. */
struct queue {
	pthread_mutex_t lock;
	pthread_cond_t has_room, has_work;
	int length;
	bool wakes_all; /* Whether each token wakes every taker. */
};

struct queue *queue_new(void);
void queue_put(struct queue *queue);
void queue_take(struct queue *queue);
bool queue_take_within(struct queue *queue, long microseconds);
