/* Globs for the names of threads, of which the kernel keeps only the first 15 bytes. */
#pragma once

#include <stdbool.h>

enum {
	THREAD_NAME_BYTES = 15
};

/* A glob that asks no more than a cut name can show. The caller frees it. */
char *thread_name_cut_glob(const char *glob);
/* A name that may have been cut also matches a longer glob that begins like it. */
bool thread_name_matches(const char *glob, const char *name);
