/* What already has the name that a recording is to get. No symbolic link is followed. */
#pragma once

#include <dirent.h>

#include "common/error.h"

enum occupant {
	OCCUPANT_NONE,
	OCCUPANT_EMPTY_FOLDER,
	OCCUPANT_RECORDING, /* Or those of several hosts. */
	OCCUPANT_RECORDING_AND_MORE,
};

/* Whether a recording can have a file of this name, and whether that is a plain copy. */
bool occupant_is_file_name(const char *name);
bool occupant_is_copy_name(const char *name);

struct error *occupant_open(int parent_fd, const char *name, int access, int *fd_out) MUST_CHECK;
/* NULL, with errno set, on failure. */
DIR *occupant_list(int folder_fd);
/* Fails for anything else, and for a recording that is being written. */
struct error *occupant_inspect(int parent_fd, const char *name, enum occupant *occupant_out)
	MUST_CHECK;
/* Fails unless occupant_remove would lose only a finished recording, or nothing. */
struct error *occupant_check_removal(int parent_fd, const char *name) MUST_CHECK;
struct error *occupant_remove(int parent_fd, const char *name) MUST_CHECK;
/* Removes the recorder's files from an open folder. The name is for messages. */
struct error *occupant_clear(int folder_fd, const char *name) MUST_CHECK;
