/* Writes the files that a host sends into its folder. Nothing that it says is trusted. */
#pragma once

#include <zstd.h>

#include "common/fields.h"
#include "recorder/folder.h"

struct receiver {
	struct folder folder;
	uint64_t most_bytes;
	uint64_t promised_bytes, bytes; /* The sizes of the files so far, and what has come. */
	size_t files;
	int fd;
	bool needs_header;
	ZSTD_DCtx *decompressor;
};
#define NO_RECEIVER ((struct receiver){ .folder = NO_FOLDER, .fd = -1 })

/* Makes the folder within the other. max_bytes is the host's --max-size. */
struct error *receiver_open(struct receiver *receiver, const struct folder *parent,
			    const char *name, uint64_t max_bytes) MUST_CHECK;
/* Unless its folder was published, that is removed. It is NO_RECEIVER again. */
void receiver_close(struct receiver *receiver);

/* These take the fields of MESSAGE_FILE and MESSAGE_CHUNK. */
struct error *receiver_begin_file(struct receiver *receiver, struct fields *fields) MUST_CHECK;
struct error *receiver_add_chunk(struct receiver *receiver, struct fields *fields) MUST_CHECK;
/* Fails unless every file is whole, and on the disk. */
struct error *receiver_finish(struct receiver *receiver) MUST_CHECK;
