/* Parts for building programs whose bottleneck is known. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>

struct settings {
	double seconds;
	const char *argument; /* A file, a device or an address, for the cases that need one. */
};

/* Exits with the cause unless ok. */
void require(bool ok, const char *what);
/* Uses this much CPU time, however long that takes. */
void compute_us(long microseconds);
void sleep_us(long microseconds);
/* The thread runs until the process exits. */
void spawn(const char *name, void (*body)(void *argument), void *argument);
void spawn_pool(const char *stem, int count, void (*body)(void *argument), void *argument);
/* An idle pool and a periodic housekeeper, which no report may blame. */
void spawn_decoys(void);

/* A bounded queue of tokens. */
struct queue {
	pthread_mutex_t lock;
	pthread_cond_t has_room, has_work;
	int length;
};

struct queue *queue_new(void);
void queue_put(struct queue *queue);
void queue_take(struct queue *queue);
