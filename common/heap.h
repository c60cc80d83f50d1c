/* A priority queue of indexes: the lowest key is on top, and ties go to the lowest index. */
#pragma once

#include "common/memory.h"

struct heap_entry {
	int64_t key;
	uint32_t index;
};

/* The top is items[0]. */
typedef VECTOR(struct heap_entry) heap;

void heap_push(heap *queue, int64_t key, uint32_t index);
void heap_pop(heap *queue);
/* Gives the top entry a new key: cheaper than a pop and a push. */
void heap_rekey_top(heap *queue, int64_t key);
