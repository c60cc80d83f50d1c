/* Each CPU's state, the settings, and how to read the kernel's memory. */
#pragma once

#include "recorder/bpf/programs/kernel.h"
#include "recorder/bpf/shared.h"

enum {
	RECENT_KEY_BITS = 8,
	WAIT_CLASSES = 10,
	CALLER_WORDS = 48,
	KEY_KERNEL_DEPTH = 20,
};

#define MICROSECOND 1000ULL
#define MILLISECOND 1000000ULL

/* Waits with one key are taken to have one stack. A file's key has only the first four. */
struct key {
	uint64_t program, place, depth;
	uint64_t callers;
	uint32_t kernel, manner;
};

struct recent_key {
	struct key key;
	uint32_t number, epoch;
};

/* What one CPU's programs keep between events. */
struct cpu {
	struct ring_state ring;
	_Alignas(64) const uint32_t *preempt_count;
	uint64_t latest_ns; /* When the clock was last read. */
	uint32_t softirq;
	uint32_t knows_user_mode, tid_with_work; /* For user_mode_of. */
	uint32_t spin_depth;
	uint64_t spin_from_ns;
	/* Each allowance is the time up to which it has been spent. */
	uint64_t wait_allowance, key_allowance, young_allowance, check_allowance;
	uint64_t waker_allowances[WAIT_CLASSES];
	uint64_t checked_ns;
	uint32_t waits_to_check;
	uint64_t words[CALLER_WORDS]; /* Room for the switch, which nothing interrupts. */
	uint64_t path_length;
	char path[2 * 256];
	struct recent_key recent_keys[1 << RECENT_KEY_BITS]; /* Far quicker than the table. */
};

const volatile struct settings settings SEC(".rodata.settings");
struct control control SEC(".data.control");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__type(key, uint32_t);
	__type(value, struct cpu);
} cpus SEC(".maps");

extern void *bpf_rdonly_cast(const void *pointer, uint32_t type) __ksym __weak;

/*
 * Reads a member through a pointer whose type the verifier does not know. From Linux 6.2 that can
 * be a plain load, where the helper takes some 25 ns.
 */
#define READ(type, pointer, member)                                                     \
	({                                                                              \
		type *from_ = (void *)(pointer);                                        \
		typeof(from_->member) value_;                                           \
		if (settings.has_casts) {                                               \
			from_ = bpf_rdonly_cast(from_, bpf_core_type_id_kernel(type));  \
			value_ = from_->member;                                         \
		} else {                                                                \
			bpf_core_read(&value_, sizeof(typeof(value_)), &from_->member); \
		}                                                                       \
		value_;                                                                 \
	})
