/* A small file must not be able to ask for any amount of memory, disk or time. */
#pragma once

#include "common/error.h"
#include "common/units.h"

enum {
	/* Real traces shrink to between a fifth and a hundredth. */
	MOST_EXPANSION = 2000
};
/* What may always come out: of one block, and of a whole stream. */
#define BLOCK_ALLOWANCE (256 * KIB)
#define STREAM_ALLOWANCE (64 * MIB)

static inline bool expands_too_much(uint64_t packed, uint64_t unpacked, uint64_t allowance)
{
	return unpacked > allowance && (unpacked - allowance) / MOST_EXPANSION > packed;
}

static inline struct error *expansion_error(void)
{
	return error_new(ERROR_BAD_TRACE,
			 "it unpacks to more than %d times its size, which no real trace does",
			 MOST_EXPANSION);
}
