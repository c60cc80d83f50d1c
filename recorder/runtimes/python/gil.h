/* The global interpreter lock. From 3.12 on, an interpreter can have its own. */
#pragma once

#include "recorder/runtimes/python/objects.h"

/* The start of _gil_runtime_state. Two condition variables and their mutexes follow. */
struct gil {
	uint64_t interval, last_holder;
	int32_t locked, padding;
	uint64_t switches;
};

/* Zeros if it cannot be read. */
struct gil python_gil_read(const struct heap *heap, uint64_t address);
uint64_t python_gil_address(const struct heap *heap, uint64_t interpreter);

static inline bool gil_is_held_by(const struct gil *gil, uint64_t thread_state)
{
	return gil->locked == 1 && gil->last_holder == thread_state;
}
