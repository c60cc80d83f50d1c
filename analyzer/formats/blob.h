/* A whole file, mapped for reading. What does not come from a file is first spooled to one. */
#pragma once

#include <stdio.h>

#include "common/error.h"
#include "common/text.h"

/* A blob is a span. Zeroed, it is empty. */
struct error *blob_map(int fd, struct span *blob_out) MUST_CHECK;
void blob_release(struct span *blob);

/* A nameless file in $TMPDIR or /var/tmp. */
struct error *spool_open(FILE **spool_out) MUST_CHECK;
/* Fails rather than fill the disk, as a small compressed file could make it. */
struct error *spool_write(FILE *spool, const void *data, size_t size) MUST_CHECK;
struct error *spool_map(FILE *spool, struct span *blob_out) MUST_CHECK;
