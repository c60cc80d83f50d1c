/* An output that appears whole or not at all. */
#pragma once

#include <stdio.h>

#include "common/error.h"

struct destination {
	const char *path;
	char *draft; /* Beside it, until it is finished. */
	FILE *file;  /* For a file; */
	bool is_nameless;
	int folder_fd; /* for a folder. */
};

#define DESTINATION_AT(place) ((struct destination){ .path = (place), .folder_fd = -1 })

/* It will replace a regular file, unless that is the input or within it. */
struct error *destination_open_file(struct destination *destination, const char *input) MUST_CHECK;
/* Nothing may be at its path. */
struct error *destination_open_folder(struct destination *destination, const char *input)
	MUST_CHECK;
struct error *destination_finish(struct destination *destination) MUST_CHECK;
/* Removes what was not finished. */
void destination_release(struct destination *destination);
