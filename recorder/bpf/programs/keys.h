/* Numbers for stacks and files, so that a wait need carry only those. */
#pragma once

#include "recorder/bpf/programs/ring.h"

struct known {
	uint32_t number, epoch;
	uint32_t copies; /* Of its stack. Counted only while it is young, so that CPUs can share the
			    line. */
};

/* When it is full, the key that has rested longest goes. It returns under a new number. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 32 << 10);
	__type(key, struct key);
	__type(value, struct known);
} keys SEC(".maps");

uint32_t last_number SEC(".data.numbers");

static __always_inline struct known *key_find(const struct key *key)
{
	struct known *known = bpf_map_lookup_elem(&keys, key);
	return known && known->epoch == control.epoch ? known : NULL;
}

static __always_inline uint32_t key_new_number(void)
{
	return __sync_fetch_and_add(&last_number, 1) + 1;
}

/* Call it only once what the number stands for has been sent. */
static __always_inline void key_remember(const struct key *key, uint32_t number)
{
	struct known known = { number, control.epoch, 1 };
	bpf_map_update_elem(&keys, key, &known, BPF_ANY);
}
