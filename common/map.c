#include "common/map.h"

static size_t home_of(const struct map *map, uint64_t key)
{
	return hash_mix(key >> 29, key) & (map->capacity - 1);
}

static struct map_slot *slot_of(const struct map *map, uint64_t key)
{
	size_t at = home_of(map, key);
	while (map->slots[at].used && map->slots[at].key != key)
		at = (at + 1) & (map->capacity - 1);
	return &map->slots[at];
}

static void grow(struct map *map)
{
	struct map old = *map;
	map->capacity = old.capacity ? 2 * old.capacity : 16;
	map->slots = NEW_ARRAY(struct map_slot, map->capacity);
	for (size_t i = 0; i < old.capacity; i++)
		if (old.slots[i].used)
			*slot_of(map, old.slots[i].key) = old.slots[i];
	free(old.slots);
}

static struct map_slot *claim(struct map *map, uint64_t key, uint32_t fresh)
{
	if (2 * map->count >= map->capacity)
		grow(map);
	struct map_slot *slot = slot_of(map, key);
	if (!slot->used) {
		*slot = (struct map_slot){ key, fresh, true };
		map->count++;
	}
	return slot;
}

uint32_t map_get(const struct map *map, uint64_t key)
{
	if (!map->count)
		return NO_INDEX;
	const struct map_slot *slot = slot_of(map, key);
	return slot->used ? slot->value : NO_INDEX;
}

void map_set(struct map *map, uint64_t key, uint32_t value)
{
	claim(map, key, value)->value = value;
}

uint32_t map_intern(struct map *map, uint64_t key, uint32_t fresh)
{
	return claim(map, key, fresh)->value;
}

void map_remove(struct map *map, uint64_t key)
{
	if (!map->count || !slot_of(map, key)->used)
		return;
	size_t mask = map->capacity - 1, hole = slot_of(map, key) - map->slots;
	/* Pull back each later entry whose search would otherwise stop at the hole. */
	for (size_t at = (hole + 1) & mask; map->slots[at].used; at = (at + 1) & mask) {
		if (((at - home_of(map, map->slots[at].key)) & mask) >= ((at - hole) & mask)) {
			map->slots[hole] = map->slots[at];
			hole = at;
		}
	}
	map->slots[hole].used = false;
	map->count--;
}

void map_release(struct map *map)
{
	free(map->slots);
	*map = (struct map){ 0 };
}
