#include "recorder/bpf/texts.h"

#include <arpa/inet.h>

#include "common/text.h"
#include "recorder/bpf/shared.h"

enum {
	UNIT = sizeof(struct packed_event)
};

static void set_text(struct worded_event *worded, const char *text, size_t length)
{
	length = LESSER(length, sizeof(worded->text));
	size_t units = (length + UNIT - 1) / UNIT;
	memset(worded->text, 0, units * UNIT);
	memcpy(worded->text, text, length);
	worded->event.flags =
		(worded->event.flags & PACKED_CONTEXT_MASK) | units << PACKED_TEXT_SHIFT;
}

/* The names come innermost first. A path that lacks its start begins with dots. */
static void finish_path(struct worded_event *worded)
{
	size_t size = (size_t)(worded->event.flags >> PACKED_TEXT_SHIFT) * UNIT;
	char path[PACKED_TEXT_BYTES], *end = path + sizeof(path), *start = end;
	bool is_whole = worded->event.small;
	for (size_t at = 0, length; at < size && worded->text[at]; at += length + 1) {
		length = strnlen(worded->text + at, size - at);
		if (length + strlen(".../") > (size_t)(start - path)) {
			is_whole = false;
			break;
		}
		start = memcpy(start - length, worded->text + at, length);
		*--start = '/';
	}
	if (!is_whole)
		start = memset(start - 3, '.', 3);
	if (start == end)
		*--start = '/';
	worded->event.small = 0;
	set_text(worded, start, end - start);
}

/* The local address, a zero, and the remote one. */
static void finish_addresses(struct worded_event *worded)
{
	struct address_pair pair;
	memcpy(&pair, worded->text, sizeof(pair));
	int family = worded->event.small & SOCKET_IS_IPV6 ? AF_INET6 : AF_INET;
	char text[2 * INET6_ADDRSTRLEN] = "";
	inet_ntop(family, pair.local, text, INET6_ADDRSTRLEN);
	char *remote = text + strlen(text) + 1;
	inet_ntop(family, pair.remote, remote, INET6_ADDRSTRLEN);
	set_text(worded, text, remote - text + strlen(remote));
}

void texts_finish(struct worded_event *worded, const struct kernel_names *names)
{
	if (worded->event.type == PACKED_FILE) {
		finish_path(worded);
	} else if (worded->event.type != PACKED_SOCKET) {
		const char *callback = kernel_names_find(names, worded->event.wide) ?: "";
		worded->event.wide = 0;
		set_text(worded, callback, strlen(callback));
	} else if (!(worded->event.small & SOCKET_IS_UNIX)) {
		finish_addresses(worded);
	}
}
