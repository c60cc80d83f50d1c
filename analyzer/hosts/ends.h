/* What one recording tells of its TCP connections. All times are the host's own. */
#pragma once

#include "analyzer/hosts/sequence.h"
#include "analyzer/input/input.h"
#include "common/names.h"

#define NO_TIME INT64_C(-1)

/* One call that sent the size bytes up to end. */
struct send {
	int64_t end;
	int64_t returned_ns;
	int64_t earliest_ns; /* None of them can have left before. It may be NO_TIME. */
	uint32_t lead_ns; /* From its first packet to its return; 0 if the call sent no packet. */
	uint32_t size;
	int32_t tid;
	/* At its return, at most so many bytes were not acknowledged; or -1. */
	int32_t pending : 31;
	bool is_unsent : 1; /* Or rather, at least so many had not left. */
};

/* All up to end had come by then. */
struct arrival {
	int64_t end;
	int64_t time_ns : 63;
	bool follows_gap : 1; /* Others may have come unseen since the one before. */
};

/* A read from a socket in which much lay unread. */
struct late_read {
	int64_t time_ns;
	int32_t tid;
};

/* By a timer. */
struct resend {
	int64_t start, time_ns;
	uint32_t size;
};

/*
 * One end of a connection. A socket has another after it connects again, and after a gap in the
 * recording in which its numbers may have gone all the way round.
 */
struct end {
	uint32_t socket;
	uint32_t earlier;       /* The socket's end before this, or NO_INDEX. */
	uint32_t local, remote; /* Numbers of addresses, or NO_INDEX. */
	int32_t first_tid, last_tid;
	int64_t from_ns, to_ns;
	int64_t used_ns;
	bool is_new; /* It was established at from_ns, and so its ranges begin with the stream. */
	bool is_server, resent_syn;
	struct sequence_range sent, received;
	int64_t unread; /* At the latest arrival. */
	VECTOR(struct send) sends;
	VECTOR(struct arrival) arrivals;
	VECTOR(struct late_read) late_reads;
	VECTOR(struct resend) resends;

	/* Left for the matching. */
	uint32_t first_link; /* Or NO_INDEX. */
	bool is_ambiguous, is_local;
};

/* An end's two numbers at some time, each without its lowest CELL_BITS. */
struct cell {
	uint16_t sent, received;
	uint32_t end;
};

enum {
	CELL_BITS = 20,
	CELL_MASK = (1 << (32 - CELL_BITS)) - 1,
};

/* A connection that was put in a listener's queue. */
struct admission {
	uint32_t listener, end;
	int64_t time_ns;
};

struct ends {
	VECTOR(struct end) all;
	struct map latest_by_socket;
	struct names addresses;
	VECTOR(struct cell) cells;           /* In order of time. */
	VECTOR(struct admission) admissions; /* By listener, and then by time. */
	VECTOR(int64_t) delayed_acks;        /* When a timer sent one. */
	int64_t duration_ns;
};

struct error *ends_read(struct input *input, struct ends *ends) MUST_CHECK;
void ends_release(struct ends *ends);
/* Frees its sends, arrivals and the like. */
void end_empty(struct end *end);

/* The end that the socket was at that time, or NO_INDEX. */
uint32_t ends_find(const struct ends *ends, uint64_t socket, int64_t time_ns);
/* The call that sent the byte which ends at that number, or NULL if none was seen. */
const struct send *end_send_of(const struct end *end, int64_t number);
