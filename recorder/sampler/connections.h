/*
 * TCP connections to other machines. While one stands still no event tells of it, so only these
 * records let a report follow a wait into the recording of the other machine.
 */
#pragma once

#include "recorder/sampler/blockers.h"

struct watched_connection {
	int32_t pid; /* 0 until it is sought, and -1 if none was found. */
	bool has_unread, is_saved;
	uint32_t flags; /* As saved. */
};

/* Zeroed, it is ready. */
struct connection_watch {
	struct map by_id;
	VECTOR(struct watched_connection) all;
	int64_t began_ns, looked_ns;
	uint32_t looks; /* A release keeps this, since a flight recorder pauses often. */
};

/* Looks, if it is time to. Of those that were there the time before, it saves what is new. */
void connections_look(struct connection_watch *watch, struct blockers *blockers,
		      const struct map *target_pids, struct output *output);
/* Leaves it ready. */
void connections_release(struct connection_watch *watch);
/* Saves that the sample's thread waits at the socket. */
void connections_save_wait(const struct socket_table *sockets, const struct listed_socket *socket,
			   const struct sample *sample, struct output *output);
