#include "common/tally.h"

void tally_add(struct tally *tally, uint64_t key, int64_t amount)
{
	MAP_ITEM(&tally->by_key, &tally->entries, key, (struct tally_entry){ .key = key })->sum +=
		amount;
	tally->total += amount;
}

int64_t tally_sum(const struct tally *tally, uint64_t key)
{
	uint32_t index = map_get(&tally->by_key, key);
	return index == NO_INDEX ? 0 : tally->entries.items[index].sum;
}

const struct tally_entry *tally_heaviest(const struct tally *tally)
{
	const struct tally_entry *best = NULL;
	VECTOR_EACH(entry, &tally->entries)
		if (!best || entry->sum > best->sum)
			best = entry;
	return best;
}

/* Keys may be pointers, which differ from run to run, so ties go by first sight. */
static int heaviest_first(const void *left, const void *right, void *by_key)
{
	const struct tally_entry *a = left, *b = right;
	return COMPARE(b->sum, a->sum) ?: COMPARE(map_get(by_key, a->key), map_get(by_key, b->key));
}

void tally_sort(struct tally *tally)
{
	if (tally->entries.count < 2)
		return;
	qsort_r(tally->entries.items, tally->entries.count, sizeof(struct tally_entry),
		heaviest_first, &tally->by_key);
	VECTOR_EACH(entry, &tally->entries)
		map_set(&tally->by_key, entry->key, entry - tally->entries.items);
}

void tally_release(struct tally *tally)
{
	map_release(&tally->by_key);
	free(tally->entries.items);
	*tally = (struct tally){ 0 };
}
