/* The TCP and Unix stream sockets of one network namespace, as sock_diag(7) lists them. */
#pragma once

#include <netinet/in.h>

#include "common/keys.h"

struct listed_socket {
	uint64_t id;
	uint32_t inode; /* 0 until it is accepted. */
	uint32_t port;  /* The local one; 0 for a Unix socket. */
	bool listens, has_unread, is_half_closed;
	/* Numbers among the names: its own, its peer's, and the one that it listens or came at. */
	uint32_t name, peer_name, address;
	/* Only for TCP. IPv4 addresses are mapped. */
	struct in6_addr local, remote;
	uint16_t remote_port;
};

/* Zeroed, it is empty. */
struct socket_table {
	VECTOR(struct listed_socket) all;
	struct keys names;
	struct map by_inode, by_name, listeners;
	uint64_t namespace;
	int64_t listed_ns;
	uint32_t refused; /* A bit for each family. At each request, the kernel would seek its
			     module. */
};

/* Those that the process can see. A fresh list is kept; one that would be very long is empty. */
void socket_table_list(struct socket_table *sockets, int32_t pid);
/* Leaves it empty and usable. It remembers what was refused. */
void socket_table_release(struct socket_table *sockets);

/* Whether it is an open connection whose other end is on another machine, or in a container. */
bool socket_table_leads_away(const struct socket_table *sockets,
			     const struct listed_socket *socket);

/* Each of these may give NULL. */
const struct listed_socket *socket_table_find(const struct socket_table *sockets, uint64_t inode);
const struct listed_socket *socket_table_peer(const struct socket_table *sockets,
					      const struct listed_socket *socket);
/* For a server's end of a connection. */
const struct listed_socket *socket_table_listener(const struct socket_table *sockets,
						  const struct listed_socket *socket);
