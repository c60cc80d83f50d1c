/* Small helpers for files and descriptors. */
#pragma once

#include <dirent.h>
#include <sys/resource.h>

#include "common/error.h"

DEFINE_AUTO(DIR, closedir)

/* The whole file as a string that the caller frees, or NULL with errno set. */
char *file_text(const char *path_format, ...) PRINTF(1);
/* Copies all of a file to where the other stands. False, with errno set, on failure. */
bool file_copy(int from, int to, off_t *size_out) MUST_CHECK;
/* The folder that holds the path, as dirname gives it. The caller frees it. */
char *path_folder(const char *path);
/* $TMPDIR, or else a folder that is likely to have room. */
const char *path_for_temporaries(void);
/* The next name in a folder other than "." and "..", or NULL. Accepts a NULL folder. */
const char *folder_next(DIR *folder);
/* A large machine needs more descriptors than the usual 1024. Returns the earlier limit. */
struct rlimit raise_file_limit(void);
