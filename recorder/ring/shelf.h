/* Open files, by name. With files in memory, it stands in for a folder. Any thread may add to it.
 */
#pragma once

#include <pthread.h>

#include "common/error.h"

struct shelved_file {
	char *name;
	int fd;
	bool is_foreign; /* Someone else's file, which is only held open until it is copied. */
	uint64_t size;   /* How much of it counts. UINT64_MAX for all. */
};

struct shelf {
	pthread_mutex_t lock;
	VECTOR(struct shelved_file) files;
};

struct shelf *shelf_new(void) __attribute__((returns_nonnull));
void shelf_free(struct shelf *shelf);

/* The caller closes *fd_out, and the shelf keeps the file. */
struct error *shelf_add(struct shelf *shelf, const char *name, int *fd_out) MUST_CHECK;
/* These replace a file of the same name. False, with errno set, on failure. */
bool shelf_hold(struct shelf *shelf, const char *name, int fd);
bool shelf_hold_foreign(struct shelf *shelf, const char *name, int fd, uint64_t size);
/* Puts the same files on another shelf, where only what they hold now counts. */
struct error *shelf_snapshot(struct shelf *shelf, struct shelf *snapshot) MUST_CHECK;
bool shelf_has_deleted_file(struct shelf *shelf);
/* Borrowed; NULL if there is none. Nobody may still be adding. */
struct shelved_file *shelf_find(const struct shelf *shelf, const char *name);
