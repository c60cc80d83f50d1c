/* A stack as it was taken. */
#pragma once

#include "common/format.h"
#include "common/kernel_names.h"
#include "common/text.h"

#define UNKNOWN_FUNCTION "[unknown]"

enum {
	MAX_KERNEL_DEPTH = 128,
	USER_STACK_BYTES = 16 << 10,
};

/* This machine's registers. Where they are not known, no sample has any. */
enum {
#ifdef __aarch64__
	REGISTER_FIRST_ARGUMENT = ARM64_FIRST_ARGUMENT,
	REGISTER_FRAME = ARM64_FRAME,
	REGISTER_LINK = ARM64_LINK,
	REGISTER_STACK = ARM64_STACK,
	REGISTER_PC = ARM64_PC,
	SAMPLE_REGISTERS = ARM64_REGISTERS,
#else
	REGISTER_FIRST_ARGUMENT = X86_64_FIRST_ARGUMENT,
	REGISTER_FRAME = X86_64_FRAME,
	REGISTER_STACK = X86_64_STACK,
	REGISTER_PC = X86_64_PC,
	SAMPLE_REGISTERS = X86_64_REGISTERS,
#endif
};

struct sample {
	int64_t time_ns;
	enum sample_kind kind;
	int32_t pid, tid, wakee;
	uint32_t key; /* Of the waits that it stands for, or 0. */
	uint64_t first_argument;
	const char *file; /* Or NULL. */
	const char *kernel_functions[MAX_KERNEL_DEPTH];
	size_t kernel_depth;
	uint64_t known_registers; /* A REGISTER_BIT() for each. */
	uint64_t registers[SAMPLE_REGISTERS];
	struct span stack;
	struct blocker blocker;

	/* The rest is only for SAMPLE_POLLED, and is not saved. */
	long call; /* The system call's number, or -1. */
	uint64_t second_argument, third_argument;
	bool is_repeated;  /* This wait has been sampled before. */
	bool is_unsettled; /* The receiver asks for another sample of it, later. */
};

typedef void sample_receiver(void *receiver, struct sample *sample);

static inline bool sample_knows(const struct sample *sample, unsigned number)
{
	return sample->known_registers & REGISTER_BIT(number);
}

/* A return address from a stack or the link register, less what arm64 may have signed it with. */
static inline uint64_t code_address(uint64_t word)
{
#ifdef __aarch64__
	return word & ARM64_ADDRESS_MASK;
#else
	return word;
#endif
}

/*
 * Appends the function, if there is room. A hook on a function's return calls it through a
 * trampoline. The stack then has the function, the trampoline, and the function's entry.
 */
static inline void sample_add_kernel_function(struct sample *sample, const char *name,
					      uint64_t offset)
{
	enum {
		LONGEST_ENTRY = 16
	};
	if (offset <= LONGEST_ENTRY && sample->kernel_depth >= 2 &&
	    strcmp(sample->kernel_functions[sample->kernel_depth - 2], name) == 0)
		sample->kernel_depth--;
	else if (sample->kernel_depth < MAX_KERNEL_DEPTH)
		sample->kernel_functions[sample->kernel_depth++] = name;
}

/* The same by address, if the kernel shows its addresses. */
static inline void sample_add_kernel_frame(struct sample *sample, const struct kernel_names *names,
					   uint64_t address)
{
	/* A return address may lie just past the end of its function. */
	const struct kernel_function *function =
		kernel_names_function(names, address - (sample->kernel_depth > 0));
	if (function)
		sample_add_kernel_function(sample, names->text.items + function->name,
					   address - function->address);
	else if (names->functions.count)
		sample_add_kernel_function(sample, UNKNOWN_FUNCTION, UINT64_MAX);
}
