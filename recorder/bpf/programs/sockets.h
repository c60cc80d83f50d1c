/* TCP and Unix stream sockets: lengths, times and sequence numbers, but never what was sent. */
#pragma once

#include <bpf/bpf_endian.h>

#include "recorder/bpf/programs/ring.h"

enum {
	FAMILY_UNIX = 1,
	FAMILY_IPV6 = 10,
	TYPE_STREAM = 1,
	STATE_ESTABLISHED = 1,
	STATE_LISTENING = 10,
	MESSAGE_PEEK = 2,
	UNIX_TEXT_BYTES = 5 * sizeof(struct packed_event),
};

static __always_inline uint32_t socket_id(struct sock *socket)
{
	return socket->__sk_common.skc_cookie.counter ?: bpf_get_socket_cookie(socket);
}

static __always_inline bool describe_unix(const struct scene *scene, struct unix_sock *local,
					  struct packed_event *event)
{
	char path[UNIX_TEXT_BYTES] = { 0 };
	const struct unix_address *address = local->addr;
	uint64_t length = 0;
	if (address) {
		length = address->len - sizeof(uint16_t);
		if (length > sizeof(address->name[0].sun_path))
			length = 0;
		bpf_probe_read_kernel(path, length, BPF_CORE_READ(local, addr)->name[0].sun_path);
		/* A name in the abstract namespace begins with a zero. */
		if (!path[0])
			path[0] = '@';
	}
	struct sock *peer = local->peer;
	/* It has none before its own first event, so only the later of two names the other. */
	event->wide = peer ? (uint32_t)peer->__sk_common.skc_cookie.counter : 0;
	/* An accepted socket shares its listener's name, and a client seldom has one. */
	event->small = SOCKET_IS_UNIX | (address ? SOCKET_IS_SERVER : 0);
	return emit_with_text(scene, event, path, length);
}

static __always_inline bool describe_tcp(const struct scene *scene, const struct sock *socket,
					 struct packed_event *event)
{
	const struct sock_common *common = &socket->__sk_common;
	union {
		struct address_pair pair;
		struct packed_event units[2];
	} text = { .units = {} };
	/* An accepted socket is a copy of its listener, and keeps the length of that one's queue.
	 */
	event->small = socket->sk_max_ack_backlog ? SOCKET_IS_SERVER : 0;
	event->second = common->skc_num | (uint32_t)bpf_ntohs(common->skc_dport) << 16;
	if (bpf_core_field_exists(common->skc_v6_daddr) && common->skc_family == FAMILY_IPV6) {
		event->small |= SOCKET_IS_IPV6;
		bpf_core_read(text.pair.local, 16, &common->skc_v6_rcv_saddr);
		bpf_core_read(text.pair.remote, 16, &common->skc_v6_daddr);
	} else {
		bpf_core_read(text.pair.local, 4, &common->skc_rcv_saddr);
		bpf_core_read(text.pair.remote, 4, &common->skc_daddr);
	}
	return emit_with_text(scene, event, &text, sizeof(text));
}

static __noinline bool describe_socket(const struct scene *scene, struct sock *socket, uint32_t id)
{
	struct packed_event event = { PACKED_SOCKET, .first = id };
	struct unix_sock *local = bpf_skc_to_unix_sock(socket);
	return local ? describe_unix(scene, local, &event) : describe_tcp(scene, socket, &event);
}

/* False for any other kind of socket. *tcp_out is NULL for a Unix socket. */
static __always_inline bool is_stream(struct sock *socket, struct tcp_sock **tcp_out)
{
	*tcp_out = bpf_skc_to_tcp_sock(socket);
	return *tcp_out ||
	       (socket->__sk_common.skc_family == FAMILY_UNIX && socket->sk_type == TYPE_STREAM);
}

static __always_inline void emit_for_socket(const struct scene *scene, struct sock *socket,
					    struct packed_event event)
{
	event.first = socket_id(socket);
	struct subject subject = subject_of(PACKED_SOCKET, event.first, 0);
	if (*subject.entry != subject.stamp && describe_socket(scene, socket, event.first))
		*subject.entry = subject.stamp;
	emit(scene, event);
}

/* Both directions, since a send is logged only on its return, which may be after the answer. */
static __always_inline uint64_t sequences(const struct tcp_sock *tcp, uint32_t received)
{
	return (uint64_t)tcp->write_seq << 32 | received;
}

/*
 * Where data goes only one way, the ACKs are all that bounds two hosts' clocks from the other side.
 * Where it queues in the socket, a send says little of when it left. There is room for one of the
 * two figures, so a bit of the time chooses.
 */
static __always_inline uint16_t pack_pending(uint32_t unacked, uint32_t unsent, uint64_t time_ns)
{
	uint32_t unsent_kib = unsent / 1024, unacked_kib = unacked / 1024 + 1;
	if (unsent_kib && time_ns & 1024)
		return UNSENT_IN_KIB |
		       (unsent_kib < MOST_PENDING_KIB ? unsent_kib : MOST_PENDING_KIB);
	if (unacked < UNACKED_IN_KIB - UNACKED_BIAS)
		return unacked + UNACKED_BIAS;
	return unacked_kib <= MOST_PENDING_KIB ? UNACKED_IN_KIB | unacked_kib : 1;
}

static __always_inline int emit_transfer(enum packed_type type, struct sock *socket, int length)
{
	struct tcp_sock *tcp;
	struct scene scene;
	if (length <= 0 || !is_stream(socket, &tcp))
		return 0;
	/* Before the clock is read, so that the ACK is sure to have come by that time. */
	uint32_t acked = tcp ? tcp->snd_una : 0;
	if (!scene_open_in(&scene, PACKED_IN_TASK))
		return 0;
	struct packed_event event = { type, .second = length };
	if (tcp) {
		event.wide = sequences(tcp, tcp->copied_seq);
		uint32_t written = event.wide >> 32;
		/* Another thread may have sent more since. */
		int32_t unsent = (int32_t)(written - tcp->snd_nxt);
		event.small = type == PACKED_SOCKET_SEND
				      ? pack_pending(written - acked, unsent > 0 ? unsent : 0,
						     scene.time_ns)
				      : 1;
	}
	emit_for_socket(&scene, socket, event);
	return 0;
}

static __always_inline int emit_read(struct sock *socket, int length, uint32_t flags)
{
	return flags & MESSAGE_PEEK ? 0 : emit_transfer(PACKED_SOCKET_READ, socket, length);
}

/* No hook tells of a dropped attempt, but the listener counts them: the next success shows it. */
static __always_inline struct packed_event queue_event(struct sock *socket, bool is_tcp)
{
	return (struct packed_event){
		PACKED_SOCKET_QUEUE,
		.second = is_tcp ? socket->sk_ack_backlog : socket->sk_receive_queue.qlen,
		.wide = (uint64_t)socket->sk_drops.counter << 32 | socket->sk_max_ack_backlog
	};
}

static __always_inline int emit_arrival(struct sock *socket)
{
	struct tcp_sock *tcp;
	struct scene scene;
	if (!is_stream(socket, &tcp) || !scene_open_at_once(&scene))
		return 0;
	/* In a softirq, the clock was read for the packet. */
	if (scene.context != PACKED_IN_SOFTIRQ)
		scene.time_ns = bpf_ktime_get_ns();
	struct packed_event event = { PACKED_SOCKET_ARRIVAL };
	if (socket->__sk_common.skc_state == STATE_LISTENING) {
		event = queue_event(socket, tcp);
	} else if (tcp) {
		event.small = true;
		event.second = tcp->rcv_nxt - tcp->copied_seq;
		event.wide = sequences(tcp, tcp->rcv_nxt);
	}
	emit_for_socket(&scene, socket, event);
	return 0;
}

SEC("tp_btf/sock_send_length")
int on_send(uint64_t *arguments)
{
	return emit_transfer(PACKED_SOCKET_SEND, ARGUMENT(struct sock *, 0), ARGUMENT(int, 1));
}

SEC("tp_btf/sock_recv_length")
int on_read(uint64_t *arguments)
{
	return emit_read(ARGUMENT(struct sock *, 0), ARGUMENT(int, 1), ARGUMENT(uint32_t, 2));
}

SEC("tp_btf/sk_data_ready")
int on_arrival(uint64_t *arguments)
{
	return emit_arrival(ARGUMENT(struct sock *, 0));
}

/* The same by way of the kernel's functions, for Linux before 6.3. */

static __always_inline int result_of(void *arguments)
{
	__u64 result = 0;
	bpf_get_func_ret(arguments, &result);
	return (int)result;
}

SEC("fexit/tcp_sendmsg")
int after_tcp_send(uint64_t *arguments)
{
	return emit_transfer(PACKED_SOCKET_SEND, ARGUMENT(struct sock *, 0), result_of(arguments));
}

SEC("fexit/unix_stream_sendmsg")
int after_unix_send(uint64_t *arguments)
{
	return emit_transfer(PACKED_SOCKET_SEND, ARGUMENT(struct socket *, 0)->sk,
			     result_of(arguments));
}

/* Unlike tcp_recvmsg, these have always had their flags in one place. */
static __always_inline int after_read(uint64_t *arguments)
{
	return emit_read(ARGUMENT(struct socket *, 0)->sk, result_of(arguments),
			 ARGUMENT(uint32_t, 3));
}

SEC("fexit/inet_recvmsg")
int after_ipv4_read(uint64_t *arguments)
{
	return after_read(arguments);
}

SEC("fexit/inet6_recvmsg")
int after_ipv6_read(uint64_t *arguments)
{
	return after_read(arguments);
}

SEC("fexit/unix_stream_recvmsg")
int after_unix_read(uint64_t *arguments)
{
	return after_read(arguments);
}

SEC("fentry/sock_def_readable")
int before_arrival(uint64_t *arguments)
{
	return emit_arrival(ARGUMENT(struct sock *, 0));
}

static __always_inline int emit_milestone(enum packed_type type, struct sock *socket)
{
	struct tcp_sock *tcp;
	struct scene scene;
	if (is_stream(socket, &tcp) && scene_open(&scene))
		emit_for_socket(
			&scene, socket,
			(struct packed_event){ type, .small = !!tcp,
					       .wide = tcp ? sequences(tcp, tcp->copied_seq) : 0 });
	return 0;
}

SEC("tp_btf/inet_sock_set_state")
int on_socket_state(uint64_t *arguments)
{
	return ARGUMENT(int, 2) == STATE_ESTABLISHED
		       ? emit_milestone(PACKED_SOCKET_ESTABLISHED, ARGUMENT(struct sock *, 0))
		       : 0;
}

/* No tracepoint sees an accept. */
static __always_inline int after_accept(uint64_t *arguments)
{
	return result_of(arguments)
		       ? 0
		       : emit_milestone(PACKED_SOCKET_ACCEPT, ARGUMENT(struct socket *, 1)->sk);
}

SEC("fexit/inet_accept")
int after_tcp_accept(uint64_t *arguments)
{
	return after_accept(arguments);
}

SEC("fexit/unix_accept")
int after_unix_accept(uint64_t *arguments)
{
	return after_accept(arguments);
}

SEC("tp_btf/tcp_retransmit_skb")
int on_retransmit(uint64_t *arguments)
{
	struct sock *socket = ARGUMENT(struct sock *, 0);
	const struct sk_buff *packet = ARGUMENT(struct sk_buff *, 1);
	/* TCP keeps a packet's first sequence number at the start of its scratch space. */
	uint32_t sequence = 0;
	bpf_core_read(&sequence, sizeof(sequence), &packet->cb);
	struct scene scene;
	if (scene_open(&scene))
		emit_for_socket(&scene, socket,
				(struct packed_event){ PACKED_RETRANSMIT,
						       .small = socket->__sk_common.skc_state,
						       .second = packet->len, .wide = sequence });
	return 0;
}

SEC("tp_btf/tcp_retransmit_synack")
int on_synack_retransmit(uint64_t *arguments)
{
	struct scene scene;
	if (scene_open(&scene))
		emit_for_socket(&scene, ARGUMENT(struct sock *, 0),
				(struct packed_event){ PACKED_RETRANSMIT_SYNACK });
	return 0;
}
