#include "common/heap.h"
#include "common/names.h"
#include "tests/suite.h"

static void a_map_agrees_with_an_array_through_sets_and_removals(void)
{
	enum {
		KEYS = 300
	};
	uint32_t expected[KEYS];
	memset(expected, 0xff, sizeof(expected));
	SCOPED(map_release) struct map map = { 0 };
	uint64_t seed = 1;
	for (uint32_t step = 0; step < 20000; step++) {
		uint32_t key = random_below(&seed, KEYS), probe = random_below(&seed, KEYS);
		expected[key] = random_below(&seed, 2) ? step : NO_INDEX;
		if (expected[key] == NO_INDEX)
			map_remove(&map, key);
		else
			map_set(&map, key, step);
		CU_ASSERT_EQUAL(map_get(&map, probe), expected[probe]);
	}
}

static void a_heap_gives_keys_in_order_and_ties_by_index(void)
{
	SCOPED(vector_release) heap queue = { 0 };
	static const int64_t keys[] = { 30, 10, 20, 10, 5 };
	for (uint32_t i = 0; i < ARRAY_SIZE(keys); i++)
		heap_push(&queue, keys[i], i);
	heap_rekey_top(&queue, 25);
	static const uint32_t order[] = { 1, 3, 2, 4, 0 };
	ARRAY_EACH(index, order) {
		CU_ASSERT_EQUAL(queue.items[0].index, *index);
		heap_pop(&queue);
	}
	CU_ASSERT_EQUAL(queue.count, 0);
}

static void a_name_ends_at_its_first_nul(void)
{
	SCOPED(names_release) struct names names = { 0 };
	CU_ASSERT_EQUAL(names_number(&names, span_of("gzip")), 0);
	CU_ASSERT_EQUAL(names_number(&names, (struct span){ "gzip", 2 }), 1);
	CU_ASSERT_EQUAL(names_number(&names, (struct span){ "gzip\0junk", 9 }), 0);
}

static void keys_with_one_hash_stay_apart(void)
{
	/* The second part undoes what the first did to the hash. */
	uint64_t undo = hash_mix(1, 7) ^ hash_mix(1, 8);
	CU_ASSERT_EQUAL(hash_mix(hash_mix(1, 7), 0), hash_mix(hash_mix(1, 8), undo));
	SCOPED(keys_release) struct keys keys = { 0 };
	CU_ASSERT_EQUAL(keys_number(&keys, KEY(7, 0)), 0);
	CU_ASSERT_EQUAL(keys_find(&keys, KEY(8, undo)), NO_INDEX);
	CU_ASSERT_EQUAL(keys_number(&keys, KEY(8, undo)), 1);
	CU_ASSERT_EQUAL(keys_number(&keys, KEY(7)), 2);
	CU_ASSERT_EQUAL(keys_find(&keys, KEY(7, 0)), 0);
	CU_ASSERT_EQUAL(keys_find(&keys, KEY(8, undo)), 1);
}

int main(void)
{
	return RUN_SUITE(TEST(a_map_agrees_with_an_array_through_sets_and_removals),
			 TEST(a_heap_gives_keys_in_order_and_ties_by_index),
			 TEST(a_name_ends_at_its_first_nul), TEST(keys_with_one_hash_stay_apart));
}
