#include "recorder/sampler/socket_table.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/inet_diag.h>
#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <linux/unix_diag.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sched.h>
#include <sys/stat.h>

#include "common/files.h"
#include "common/text.h"
#include "common/units.h"

#define FRESH_NS (50 * MILLISECOND)
#define OWN_NAMESPACE "/proc/thread-self/ns/net"

enum {
	MOST_SOCKETS = 16 << 10,
	MOST_LINES = 2 * MOST_SOCKETS, /* With those of closed connections. */
	REPLY_BYTES = 32 << 10,
	STATES = 1 << TCP_ESTABLISHED | 1 << TCP_CLOSE_WAIT | 1 << TCP_LISTEN,
};

static void add(struct socket_table *sockets, struct listed_socket socket)
{
	if (socket.inode)
		map_set(&sockets->by_inode, socket.inode, sockets->all.count);
	map_set(socket.listens ? &sockets->listeners : &sockets->by_name,
		socket.listens ? socket.address : socket.name, sockets->all.count);
	VECTOR_PUSH(&sockets->all, socket);
}

static struct in6_addr address_of(uint8_t family, const uint32_t words[4])
{
	if (family == AF_INET)
		return (struct in6_addr){ .s6_addr32 = { 0, 0, htonl(0xffff), words[0] } };
	return (struct in6_addr){ .s6_addr32 = { words[0], words[1], words[2], words[3] } };
}

struct tcp_address {
	uint32_t family, port;
	struct in6_addr host;
};

/* An IPv4 address is the last word of the IPv6 one that stands for it. */
static void add_tcp(struct socket_table *sockets, const struct inet_diag_msg *message)
{
	const struct inet_diag_sockid *id = &message->id;
	size_t last = message->idiag_family == AF_INET ? 0 : 3;
	uint64_t local = map_pair(id->idiag_src[last], id->idiag_sport),
		 remote = map_pair(id->idiag_dst[last], id->idiag_dport);
	struct tcp_address own = { AF_INET6, ntohs(id->idiag_sport),
				   address_of(message->idiag_family, id->idiag_src) };
	/* Hanging up counts as one byte. */
	bool is_half_closed = message->idiag_state == TCP_CLOSE_WAIT;
	add(sockets,
	    (struct listed_socket){
		    map_pair(id->idiag_cookie[1], id->idiag_cookie[0]), message->idiag_inode,
		    ntohs(id->idiag_sport), message->idiag_state == TCP_LISTEN,
		    message->idiag_rqueue > is_half_closed || !message->idiag_inode, is_half_closed,
		    keys_number(&sockets->names, KEY(AF_INET, local, remote)),
		    keys_number(&sockets->names, KEY(AF_INET, remote, local)),
		    keys_number(&sockets->names, KEY_OF(own)), own.host,
		    address_of(message->idiag_family, id->idiag_dst), ntohs(id->idiag_dport) });
}

static uint32_t unix_name(struct socket_table *sockets, uint32_t inode, bool is_its_peer)
{
	return keys_number(&sockets->names, KEY(AF_UNIX, inode, is_its_peer));
}

/* A connection that is not accepted yet has no inode, and is known only as its client's peer. */
static void add_unaccepted(struct socket_table *sockets, uint32_t address,
			   const struct rtattr *clients)
{
	const uint32_t *inodes = RTA_DATA(clients);
	for (size_t i = 0; i < RTA_PAYLOAD(clients) / sizeof(*inodes); i++)
		add(sockets,
		    (struct listed_socket){ map_pair(NO_INDEX, inodes[i]), .has_unread = true,
					    .name = unix_name(sockets, inodes[i], true),
					    .peer_name = NO_INDEX, .address = address });
}

static void add_unix(struct socket_table *sockets, const struct unix_diag_msg *message, int length)
{
	struct listed_socket socket = { map_pair(message->udiag_cookie[1],
						 message->udiag_cookie[0]),
					message->udiag_ino,
					.listens = message->udiag_state == TCP_LISTEN,
					.name = unix_name(sockets, message->udiag_ino, false),
					.peer_name = unix_name(sockets, message->udiag_ino, true),
					.address = NO_INDEX };
	length -= (int)sizeof(*message);
	for (const struct rtattr *part = (const void *)(message + 1); RTA_OK(part, length);
	     part = RTA_NEXT(part, length)) {
		const uint32_t *number = RTA_DATA(part);
		if (part->rta_type == UNIX_DIAG_NAME)
			socket.address = keys_number(&sockets->names,
						     (struct key){ number, RTA_PAYLOAD(part) });
		else if (part->rta_type == UNIX_DIAG_PEER && *number)
			socket.peer_name = unix_name(sockets, *number, false);
		else if (part->rta_type == UNIX_DIAG_RQLEN)
			socket.has_unread = *number > 0;
		else if (part->rta_type == UNIX_DIAG_ICONS)
			add_unaccepted(sockets, socket.address, part);
	}
	if (message->udiag_type == SOCK_STREAM)
		add(sockets, socket);
}

enum listing {
	LISTING_WHOLE,
	LISTING_TOO_LONG,
	LISTING_REFUSED,
};

/* Both kinds of last message begin with 0 or an error. This one means that a module is missing. */
static enum listing outcome_of(const struct nlmsghdr *last)
{
	const int *error = NLMSG_DATA(last);
	return NLMSG_PAYLOAD(last, 0) >= sizeof(*error) && *error == -ENOENT ? LISTING_REFUSED
									     : LISTING_WHOLE;
}

static enum listing ask_for_family(struct socket_table *sockets, int fd, uint8_t family)
{
	struct {
		struct nlmsghdr header;
		union {
			struct inet_diag_req_v2 tcp;
			struct unix_diag_req local;
		};
	} request = { { sizeof(request), SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST | NLM_F_DUMP, 0, 0 },
		      .tcp = { family, IPPROTO_TCP, .idiag_states = STATES } };
	if (family == AF_UNIX)
		request.local =
			(struct unix_diag_req){ family, .udiag_states = STATES,
						.udiag_show = UDIAG_SHOW_NAME | UDIAG_SHOW_PEER |
							      UDIAG_SHOW_ICONS | UDIAG_SHOW_RQLEN };
	if (send(fd, &request, sizeof(request), 0) < 0)
		return LISTING_WHOLE;
	uint64_t reply[REPLY_BYTES / sizeof(uint64_t)];
	for (ssize_t left; sockets->all.count < MOST_SOCKETS &&
			   (left = recv(fd, reply, sizeof(reply), MSG_DONTWAIT)) > 0;) {
		for (struct nlmsghdr *header = (void *)reply; NLMSG_OK(header, left);
		     header = NLMSG_NEXT(header, left)) {
			if (header->nlmsg_type != SOCK_DIAG_BY_FAMILY)
				return outcome_of(header);
			if (family == AF_UNIX)
				add_unix(sockets, NLMSG_DATA(header), NLMSG_PAYLOAD(header, 0));
			else
				add_tcp(sockets, NLMSG_DATA(header));
		}
	}
	return LISTING_TOO_LONG;
}

static enum listing list_family(struct socket_table *sockets, int fd, uint8_t family)
{
	enum listing listing = sockets->refused >> family & 1 ? LISTING_REFUSED
							      : ask_for_family(sockets, fd, family);
	sockets->refused |= (listing == LISTING_REFUSED) << family;
	return listing;
}

/* Such as "0100007F:1F90". The words of the address are as they lie in memory. */
static void parse_end(const char *text, uint32_t words[4], uint16_t *port_out)
{
	enum {
		DIGITS = 8
	};
	size_t length = strcspn(text, ":");
	for (size_t i = 0; i < LESSER(length / DIGITS, 4); i++) {
		char word[DIGITS + 1] = "";
		words[i] = strtoul(memcpy(word, text + i * DIGITS, DIGITS), NULL, 16);
	}
	*port_out = htons(text[length] ? strtoul(text + length + 1, NULL, 16) : 0);
}

static void add_tcp_line(struct socket_table *sockets, uint8_t family, const char *line)
{
	char local[40], remote[40], state[3], unread[9], inode[21];
	if (sscanf(line, " %*[0-9]: %39s %39s %2s %*[^:]:%8s %*s %*s %*s %*s %20s", local, remote,
		   state, unread, inode) != 5)
		return;
	struct inet_diag_msg message = { family, strtoul(state, NULL, 16),
					 .idiag_rqueue = strtoul(unread, NULL, 16),
					 .idiag_inode = strtoul(inode, NULL, 10) };
	struct inet_diag_sockid *id = &message.id;
	parse_end(local, id->idiag_src, &id->idiag_sport);
	parse_end(remote, id->idiag_dst, &id->idiag_dport);
	/* There is no cookie. */
	id->idiag_cookie[0] = (uint32_t)id->idiag_sport << 16 | id->idiag_dport;
	id->idiag_cookie[1] = id->idiag_dst[family == AF_INET ? 0 : 3];
	if (message.idiag_state <= TCP_CLOSING && STATES >> message.idiag_state & 1)
		add_tcp(sockets, &message);
}

/* False if there are too many. Without the module tcp_diag there is only /proc, which is slower. */
static bool list_tcp(struct socket_table *sockets, int fd, int32_t pid, uint8_t family)
{
	enum listing listing = list_family(sockets, fd, family);
	if (listing != LISTING_REFUSED)
		return listing == LISTING_WHOLE;
	AUTO(free)
	char *path = text_format("/proc/%d/net/tcp%s", pid, family == AF_INET ? "" : "6");
	AUTO(fclose) FILE *file = fopen(path, "re");
	char line[256];
	for (size_t lines = 0; file && fgets(line, sizeof(line), file); lines++) {
		if (lines == MOST_LINES || sockets->all.count >= MOST_SOCKETS)
			return false;
		add_tcp_line(sockets, family, line);
	}
	return true;
}

/* A netlink socket answers for the namespace that it was made in. Only this thread goes there. */
static int open_within(const char *path, uint64_t namespace)
{
	AUTO(close) int home = open(OWN_NAMESPACE, O_RDONLY | O_CLOEXEC);
	struct stat status;
	if (fstat(home, &status) != 0)
		return -1;
	AUTO(close) int away = status.st_ino == namespace ? -1 : open(path, O_RDONLY | O_CLOEXEC);
	if (status.st_ino != namespace && setns(away, CLONE_NEWNET) != 0)
		return -1;
	AUTO(close) int fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
	return away < 0 || setns(home, CLONE_NEWNET) == 0 ? take_fd(&fd) : -1;
}

void socket_table_list(struct socket_table *sockets, int32_t pid)
{
	AUTO(free) char *path = text_format("/proc/%d/ns/net", pid);
	struct stat status = { 0 };
	if (stat(path, &status) == 0 && status.st_ino == sockets->namespace &&
	    monotonic_ns() < sockets->listed_ns + FRESH_NS)
		return;
	socket_table_release(sockets);
	AUTO(close) int fd = open_within(path, status.st_ino);
	if (fd < 0 || !list_tcp(sockets, fd, pid, AF_INET) ||
	    !list_tcp(sockets, fd, pid, AF_INET6) ||
	    list_family(sockets, fd, AF_UNIX) == LISTING_TOO_LONG)
		socket_table_release(sockets);
	sockets->namespace = status.st_ino;
	sockets->listed_ns = monotonic_ns();
}

void socket_table_release(struct socket_table *sockets)
{
	free(sockets->all.items);
	keys_release(&sockets->names);
	map_release(&sockets->by_inode);
	map_release(&sockets->by_name);
	map_release(&sockets->listeners);
	*sockets = (struct socket_table){ .refused = sockets->refused };
}

static const struct listed_socket *look_up(const struct socket_table *sockets,
					   const struct map *map, uint64_t key)
{
	uint32_t index = key == NO_INDEX ? NO_INDEX : map_get(map, key);
	return index == NO_INDEX ? NULL : &sockets->all.items[index];
}

const struct listed_socket *socket_table_find(const struct socket_table *sockets, uint64_t inode)
{
	return look_up(sockets, &sockets->by_inode, inode);
}

const struct listed_socket *socket_table_peer(const struct socket_table *sockets,
					      const struct listed_socket *socket)
{
	return look_up(sockets, &sockets->by_name, socket->peer_name);
}

const struct listed_socket *socket_table_listener(const struct socket_table *sockets,
						  const struct listed_socket *socket)
{
	if (socket->listens)
		return NULL;
	const struct listed_socket *listener =
		look_up(sockets, &sockets->listeners, socket->address);
	/* One that is bound to every address takes what no other does. */
	struct tcp_address any[] = { { AF_INET6, socket->port,
				       address_of(AF_INET, (uint32_t[4]){ 0 }) },
				     { AF_INET6, socket->port, in6addr_any } };
	for (size_t i = !IN6_IS_ADDR_V4MAPPED(&socket->local);
	     socket->port && !listener && i < ARRAY_SIZE(any); i++)
		listener = look_up(sockets, &sockets->listeners,
				   keys_find(&sockets->names, KEY_OF(any[i])));
	return listener;
}

bool socket_table_leads_away(const struct socket_table *sockets, const struct listed_socket *socket)
{
	return socket->remote_port && !socket->is_half_closed &&
	       !IN6_ARE_ADDR_EQUAL(&socket->local, &socket->remote) &&
	       !socket_table_peer(sockets, socket);
}
