#include "recorder/runtimes/python/gil.h"

struct gil python_gil_read(const struct heap *heap, uint64_t address)
{
	struct gil gil;
	remote_read_direct(heap->remote, address, &gil, sizeof(gil));
	return gil;
}

uint64_t python_gil_address(const struct heap *heap, uint64_t interpreter)
{
	const struct layout *layout = &heap->layout;
	return layout->at.runtime_gil
		       ? layout->runtime + layout->at.runtime_gil
		       : remote_word(heap->remote, interpreter + layout->at.interp_gil);
}
