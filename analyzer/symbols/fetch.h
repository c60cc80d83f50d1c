/* Gets files by build-id from the debuginfod servers that DEBUGINFOD_URLS names. */
#pragma once

#include "analyzer/input/input.h"

enum fetched_kind {
	FETCH_BINARY,
	FETCH_DEBUG_FILE,
};

struct fetcher;

/* Shortens libdebuginfod's waits, unless the user has set them. Call it before any thread starts.
 */
void fetch_set_default_limits(void);

/* NULL unless DEBUGINFOD_URLS names a server. */
struct fetcher *fetcher_new(void);
void fetcher_free(struct fetcher *fetcher);
/*
 * The path of a file in the cache, which is yet to be checked; or NULL. The caller frees it. A
 * download is announced on stderr, as that of binary_path.
 */
char *fetcher_find(struct fetcher *fetcher, enum fetched_kind kind, const char *build_id,
		   const char *binary_path);
/* Adds one if a file could not be asked for. Accepts NULL. */
void fetcher_add_warning(const struct fetcher *fetcher, warning_vector *warnings);
