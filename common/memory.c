#include "common/memory.h"

void *memory_require(void *block)
{
	if (block)
		return block;
	fputs("whywait: error: out of memory\n", stderr);
	exit(EXIT_FAILURE);
}

void *memory_zeroed(size_t count, size_t size)
{
	return memory_require(calloc(GREATER(count, 1), size));
}

void *memory_resize(void *block, size_t count, size_t size)
{
	return memory_require(reallocarray(block, GREATER(count, 1), size));
}
