#include "recorder/hosts/sender.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "common/format.h"
#include "recorder/occupant.h"

struct error *sender_start(struct sender *sender, const char *path)
{
	sender->folder = opendir(path);
	if (!sender->folder)
		return error_from_errno("cannot list '%s'", path);
	sender->compressor = memory_require(ZSTD_createCCtx());
	return NULL;
}

void sender_release(struct sender *sender)
{
	closedir_on_exit(&sender->folder);
	close_on_exit(&sender->fd);
	ZSTD_freeCCtx(sender->compressor);
	free(sender->fields.items);
	*sender = NO_SENDER;
}

static const char *next_name(struct sender *sender)
{
	if (!sender->has_sent_meta) {
		sender->has_sent_meta = true;
		return FORMAT_META_FILE;
	}
	for (const char *name; (name = folder_next(sender->folder));)
		if (occupant_is_file_name(name) && strcmp(name, FORMAT_META_FILE) != 0)
			return name;
	return NULL;
}

static struct error *begin_file(struct sender *sender, const char *name, struct channel *channel)
{
	close_on_exit(&sender->fd);
	sender->fd =
		openat(dirfd(sender->folder), name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	struct stat status;
	if (sender->fd < 0 || fstat(sender->fd, &status) != 0)
		return error_from_errno("cannot read the file '%s'", name);
	sender->left_bytes = status.st_size;
	fields_put_text(&sender->fields, name);
	fields_put_number(&sender->fields, sender->left_bytes);
	channel_send(channel, MESSAGE_FILE, &sender->fields);
	return NULL;
}

static struct error *send_chunk(struct sender *sender, struct channel *channel)
{
	size_t room = ZSTD_compressBound(CHUNK_BYTES);
	AUTO(free) char *plain = memory_resize(NULL, CHUNK_BYTES + room, 1);
	char *packed = plain + CHUNK_BYTES;
	ssize_t got = read(sender->fd, plain, LESSER(sender->left_bytes, CHUNK_BYTES));
	if (got <= 0)
		return got ? error_from_errno("cannot read the recording")
			   : error_new(ERROR_SYSTEM, "the recording shrank while it was sent");
	size_t size = ZSTD_compressCCtx(sender->compressor, packed, room, plain, got, 1);
	if (ZSTD_isError(size))
		return error_new(ERROR_SYSTEM, "cannot compress: %s", ZSTD_getErrorName(size));
	sender->left_bytes -= got;
	fields_put_bytes(&sender->fields, packed, size);
	channel_send(channel, MESSAGE_CHUNK, &sender->fields);
	return NULL;
}

struct error *sender_step(struct sender *sender, struct channel *channel)
{
	if (sender->left_bytes)
		return send_chunk(sender, channel);
	const char *name = next_name(sender);
	if (name)
		return begin_file(sender, name, channel);
	channel_send(channel, MESSAGE_SENT, NULL);
	sender_release(sender);
	return NULL;
}
