/*
 * Another process's memory. It is untrusted, and changes while it is read. Each operation has an
 * allowance of reads, so that no walk through it can run on.
 */
#pragma once

#include "common/text.h"

enum {
	REMOTE_BLOCK_BYTES = 2048,
	REMOTE_BLOCKS = 256,
};

/* Returns how many bytes it could read. */
typedef size_t remote_source(void *context, int32_t tid, uint64_t address, void *out, size_t size);

struct remote_block {
	uint64_t address;
	uint32_t operation;
	uint8_t bytes[REMOTE_BLOCK_BYTES];
};

/* One serves all processes in turn. */
struct remote {
	remote_source *source;
	void *context;
	int32_t tid;
	uint32_t operation;
	int64_t reads_left;
	struct remote_block blocks[REMOTE_BLOCKS];
};

/* The real source. */
size_t remote_from_kernel(void *context, int32_t tid, uint64_t address, void *out, size_t size);

struct remote *remote_new(void);
/* Turns to the process that has this thread, with a fresh allowance. */
void remote_begin(struct remote *remote, int32_t tid, int64_t reads);
/* Small reads are cached within an operation. After this they see the memory anew. */
void remote_forget(struct remote *remote);

/* All or nothing: on failure, out is zeroed. */
bool remote_read(struct remote *remote, uint64_t address, void *out, size_t size);
/* Past the cache, for what is read once or must be fresh. It counts once for each 16 KiB. */
bool remote_read_direct(struct remote *remote, uint64_t address, void *out, size_t size);
/* A little-endian number of 1 to 8 bytes; 0 on failure. */
uint64_t remote_number(struct remote *remote, uint64_t address, size_t size);
/* Text that ends with a zero, cut to fit. False if it cannot be read. */
bool remote_string(struct remote *remote, uint64_t address, char *out, size_t size);

static inline uint64_t remote_word(struct remote *remote, uint64_t address)
{
	return remote_number(remote, address, sizeof(uint64_t));
}

static inline bool remote_is_spent(const struct remote *remote)
{
	return remote->reads_left <= 0;
}
