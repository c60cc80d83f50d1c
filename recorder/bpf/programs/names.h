/* Numbers for what the kernel knows by address, and which things have been described. */
#pragma once

#include "recorder/bpf/programs/scene.h"

enum {
	DESCRIBED_BITS = 16,
};

/* What has been described in this epoch. One that is pushed out is described again. */
uint64_t described[1 << DESCRIBED_BITS];

/* Stands for an address of the kernel, which a recording must not hold. */
static __always_inline uint32_t name_address(uint64_t address)
{
	return address * (settings.salt | 1) >> 32;
}

/* The verifier allows no arithmetic on a pointer that it knows, except to subtract another. */
static __always_inline uint32_t name_pointer(const void *pointer)
{
	uint64_t distance = (uint64_t)pointer;
	asm volatile("%0 -= %1" : "+r"(distance) : "r"(&control));
	return name_address(distance);
}

/* A thing to be described once in each epoch, and again when its version changes. */
struct subject {
	uint64_t *entry, stamp;
};

static __always_inline struct subject subject_of(enum packed_type type, uint32_t id,
						 uint32_t version)
{
	uint32_t index = (id + type * 0x9e37) & ((1 << DESCRIBED_BITS) - 1);
	return (struct subject){ &described[index],
				 (uint64_t)id << 32 | (uint32_t)(control.epoch + version) };
}
