/* Stands in for a folder, with files that live in memory. Any thread may add to it. */
#pragma once

#include <pthread.h>

#include "common/error.h"

struct shelved_file {
	char *name;
	int fd;
	bool is_foreign; /* Someone else's file, which is only held open until it is copied. */
	uint64_t size;   /* Of a foreign one. */
};

struct shelf {
	pthread_mutex_t lock;
	VECTOR(struct shelved_file) files;
};

struct shelf *shelf_new(void) __attribute__((returns_nonnull));
void shelf_free(struct shelf *shelf);

/* The caller closes *fd_out, and the shelf keeps the file. */
struct error *shelf_add(struct shelf *shelf, const char *name, int *fd_out) MUST_CHECK;
bool shelf_hold_foreign(struct shelf *shelf, const char *name, int fd, uint64_t size);
/* Borrowed; -1 if there is none. Nobody may still be adding. */
int shelf_find(const struct shelf *shelf, const char *name);
