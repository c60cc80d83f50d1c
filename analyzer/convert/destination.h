/* An output that appears whole or not at all. What was at its path stays until then. */
#pragma once

#include "analyzer/formats/private_folder.h"
#include "common/draft.h"

struct destination {
	const char *path;
	FILE *file;                   /* Where to write a file, */
	struct private_folder folder; /* or the files of a folder. */

	char *place; /* The path, past any symbolic links. */
	int parent_fd, old_fd;
	struct draft draft;
	bool keeps_inode; /* The draft is to be copied into the old file. */
};

#define DESTINATION_AT(where) \
	((struct destination){ .path = (where), .parent_fd = -1, .old_fd = -1 })

/* Whether the path leads to the input, which may be "-". */
bool destination_is_input(const char *path, const char *input);

/*
 * As a shell's ">" leaves it: a file keeps its links, owner and mode. A device, a pipe or a
 * descriptor such as /dev/stdout is written directly.
 */
struct error *destination_open(struct destination *destination) MUST_CHECK;
/* A regular file that only its owner can read, and that is not the input or within it. */
struct error *destination_open_private(struct destination *destination, const char *input)
	MUST_CHECK;
/* Nothing may be at its path. */
struct error *destination_open_folder(struct destination *destination, const char *input)
	MUST_CHECK;
struct error *destination_finish(struct destination *destination) MUST_CHECK;
/* Removes what was not finished. */
void destination_release(struct destination *destination);
