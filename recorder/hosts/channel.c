#include "recorder/hosts/channel.h"

#include <endian.h>
#include <errno.h>
#include <fcntl.h>

enum {
	HEADER_BYTES = 5,
	LONGEST_LINE_BYTES = 64,
	READ_BYTES = 64 << 10,
};

void channel_open(struct channel *channel, int in_fd, int out_fd)
{
	*channel = (struct channel){ .in_fd = in_fd, .out_fd = out_fd, .heard_ns = monotonic_ns() };
	fcntl(in_fd, F_SETFL, O_NONBLOCK);
	fcntl(out_fd, F_SETFL, O_NONBLOCK);
}

void channel_close(struct channel *channel)
{
	close_on_exit(&channel->in_fd);
	close_on_exit(&channel->out_fd);
	free(channel->in.items);
	free(channel->out.items);
	*channel = NO_CHANNEL;
}

void channel_watch(const struct channel *channel, struct pollfd *watched)
{
	watched[0] = (struct pollfd){ channel->has_ended ? -1 : channel->in_fd, POLLIN, 0 };
	watched[1] = (struct pollfd){ channel->out.count ? channel->out_fd : -1, POLLOUT, 0 };
}

static void append(byte_vector *bytes, const void *data, size_t length)
{
	if (!length)
		return;
	VECTOR_RESERVE(bytes, length);
	memcpy(bytes->items + bytes->count, data, length);
	bytes->count += length;
}

static void drop_start(byte_vector *bytes, size_t length)
{
	if (!length)
		return;
	bytes->count -= length;
	memmove(bytes->items, bytes->items + length, bytes->count);
}

/* A reader that has gone shows itself by ending its own output, or by silence. */
void channel_flush(struct channel *channel)
{
	if (!channel->out.count)
		return;
	size_t left = channel->out.count - channel->sent;
	ssize_t written = write(channel->out_fd, channel->out.items + channel->sent, left);
	if (written >= 0 || errno != EAGAIN)
		channel->sent += written < 0 ? left : (size_t)written;
	if (channel->sent == channel->out.count)
		channel->sent = channel->out.count = 0;
}

void channel_put(struct channel *channel, const void *data, size_t length)
{
	append(&channel->out, data, length);
}

void channel_send(struct channel *channel, enum message_type type, byte_vector *fields)
{
	uint32_t length = htole32(fields ? fields->count : 0);
	VECTOR_PUSH(&channel->out, type);
	append(&channel->out, &length, sizeof(length));
	if (fields) {
		append(&channel->out, fields->items, fields->count);
		fields->count = 0;
	}
	channel->pinged_ns = monotonic_ns();
	channel_flush(channel);
}

void channel_tend(struct channel *channel)
{
	channel_flush(channel);
	if (!channel->out.count && monotonic_ns() - channel->pinged_ns >= PING_NS)
		channel_send(channel, MESSAGE_PING, NULL);
}

bool channel_read(struct channel *channel)
{
	drop_start(&channel->in, channel->taken);
	channel->taken = 0;
	VECTOR_RESERVE(&channel->in, READ_BYTES);
	ssize_t got = read(channel->in_fd, channel->in.items + channel->in.count, READ_BYTES);
	channel->has_ended |= got == 0 || (got < 0 && errno != EAGAIN);
	if (got <= 0)
		return false;
	channel->in.count += got;
	channel->heard_ns = monotonic_ns();
	return true;
}

bool channel_find_line(struct channel *channel, const char *line)
{
	size_t length = strlen(line), count = channel->in.count;
	const uint8_t *found = count ? memmem(channel->in.items, count, line, length) : NULL;
	if (found)
		channel->taken = (size_t)(found - channel->in.items) + length;
	else if (count > LONGEST_LINE_BYTES)
		channel->taken = GREATER(channel->taken, count - LONGEST_LINE_BYTES);
	return found != NULL;
}

struct error *channel_next(struct channel *channel, struct message *message_out)
{
	*message_out = (struct message){ .type = MESSAGE_NONE };
	size_t left = channel->in.count - channel->taken;
	if (left < HEADER_BYTES)
		return NULL;
	const uint8_t *header = channel->in.items + channel->taken;
	uint32_t length;
	memcpy(&length, header + 1, sizeof(length));
	length = le32toh(length);
	if (header[0] == MESSAGE_NONE || length > MAX_MESSAGE_BYTES)
		return error_hint(
			error_new(ERROR_BAD_TRACE, "it sent something that is no message"),
			"a login script may have left a program running that prints");
	if (left - HEADER_BYTES < length)
		return NULL;
	const uint8_t *fields = header + HEADER_BYTES;
	*message_out = (struct message){ header[0], { .at = fields, .end = fields + length } };
	channel->taken += HEADER_BYTES + length;
	return NULL;
}

bool channel_is_silent(const struct channel *channel)
{
	return monotonic_ns() - channel->heard_ns > SILENCE_NS;
}
