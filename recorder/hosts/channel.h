/* Messages over a pair of pipes. Nothing here waits. */
#pragma once

#include <poll.h>

#include "common/fields.h"
#include "recorder/hosts/protocol.h"

struct channel {
	int in_fd, out_fd;
	byte_vector in, out;
	size_t taken; /* Of what came in. */
	size_t sent;  /* Of what is to go out. */
	int64_t heard_ns, pinged_ns;
	bool has_ended; /* No more will come in. */
};
#define NO_CHANNEL ((struct channel){ .in_fd = -1, .out_fd = -1 })

struct message {
	enum message_type type;
	struct fields fields; /* Borrowed until the next channel_read. */
};

/* It owns the descriptors. SIGPIPE must be blocked. */
void channel_open(struct channel *channel, int in_fd, int out_fd);
/* Leaves it as NO_CHANNEL. */
void channel_close(struct channel *channel);
/* Fills two entries. */
void channel_watch(const struct channel *channel, struct pollfd *watched);

/* Bytes that are no message, for before the greeting has passed. */
void channel_put(struct channel *channel, const void *data, size_t length);
/* Empties the fields, which may be NULL. */
void channel_send(struct channel *channel, enum message_type type, byte_vector *fields);
/* Writes what had to wait. */
void channel_flush(struct channel *channel);
/* The same, and a ping if one is due. */
void channel_tend(struct channel *channel);

/* Returns whether anything came in. */
bool channel_read(struct channel *channel);
/* Drops what has come in, up to and with this short line. Returns whether that has come. */
bool channel_find_line(struct channel *channel, const char *line);
/* The type is MESSAGE_NONE if no whole message has come in. */
struct error *channel_next(struct channel *channel, struct message *message_out) MUST_CHECK;
bool channel_is_silent(const struct channel *channel);
