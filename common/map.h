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

static inline size_t map_home_of(const struct map *map, uint64_t key)
{
	return hash_mix(key >> 29, key) & (map->capacity - 1);
}

/* Where the key is, or would go. The map must not be empty. */
static inline struct map_slot *map_slot_of(const struct map *map, uint64_t key)
{
	size_t at = map_home_of(map, key);
	while (map->slots[at].used && map->slots[at].key != key)
		at = (at + 1) & (map->capacity - 1);
	return &map->slots[at];
}

/* Returns NO_INDEX for a key that is absent. */
static inline uint32_t map_get(const struct map *map, uint64_t key)
{
	const struct map_slot *slot = map->count ? map_slot_of(map, key) : NULL;
	return slot && slot->used ? slot->value : NO_INDEX;
}

/* The key's slot; an absent key first gets fresh. */
struct map_slot *map_claim(struct map *map, uint64_t key, uint32_t fresh);
void map_set(struct map *map, uint64_t key, uint32_t value);

/* Returns the key's value; an absent key first gets fresh. */
static inline uint32_t map_intern(struct map *map, uint64_t key, uint32_t fresh)
{
	uint32_t value = map_get(map, key);
	return value != NO_INDEX ? value : map_claim(map, key, fresh)->value;
}

/* For a map that serves as a set. Returns whether the key is new. */
static inline bool map_add(struct map *map, uint64_t key)
{
	size_t before = map->count;
	map_intern(map, key, 0);
	return map->count > before;
}

/* Visits the slots that hold a key, in no order. */
#define MAP_EACH(slot, map)                                          \
	for (const struct map_slot *slot = map_next(map, 0); (slot); \
	     (slot) = map_next(map, (slot) - (map)->slots + 1))

/* The first slot with a key at or after that place, or NULL. */
static inline const struct map_slot *map_next(const struct map *map, size_t at)
{
	while (at < map->capacity && !map->slots[at].used)
		at++;
	return at < map->capacity ? &map->slots[at] : NULL;
}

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
