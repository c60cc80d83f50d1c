/*
 * Splits what passes on each server's connection into requests, by lengths and times alone. A
 * request lasts from the arrival of its first byte to the last send before the next arrival.
 * Sockets are known here by the numbers that sockets.c gives them.
 */
#pragma once

#include "analyzer/timeline/builder.h"

struct connections *connections_new(struct builder *builder);
void connections_free(struct connections *connections);
/* The socket listens, or was accepted. */
void connections_describe(struct connections *connections, uint32_t socket,
			  const struct event *event);
/* An event of a socket that was described. current may be no thread. True for an interleaving. */
bool connections_feed(struct connections *connections, uint32_t socket, const struct event *event,
		      uint32_t current);
/* An event of the client at that socket's other end. */
void connections_feed_client(struct connections *connections, uint32_t socket,
			     const struct event *event, uint32_t current);
/* Ends what is under way, at a gap or at the end. */
void connections_forget(struct connections *connections);
/* Counts all requests of the connections that carry several at once as unmatched. */
void connections_finish(struct connections *connections);
/* The thread reads an answer from another machine. Joining finds the connection behind that. */
void connections_note_far_call(struct connections *connections, uint32_t socket, uint32_t id,
			       uint32_t thread);
