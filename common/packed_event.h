/*
 * An event as the BPF programs write it and a recording keeps it. docs/format.md gives the fields
 * of each type. Programs for the kernel include this too, so it needs no C library.
 */
#pragma once

#include <stdint.h>

/* Little-endian. Its text follows it, padded with zeros to whole units of this size. */
struct packed_event {
	uint8_t type;
	uint8_t flags; /* An enum packed_context, and the units of text above PACKED_TEXT_SHIFT. */
	uint16_t small;
	uint32_t tid; /* The current thread. */
	uint32_t first, second;
	uint64_t wide;
};

enum packed_context {
	PACKED_IN_TASK = 0,
	PACKED_IN_SOFTIRQ = 1,
	PACKED_IN_HARDIRQ = 2,
};

enum {
	PACKED_CONTEXT_MASK = 3,
	ETHERNET_HEADER_BYTES = 14, /* The length of a PACKED_NET_LOOP includes it. */
	PACKED_TEXT_SHIFT = 4,
	PACKED_MOST_UNITS = 10,
	PACKED_TEXT_BYTES = PACKED_MOST_UNITS * sizeof(struct packed_event),
};

enum packed_type {
	PACKED_SWITCH = 1,
	PACKED_WAKING = 2,
	PACKED_NEW_TASK = 3,
	PACKED_RENAME = 4,
	PACKED_EXEC = 5,
	PACKED_EXIT = 6,
	PACKED_SIGNAL = 7,
	PACKED_IRQ_ENTRY = 8,
	PACKED_IRQ_EXIT = 9,
	PACKED_SOFTIRQ_ENTRY = 10,
	PACKED_SOFTIRQ_EXIT = 11,
	PACKED_HRTIMER_ENTRY = 12,
	PACKED_HRTIMER_EXIT = 13,
	PACKED_TIMER_ENTRY = 14,
	PACKED_TIMER_EXIT = 15,
	PACKED_DISK_SUBMIT = 16,
	PACKED_DISK_ISSUE = 17,
	PACKED_DISK_REQUEUE = 18,
	PACKED_DISK_COMPLETE = 19,
	PACKED_NET_QUEUE = 20,
	PACKED_NET_ARRIVE = 21,
	PACKED_NET_TRANSMIT = 22,
	PACKED_NET_RECEIVE = 23,
	PACKED_NET_LOOP = 24, /* A queue, an arrival and a transmission on plain loopback. */
	PACKED_LOSS = 25,
	PACKED_THREAD = 26,
	PACKED_CGROUP = 27,
	PACKED_FILE = 28,
	PACKED_SOCKET = 29,
	PACKED_THROTTLE = 30,
	PACKED_CONTENTION_BEGIN = 31,
	PACKED_CONTENTION_END = 32,
	PACKED_SPINLOCK = 33,
	PACKED_RECLAIM_BEGIN = 34,
	PACKED_RECLAIM_END = 35,
	PACKED_CGROUP_RECLAIM_BEGIN = 36,
	PACKED_CGROUP_RECLAIM_END = 37,
	PACKED_WRITEBACK_PAUSE = 38,
	PACKED_SOCKET_SEND = 39,
	PACKED_SOCKET_READ = 40,
	PACKED_SOCKET_ARRIVAL = 41,
	PACKED_SOCKET_ESTABLISHED = 42,
	PACKED_SOCKET_QUEUE = 43,
	PACKED_SOCKET_ACCEPT = 44,
	PACKED_RETRANSMIT = 45,
	PACKED_RETRANSMIT_SYNACK = 46,
	PACKED_TYPE_END,
};

/* What a wait's system call works on. All but a futex have a descriptor. */
enum object_kind {
	OBJECT_NONE = 0,
	OBJECT_FUTEX = 1,
	OBJECT_FILE = 2,
	OBJECT_SOCKET = 3,
	OBJECT_PIPE = 4,
	OBJECT_OTHER = 5,
};

/* Whether the thread has been in user mode since it last left a CPU. */
enum user_mode {
	USER_MODE_UNKNOWN = 0,
	USER_MODE_SINCE = 1,
	USER_MODE_NOT_SINCE = 2,
};

/* A switch has its state, object kind and user mode in small, and its call beside next in first. */
enum {
	SWITCH_KIND_SHIFT = 9,
	SWITCH_MODE_SHIFT = 12,
	SWITCH_CALL_SHIFT = 22, /* The call's number plus 1, or 0. */
	MOST_CALLS = (1 << (32 - SWITCH_CALL_SHIFT)) - 1,
};

/*
 * In small, of a PACKED_SOCKET_SEND on TCP: the bytes that were not yet acknowledged, plus
 * UNACKED_BIAS. From UNACKED_IN_KIB on, an upper bound of those; and from UNSENT_IN_KIB on, a lower
 * bound of those that had not even left. 1 says only that it is TCP.
 */
enum {
	UNACKED_BIAS = 2,
	UNACKED_IN_KIB = 0x8000,
	UNSENT_IN_KIB = 0xc000,
	MOST_PENDING_KIB = 0x3fff,
};

/* In small, of PACKED_SOCKET. */
enum {
	SOCKET_IS_UNIX = 1,
	SOCKET_IS_IPV6 = 2,
	SOCKET_IS_SERVER = 4, /* It listens, or was accepted. */
};
