/* A temporary folder that only its owner can enter, and that goes however the program ends. */
#pragma once

#include <sys/types.h>

#include "common/error.h"

/* Zeroed, there is none. */
struct private_folder {
	char *path;
	int fd;
	pid_t cleaner;
	int cleaner_fd;
};

/* The pattern ends in XXXXXX. False, with errno set, on failure; release it even then. */
bool private_folder_make(struct private_folder *folder, const char *pattern) MUST_CHECK;
/* Removes it with all that it holds, unless it has been renamed. */
void private_folder_release(struct private_folder *folder);
