#include "analyzer/formats/stream.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "analyzer/formats/blob.h"
#include "analyzer/formats/expansion.h"
#include "analyzer/formats/filters.h"

enum {
	MOST_FILTERS = 4,
	/* A filter needs room for a whole character. */
	SPARE_BYTES = 16
};

struct stream {
	int fd;
	struct stream *inner; /* Or NULL, for a file. */
	struct stream_filter filter;
	uint64_t offset;
	size_t start, end;
	bool has_ended;
	struct error *failure;
	char buffer[STREAM_BUFFER_BYTES + SPARE_BYTES];
};

static size_t produce(struct stream *stream, char *out, size_t room)
{
	if (stream->inner)
		return stream->filter.produce(stream->filter.state, stream->inner, out, room,
					      &stream->failure);
	ssize_t got;
	while ((got = read(stream->fd, out, room)) < 0 && errno == EINTR)
		continue;
	if (got < 0)
		stream->failure = error_from_errno("byte %" PRIu64,
						   stream->offset + stream->end - stream->start);
	return GREATER(got, 0);
}

static struct error *check_expansion(const struct stream *stream)
{
	const struct stream *file = stream;
	while (file->inner)
		file = file->inner;
	return expands_too_much(file->offset, stream->offset, STREAM_ALLOWANCE) ? expansion_error()
										: NULL;
}

struct span stream_peek(struct stream *stream, size_t least)
{
	least = LESSER(least, STREAM_BUFFER_BYTES);
	if (stream->end - stream->start < least && !stream->has_ended) {
		stream->end -= stream->start;
		memmove(stream->buffer, stream->buffer + stream->start, stream->end);
		stream->start = 0;
	}
	while (stream->end - stream->start < least && !stream->has_ended) {
		size_t got = produce(stream, stream->buffer + stream->end,
				     sizeof(stream->buffer) - stream->end);
		stream->end += got;
		stream->failure = stream->failure ?: check_expansion(stream);
		stream->has_ended = !got || stream->failure;
	}
	return (struct span){ stream->buffer + stream->start, stream->end - stream->start };
}

void stream_skip(struct stream *stream, size_t count)
{
	stream->start += count;
	stream->offset += count;
}

uint64_t stream_offset(const struct stream *stream)
{
	return stream->offset;
}

/* The innermost failure is the cause of the rest. */
struct error *stream_take_failure(struct stream *stream)
{
	struct stream *cause = stream;
	for (; stream; stream = stream->inner)
		cause = stream->failure ? stream : cause;
	return TAKE(cause->failure);
}

struct error *stream_open(const char *path, struct stream **stream_out)
{
	int fd = strcmp(path, "-") == 0 ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
					: open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0) {
		int code = errno;
		struct error *err = error_new(ERROR_SYSTEM, "%s", strerror(code));
		err->code = code;
		return err;
	}
	struct stream *stream = NEW(struct stream);
	stream->fd = fd;
	struct stream_filter filter;
	for (int depth = 0; depth < MOST_FILTERS && filter_for(stream, &filter); depth++) {
		struct stream *outer = NEW(struct stream);
		outer->fd = -1;
		outer->inner = stream;
		outer->filter = filter;
		stream = outer;
	}
	*stream_out = stream;
	return NULL;
}

void stream_close(struct stream *stream)
{
	while (stream) {
		AUTO(free) struct stream *outer = stream;
		stream = outer->inner;
		if (stream)
			outer->filter.release(outer->filter.state);
		close_on_exit(&outer->fd);
		error_free(outer->failure);
	}
}

struct error *stream_map(struct stream *stream, struct span *blob_out)
{
	struct stat status;
	if (!stream->inner && fstat(stream->fd, &status) == 0 && S_ISREG(status.st_mode) &&
	    lseek(stream->fd, 0, SEEK_CUR) == (off_t)stream->end)
		return blob_map(stream->fd, blob_out);
	AUTO(fclose) FILE *spool = NULL;
	TRY(spool_open(&spool));
	for (struct span part; (part = stream_peek(stream, 1)).length;
	     stream_skip(stream, part.length))
		TRY(spool_write(spool, part.data, part.length));
	TRY(spool_map(spool, blob_out));
	return stream_take_failure(stream);
}
