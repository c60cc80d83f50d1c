/* A file that gets its name only once it is whole. Functions return false with errno set. */
#pragma once

#include <sys/types.h>

#include "common/error.h"

struct draft {
	int folder_fd; /* Borrowed. */
	FILE *file;    /* For reading too. */
	char *name;    /* What it is called meanwhile, or NULL. */
};

/* The umask applies to the mode. Release the draft even on failure. */
bool draft_open(struct draft *draft, int folder_fd, mode_t mode) MUST_CHECK;
/* Fails if any write to the file has. */
bool draft_sync(struct draft *draft) MUST_CHECK;
/* Both take a synced draft. The first fails if the name is taken. */
bool draft_add_as(struct draft *draft, const char *name) MUST_CHECK;
bool draft_replace(struct draft *draft, const char *name) MUST_CHECK;
void draft_release(struct draft *draft);
