#include "common/heap.h"

/* As one wide number, an entry is compared without a branch that would be guessed wrongly. */
static __int128 rank_of(struct heap_entry entry)
{
	return (__int128)((unsigned __int128)entry.key << 64 | entry.index);
}

static bool precedes(struct heap_entry a, struct heap_entry b)
{
	return rank_of(a) < rank_of(b);
}

static inline void sink_from_top(heap *queue, struct heap_entry entry)
{
	struct heap_entry *items = queue->items;
	size_t at = 0, count = queue->count;
	for (size_t child = 1; child < count; at = child, child = 2 * at + 1) {
		if (child + 1 < count)
			child += precedes(items[child + 1], items[child]);
		if (!precedes(items[child], entry))
			break;
		/* Copied whole, an entry that was just written in two parts would stall the CPU. */
		items[at].key = items[child].key;
		items[at].index = items[child].index;
	}
	items[at] = entry;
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
