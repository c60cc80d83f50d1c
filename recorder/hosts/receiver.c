#include "recorder/hosts/receiver.h"

#include <errno.h>
#include <fcntl.h>

#include "recorder/hosts/protocol.h"
#include "recorder/occupant.h"

/* The meta file is written even when the rest has reached --max-size. */
#define SLACK_BYTES (16 * MIB)

enum {
	MOST_FILES = 2 * FORMAT_MAX_CPUS,
	MOST_NAME_BYTES = 32,
};

struct error *receiver_open(struct receiver *receiver, const struct folder *parent,
			    const char *name, uint64_t max_bytes)
{
	receiver->most_bytes = max_bytes + SLACK_BYTES;
	return folder_create_within(parent, name, &receiver->folder);
}

void receiver_close(struct receiver *receiver)
{
	close_on_exit(&receiver->fd);
	ZSTD_freeDCtx(receiver->decompressor);
	folder_close(&receiver->folder);
	*receiver = NO_RECEIVER;
}

/* The host deletes its own copy once we say that we have this one. */
static struct error *end_file(struct receiver *receiver)
{
	if (receiver->bytes != receiver->promised_bytes)
		return error_new(ERROR_BAD_TRACE, "it sent less of a file than it announced");
	if (receiver->fd >= 0 && (fsync(receiver->fd) != 0 || close(take_fd(&receiver->fd)) != 0))
		return error_from_errno("cannot write its recording");
	return NULL;
}

struct error *receiver_begin_file(struct receiver *receiver, struct fields *fields)
{
	TRY(end_file(receiver));
	struct span given = fields_bytes(fields);
	uint64_t size = fields_number(fields);
	AUTO(free) char *name = span_copy(given);
	if (fields->overrun || given.length > MOST_NAME_BYTES || !occupant_is_file_name(name) ||
	    (!receiver->files && strcmp(name, FORMAT_META_FILE) != 0))
		return error_new(ERROR_BAD_TRACE, "it sent an unexpected file, '%.64s'", name);
	if (size > receiver->most_bytes - receiver->promised_bytes)
		return error_new(ERROR_BAD_TRACE, "it sent more than --max-size allows");
	if (++receiver->files > MOST_FILES)
		return error_new(ERROR_BAD_TRACE, "it sent more than %d files", MOST_FILES);
	receiver->promised_bytes += size;
	receiver->needs_header = !occupant_is_copy_name(name);
	return folder_add_plain_file(&receiver->folder, name, &receiver->fd);
}

static struct error *write_all(int fd, const char *data, size_t size)
{
	for (ssize_t written; size; data += written, size -= written)
		if ((written = write(fd, data, size)) <= 0)
			return error_from_errno("cannot write its recording");
	/* Otherwise the fsync of a large file would keep the other hosts waiting. */
	sync_file_range(fd, 0, 0, SYNC_FILE_RANGE_WRITE);
	return NULL;
}

struct error *receiver_add_chunk(struct receiver *receiver, struct fields *fields)
{
	receiver->decompressor = receiver->decompressor ?: memory_require(ZSTD_createDCtx());
	struct span packed = fields_bytes(fields);
	AUTO(free) char *plain = memory_resize(NULL, CHUNK_BYTES, 1);
	size_t size = ZSTD_decompressDCtx(receiver->decompressor, plain, CHUNK_BYTES, packed.data,
					  packed.length);
	if (ZSTD_isError(size) || !size)
		return error_new(ERROR_BAD_TRACE, "it sent a damaged piece of a file");
	if (size > receiver->promised_bytes - receiver->bytes)
		return error_new(ERROR_BAD_TRACE, "it sent more of a file than it announced");
	/* Only a file that looks like the recorder's is ever removed again. */
	if (receiver->needs_header && (size < FORMAT_FILE_HEADER_SIZE ||
				       memcmp(plain, FORMAT_MAGIC, strlen(FORMAT_MAGIC)) != 0))
		return error_new(ERROR_BAD_TRACE, "it sent a file that is no part of a recording");
	receiver->needs_header = false;
	receiver->bytes += size;
	return write_all(receiver->fd, plain, size);
}

struct error *receiver_finish(struct receiver *receiver)
{
	TRY(end_file(receiver));
	if (!receiver->bytes)
		return error_new(ERROR_BAD_TRACE, "it sent an empty recording");
	/* Some file systems cannot sync a folder. */
	if (fsync(receiver->folder.fd) != 0 && errno != EINVAL)
		return error_from_errno("cannot write its recording");
	return NULL;
}
