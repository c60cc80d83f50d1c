#include "common/heap.h"

static bool precedes(struct heap_entry a, struct heap_entry b)
{
	return a.key != b.key ? a.key < b.key : a.index < b.index;
}

static void sink_from_top(heap *queue, struct heap_entry entry)
{
	size_t at = 0;
	for (size_t child = 1; child < queue->count; at = child, child = 2 * at + 1) {
		if (child + 1 < queue->count &&
		    precedes(queue->items[child + 1], queue->items[child]))
			child++;
		if (!precedes(queue->items[child], entry))
			break;
		queue->items[at] = queue->items[child];
	}
	queue->items[at] = entry;
}

void heap_push(heap *queue, int64_t key, uint32_t index)
{
	struct heap_entry entry = { key, index };
	VECTOR_PUSH(queue, entry);
	size_t at = queue->count - 1;
	for (; at && precedes(entry, queue->items[(at - 1) / 2]); at = (at - 1) / 2)
		queue->items[at] = queue->items[(at - 1) / 2];
	queue->items[at] = entry;
}

void heap_pop(heap *queue)
{
	queue->count--;
	sink_from_top(queue, queue->items[queue->count]);
}

void heap_rekey_top(heap *queue, int64_t key)
{
	sink_from_top(queue, (struct heap_entry){ key, queue->items[0].index });
}
