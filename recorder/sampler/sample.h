/* A stack as it was taken. */
#pragma once

#include "common/format.h"
#include "common/kernel_names.h"
#include "common/text.h"

#define UNKNOWN_FUNCTION "[unknown]"

enum {
	MAX_KERNEL_DEPTH = 128,
	USER_STACK_BYTES = 16 << 10,
	REGISTER_FIRST_ARGUMENT = 5,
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
	uint32_t known_registers;
	uint64_t registers[SAMPLE_REGISTERS];
	struct span stack;
};

typedef void sample_receiver(void *receiver, struct sample *sample);

/* Appends the function, if there is room and the kernel shows its addresses. */
static inline void sample_add_kernel_frame(struct sample *sample, const struct kernel_names *names,
					   uint64_t address)
{
	/* A return address may lie just past the end of its function. */
	const char *name = kernel_names_find(names, address - (sample->kernel_depth > 0));
	if (names->functions.count && sample->kernel_depth < MAX_KERNEL_DEPTH)
		sample->kernel_functions[sample->kernel_depth++] = name ?: UNKNOWN_FUNCTION;
}
