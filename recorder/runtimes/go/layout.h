/* Where the runtime keeps things, by the program's own descriptors of its types. */
#pragma once

#include "recorder/runtimes/remote.h"

enum {
	GO_LARGEST_G = 1024,
	GO_MOST_PROCESSORS = 4096,
	/* The start of a channel, which has not changed since Go 1.5. */
	GO_CHANNEL_CAPACITY = 8,
	GO_CHANNEL_ELEMENT_SIZE = 24,
};

struct go_slice {
	uint64_t address, length, capacity;
};

struct go_types {
	struct remote *remote;
	uint64_t base;
	struct go_slice links; /* Offsets of types, in the order of their names. */
};

/* Offsets. Those in g leave room for a word within its size. */
struct go_layout {
	uint32_t g_size;
	struct {
		uint32_t stack_low, stack_high, m, sp, pc, self, syscall_sp, syscall_pc, top_sp,
			status, id, runs, start_pc;
		uint32_t parent_id; /* 0 before Go 1.21. */
	} g;
	uint32_t m_thread;
	struct {
		uint32_t queue_tail, queue, next, sudogs, sudog_buffer;
	} p;                        /* All 0 if they are not known. */
	uint32_t connections_limit; /* In net/http's Transport, or 0. */
};

bool go_layout_read(struct go_layout *layout, const struct go_types *types);
