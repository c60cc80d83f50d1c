#include "recorder/runtimes/remote.h"

#include <sys/uio.h>

#include "common/map.h"

enum {
	BYTES_A_READ = 16 << 10
};

size_t remote_from_kernel(void *context, int32_t tid, uint64_t address, void *out, size_t size)
{
	(void)context;
	/* NOLINTNEXTLINE(performance-no-int-to-ptr): the address is another process's. */
	struct iovec ours = { out, size }, theirs = { (void *)(uintptr_t)address, size };
	ssize_t got = process_vm_readv(tid, &ours, 1, &theirs, 1, 0);
	return GREATER(got, 0);
}

struct remote *remote_new(void)
{
	struct remote *remote = NEW(struct remote);
	remote->source = remote_from_kernel;
	return remote;
}

void remote_forget(struct remote *remote)
{
	if (!++remote->operation) {
		memset(remote->blocks, 0, sizeof(remote->blocks));
		remote->operation++;
	}
}

void remote_begin(struct remote *remote, int32_t tid, int64_t reads)
{
	remote->tid = tid;
	remote->reads_left = reads;
	remote_forget(remote);
}

bool remote_read_direct(struct remote *remote, uint64_t address, void *out, size_t size)
{
	int64_t cost = 1 + (int64_t)(size / BYTES_A_READ);
	bool is_allowed = remote->reads_left >= cost && address >= REMOTE_BLOCK_BYTES;
	remote->reads_left -= is_allowed ? cost : 0;
	if (is_allowed && remote->source(remote->context, remote->tid, address, out, size) == size)
		return true;
	memset(out, 0, size);
	return false;
}

/* A block lies within one page, so it is there whole or not at all. */
static const uint8_t *block_at(struct remote *remote, uint64_t address)
{
	struct remote_block *block = &remote->blocks[hash_mix(1, address) % REMOTE_BLOCKS];
	if (block->operation == remote->operation && block->address == address)
		return block->bytes;
	bool is_read = remote_read_direct(remote, address, block->bytes, sizeof(block->bytes));
	block->address = address;
	block->operation = is_read ? remote->operation : 0;
	return is_read ? block->bytes : NULL;
}

bool remote_read(struct remote *remote, uint64_t address, void *out, size_t size)
{
	if (size > REMOTE_BLOCK_BYTES)
		return remote_read_direct(remote, address, out, size);
	for (size_t done = 0, part; done < size; done += part) {
		uint64_t within = (address + done) % REMOTE_BLOCK_BYTES;
		const uint8_t *bytes = block_at(remote, address + done - within);
		if (!bytes) {
			memset(out, 0, size);
			return false;
		}
		part = LESSER(size - done, REMOTE_BLOCK_BYTES - within);
		memcpy((uint8_t *)out + done, bytes + within, part);
	}
	return true;
}

uint64_t remote_number(struct remote *remote, uint64_t address, size_t size)
{
	uint64_t number = 0;
	remote_read(remote, address, &number, LESSER(size, sizeof(number)));
	return number;
}

bool remote_string(struct remote *remote, uint64_t address, char *out, size_t size)
{
	out[size - 1] = '\0';
	for (size_t done = 0, part; done + 1 < size; done += part) {
		part = LESSER(size - 1 - done,
			      REMOTE_BLOCK_BYTES - (address + done) % REMOTE_BLOCK_BYTES);
		if (!remote_read(remote, address + done, out + done, part))
			return false;
		if (memchr(out + done, '\0', part))
			break;
	}
	return true;
}
