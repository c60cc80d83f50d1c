/*
 * Finds slow requests on servers' sockets. One lasts from its first byte's arrival to the first
 * send after it was read, less the pauses in which the server had read all that there was.
 */
#pragma once

#include "recorder/slow/slow.h"
#include "recorder/slow/trail.h"

struct sockets {
	int64_t limit_ns;
	struct served_socket *table; /* NULL until there is a server. */
};

void sockets_release(struct sockets *sockets);
/* Takes the signs that are about a socket. */
void sockets_see(struct sockets *sockets, const struct sign *sign, slow_vector *found);
void sockets_forget_requests(struct sockets *sockets);
