/* Independent jobs, several at a time. */
#pragma once

#include <stddef.h>

/*
 * Calls run once for each index below count, on as many threads as the process has CPUs, and
 * returns when all have. Lower indexes start first.
 */
void parallel_for(size_t count, void (*run)(void *context, size_t index), void *context);
