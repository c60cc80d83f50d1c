/* The machines whose user stacks can be unwound. It is the recording's that counts, never ours. */
#pragma once

#include "common/format.h"
#include "common/text.h"

enum architecture {
	ARCHITECTURE_X86_64,
	ARCHITECTURE_ARM64,
	ARCHITECTURE_OTHER, /* Its samples have no registers. */
};

/* By their DWARF numbers. */
struct register_roles {
	unsigned count, first_argument, frame, stack, pc;
	unsigned return_address; /* The column for it in unwinding tables. */
	uint64_t preserved;      /* A function that does not say otherwise leaves these alone. */
};

/* From the name that uname(2) gives. */
static inline enum architecture architecture_named(struct span name)
{
	if (span_equals(name, "x86_64"))
		return ARCHITECTURE_X86_64;
	return span_equals(name, "aarch64") ? ARCHITECTURE_ARM64 : ARCHITECTURE_OTHER;
}

static inline const struct register_roles *register_roles(enum architecture architecture)
{
	static const struct register_roles x86_64 = {
		.count = X86_64_REGISTERS,
		.first_argument = X86_64_FIRST_ARGUMENT,
		.frame = X86_64_FRAME,
		.stack = X86_64_STACK,
		.pc = X86_64_PC,
		.return_address = X86_64_PC,
		.preserved = 1 << 3 | 1 << X86_64_FRAME | 0xf << 12, /* rbx, rbp, r12 to r15 */
	};
	static const struct register_roles arm64 = {
		.count = ARM64_REGISTERS,
		.first_argument = ARM64_FIRST_ARGUMENT,
		.frame = ARM64_FRAME,
		.stack = ARM64_STACK,
		.pc = ARM64_PC,
		.return_address = ARM64_LINK,
		.preserved = 0x7ff << 19, /* x19 to x29 */
	};
	return architecture == ARCHITECTURE_ARM64 ? &arm64 : &x86_64;
}

/* A return address without the signature that pointer authentication may have put in it. */
static inline uint64_t unsigned_address(enum architecture architecture, uint64_t word)
{
	return architecture == ARCHITECTURE_ARM64 ? word & ARM64_ADDRESS_MASK : word;
}
