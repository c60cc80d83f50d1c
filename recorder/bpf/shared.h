/* The memory that the recorder shares with its BPF programs. */
#pragma once

#include "common/format.h"
#include "common/packed_event.h"

/* Fixed before the programs are loaded, so the verifier drops the branches that are not taken. */
struct settings {
	uint32_t ring_bits; /* Each CPU's ring has 2 to this power slots. */
	uint32_t recorder_pid;
	uint32_t cost_factor; /* Stacks are copied this much less often on each CPU. */
	uint32_t hardirq_mask;
	int64_t preempt_count_offset; /* On x86-64: from the same CPU's run queue. */
	uint64_t quota_timer;         /* The address of its callback, or 0. */
	uint64_t salt;                /* Keeps addresses from being worked out from their names. */
	uint32_t switch_has_state, writeback_has_control, has_casts;
	uint8_t object_of_call[MOST_CALLS + 1]; /* OBJECT_OTHER stands for any descriptor. */
};

/* A ring is a row of these. An event's text fills the event of each slot that follows it. */
struct slot {
	uint64_t stamp; /* The time, shifted left over the ring_lap. It is written last. */
	struct packed_event event;
};

/* Tells a slot that was written on this trip round the ring from a stale or a zeroed one. */
static inline uint64_t ring_lap(uint64_t position, uint32_t ring_bits)
{
	return ~position >> ring_bits & 1;
}

/* Where each side writes is in a cache line of its own. Positions count slots, and only grow. */
/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding) */
struct ring_state {
	uint64_t head;
	uint64_t unreported; /* Lost events. Whoever swaps it for 0 writes the loss down. */
	uint64_t dropped_stacks;
	_Alignas(64) uint64_t tail;
};

struct control {
	uint32_t is_tracing, takes_stacks;
	/* When it changes, all is described anew: the recording so far may be dropped. */
	uint32_t epoch;
};

enum {
	STACK_KERNEL_DEPTH = 64,
	STACK_USER_BYTES = 16 << 10,
};

/* It is sent without the unused end of its user stack. */
struct copied_stack {
	uint64_t time_ns;
	uint32_t pid, tid;
	uint32_t wakee; /* 0 for a waiter's stack. */
	uint32_t key;
	uint32_t kernel_depth, has_registers;
	uint64_t first_argument;
	uint64_t registers[MOST_SAMPLE_REGISTERS]; /* By their DWARF numbers. */
	uint64_t kernel[STACK_KERNEL_DEPTH];
	uint8_t user[STACK_USER_BYTES];
};

/* The text of a PACKED_SOCKET of TCP, until the recorder has put it into words. */
struct address_pair {
	uint8_t local[16], remote[16];
};
