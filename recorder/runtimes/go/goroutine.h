/* One goroutine: where it is, what it waits for, and what others might wait for it to do. */
#pragma once

#include "recorder/runtimes/go/unwind.h"

struct go_program;

enum {
	GO_MOST_FACTS = 16,
	GO_MOST_CHANNELS = 4,
};

enum go_status {
	STATUS_DEAD,
	STATUS_RUNNABLE,
	STATUS_RUNNING,
	STATUS_SYSCALL,
	STATUS_WAITING,
};

/* From the runtime's g. */
struct go_g {
	enum go_status status;
	uint64_t id, parent_id, m, start_pc;
	uint64_t stack_low, stack_high, top_sp;
	uint64_t sp, pc;      /* Where it stopped, unless it is running. */
	uint64_t fingerprint; /* Changes when it has run. Never 0. */
};

/* Of the facts about one object, an earlier kind is the better evidence. */
enum go_fact_kind {
	FACT_LOCKED,
	FACT_READ_LOCKED,
	FACT_SEEMS_LOCKED, /* It is running, and made its latest call with the lock held. */
	FACT_TOOK_LOCK,    /* It is running, and its latest call was to get the lock. */
	FACT_WILL_RECEIVE,
	FACT_HAS_SENT,    /* And something is deferred, which may be the opposite. */
	FACT_WILL_RETURN, /* It will send to the channel that it received from. */
	FACT_HAS_RECEIVED,
	FACT_WILL_SEND,
	FACT_USES_POOL,
	FACT_KINDS,
};

struct go_fact {
	uint64_t object;
	enum go_fact_kind kind;
};

/* What its stack showed when it last moved. */
struct go_position {
	enum task_state state;
	uint32_t trace; /* Or NO_INDEX. */
	int32_t tid;
	bool is_serving;
	bool is_in_loop;                    /* It waits for a channel that it will come back to. */
	uint64_t pool_limit;                /* Of net/http's connections to a host. */
	uint64_t objects[GO_MOST_CHANNELS]; /* What it waits at. Only a select has several. */
	uint64_t request_channel;           /* Where it sent the message whose reply it awaits. */
	uint64_t work_channel;              /* What it receives from in a loop. */
	size_t object_count, fact_count;
	struct go_fact facts[GO_MOST_FACTS];
};

struct goroutine {
	uint64_t address, id, parent_id, fingerprint;
	bool is_read;   /* At least once. */
	bool is_listed; /* It is alive, and not the runtime's own. */
	bool starts_in_library, is_worker, is_in_request;
	int64_t born_ns; /* 0 unless that was seen. */
	int64_t moved_ns;
	int64_t still_ns;    /* Since when the queue that it is in has not moved; or 0. */
	uint32_t rare_until; /* A pass of the hot set's scan. */
	uint64_t received_from;
	uint32_t times_received;
	struct go_position at;
	uint32_t queue, holds;
};

static inline bool goroutine_is_queued(const struct goroutine *goroutine)
{
	enum task_state state = goroutine->at.state;
	return state == TASK_LOCK || state == TASK_SEND || state == TASK_POOL;
}

/* False unless those bytes, from that address, are a g. */
bool go_g_parse(const struct go_program *program, uint64_t address, const uint8_t *bytes,
		struct go_g *out);
bool go_g_read(const struct go_program *program, uint64_t address, struct go_g *out);
/* The kernel's number for its thread, or 0. */
int32_t go_g_thread(const struct go_program *program, const struct go_g *g);
/* Reads its stack if it has moved. */
void goroutine_update(struct go_program *program, struct goroutine *goroutine, struct go_g g);
/* It cannot be read this time. */
void goroutine_lose(struct goroutine *goroutine, int64_t now_ns);
