/* The bytes of a file or a pipe, with any compression and UTF-16 undone. */
#pragma once

#include "common/error.h"
#include "common/text.h"

enum {
	STREAM_BUFFER_BYTES = 128 << 10
};

struct stream;

/* "-" is standard input. */
struct error *stream_open(const char *path, struct stream **stream_out) MUST_CHECK;
void stream_close(struct stream *stream);
DEFINE_AUTO(struct stream, stream_close)

/* The next bytes, at least that many unless it ends or fails. Borrowed until the next peek. */
struct span stream_peek(struct stream *stream, size_t least);
void stream_skip(struct stream *stream, size_t count);
/* Why it ended early, or NULL. Ask when nothing is left. */
struct error *stream_take_failure(struct stream *stream) MUST_CHECK;
/* All of it, as a blob. Nothing must have been skipped. */
struct error *stream_map(struct stream *stream, struct span *blob_out) MUST_CHECK;

/* For filters: a stream that is made from another. */
struct stream_filter {
	/* Writes some bytes to out, and returns how many; 0 at the end or after setting *failure.
	 */
	size_t (*produce)(void *state, struct stream *inner, char *out, size_t room,
			  struct error **failure);
	void (*release)(void *state);
	void *state;
};

/* How many bytes have been skipped. */
uint64_t stream_offset(const struct stream *stream);
