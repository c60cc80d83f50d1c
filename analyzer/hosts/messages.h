/* What the hosts sent each other: matched by TCP's sequence numbers, and put on one clock. */
#pragma once

#include "analyzer/hosts/roster.h"
#include "analyzer/timeline/clock.h"

/* A host is an index into these. */
struct joined_host {
	const struct roster_entry *input;
	struct clock clock;
};

/* All that two hosts exchanged. */
struct host_pair {
	uint32_t hosts[2]; /* The lower first. */
	uint64_t connections, messages;
	int64_t least_round_trip_ns; /* On the wire alone. It does not depend on the clocks. */
};

struct messages {
	VECTOR(struct joined_host) hosts; /* Two or more, in the roster's order. */
	VECTOR(struct host_pair) pairs;
	int64_t duration_ns;     /* All were recording from shared time 0 to this. */
	warning_vector warnings; /* Of hosts left out, and of matches that were ambiguous. */
	struct matches *matches;
};

/* Reads each input once, several at a time. The roster must outlive the result. */
struct error *messages_find(const struct roster *roster, bool salvage,
			    struct messages **messages_out) MUST_CHECK;
void messages_free(struct messages *messages);
DEFINE_AUTO(struct messages, messages_free)

enum message_kind {
	MESSAGE_DATA,
	MESSAGE_CLOSE,     /* The thread is the last that used the socket. */
	MESSAGE_CONNECT,   /* To a listener. The thread is the first that uses the socket. */
	MESSAGE_HANDSHAKE, /* The answer to connect, which no thread sends. */
	MESSAGE_READ,      /* The peer's buffer was full, and the thread read from it. */
	MESSAGE_ACK,       /* The peer had room: the writer was waiting for the wire. */
};

/* Why it left later than it was sent. */
enum message_delay {
	DELAY_NONE,
	DELAY_RETRANSMIT, /* A timer of the sender's sent it again. */
	DELAY_NAGLE,      /* It was held back until the receiver's delayed ACK came. */
};

struct message {
	enum message_kind kind;
	uint32_t host;
	int32_t tid;     /* 0 if no thread sent it, or none was seen to. */
	uint64_t socket; /* The sender's. */
	int64_t sent_ns; /* In the sender's own time. In shared time, never after it arrived. */
	enum message_delay delay;
};

/*
 * These take a socket as the events name it, and a time of the host's own. They return false
 * unless the other end is known beyond doubt.
 */

/* What had just arrived on the socket, or on the listener, when a thread was woken. */
bool messages_arrived(const struct messages *messages, uint32_t host, uint64_t socket,
		      int64_t woken_ns, struct message *message_out);
/* What let a thread go on that had been blocked in sending since since_ns. */
bool messages_made_room(const struct messages *messages, uint32_t host, uint64_t socket,
			int64_t since_ns, int64_t woken_ns, struct message *message_out);
/* Sets only host and socket. */
bool messages_peer_of(const struct messages *messages, uint32_t host, uint64_t socket,
		      struct message *message_out);

struct delivered {
	struct message message;
	uint32_t host;
	uint64_t socket;
	int64_t arrived_ns; /* In that host's own time. */
	int64_t bytes;
};

typedef VECTOR(struct delivered) delivery_vector;

/* Adds all that the host received from the others, in no order. */
void messages_list(const struct messages *messages, uint32_t host, delivery_vector *deliveries);
