/*
 * Signs are the few events that show whether something is slow, in one form for every source. A
 * trail hands them from the thread that drains a buffer to the one that watches.
 */
#pragma once

#include "common/memory.h"

enum sign_kind {
	SIGN_LOSS,  /* Signs are missing from now up to the time in id. */
	SIGN_BIRTH, /* The thread in detail made this one. */
	SIGN_WAKE,  /* The thread is woken, or gets a CPU. */
	SIGN_SLEEP, /* It leaves its CPU for any wait but an uninterruptible one. */
	SIGN_DEATH,
	/* In these, id is a socket. */
	SIGN_SERVER,      /* It listens or was accepted. detail is its port, or 0. */
	SIGN_TCP_ARRIVAL, /* detail is the sequence number up to which it has been read. */
	SIGN_UNIX_ARRIVAL,
	SIGN_READ,
	SIGN_SEND,
	/* In these, detail is a process, and id its request. */
	SIGN_REQUEST_BEGIN,
	SIGN_REQUEST_END,
	SIGN_MARKS_LOST,
};

struct sign {
	int64_t time_ns;
	enum sign_kind kind;
	int32_t tid;
	uint64_t id;
	uint32_t detail;
};

typedef VECTOR(struct sign) sign_vector;

struct trail;

struct trail *trail_new(void);
void trail_free(struct trail *trail);

/* One thread at a time may call these four. */
void trail_add(struct trail *trail, struct sign sign);
/* The state is the kernel's prev_state. */
void trail_add_switch(struct trail *trail, int64_t time_ns, int32_t previous, uint32_t state,
		      int32_t next);
/* Events are missing since the latest sign. */
void trail_add_loss(struct trail *trail, int64_t until_ns);
/* Hands over what was added, which is all that came before complete_ns. */
void trail_publish(struct trail *trail, int64_t complete_ns);

int64_t trail_complete_ns(struct trail *trail);
/* Replaces signs with those that came before until_ns. False if some were dropped for room. */
bool trail_take(struct trail *trail, int64_t until_ns, sign_vector *signs);
