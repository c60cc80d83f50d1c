/* A hash table from 64-bit keys to indexes. Zeroed, it is empty. */
#pragma once

#include "common/memory.h"

struct map_slot {
	uint64_t key;
	uint32_t value;
	bool used;
};

struct map {
	struct map_slot *slots;
	size_t capacity, count;
};

static inline uint64_t map_pair(uint32_t high, uint32_t low)
{
	return (uint64_t)high << 32 | low;
}

/* Folds value into a running hash. */
static inline uint64_t hash_mix(uint64_t hash, uint64_t value)
{
	hash = (hash ^ value) * UINT64_C(0x9e3779b97f4a7c15);
	return hash ^ hash >> 32;
}

/* Returns NO_INDEX for a key that is absent. */
uint32_t map_get(const struct map *map, uint64_t key);
void map_set(struct map *map, uint64_t key, uint32_t value);
/* Returns the key's value; an absent key first gets fresh. */
uint32_t map_intern(struct map *map, uint64_t key, uint32_t fresh);
void map_remove(struct map *map, uint64_t key);
/* Leaves the map empty and usable. */
void map_release(struct map *map);

/* The item of vector that map files under key. A new one starts as the last argument. */
#define MAP_ITEM(map, vector, key, ...)                                            \
	({                                                                         \
		uint32_t index_ = map_intern(map, key, (uint32_t)(vector)->count); \
		if (index_ == (vector)->count)                                     \
			VECTOR_PUSH(vector, __VA_ARGS__);                          \
		&(vector)->items[index_];                                          \
	})
