#include "common/map.h"

static void grow(struct map *map)
{
	struct map old = *map;
	map->capacity = old.capacity ? 2 * old.capacity : 16;
	map->slots = NEW_ARRAY(struct map_slot, map->capacity);
	for (size_t i = 0; i < old.capacity; i++)
		if (old.slots[i].used)
			*map_slot_of(map, old.slots[i].key) = old.slots[i];
	free(old.slots);
}

struct map_slot *map_claim(struct map *map, uint64_t key, uint32_t fresh)
{
	if (2 * map->count >= map->capacity)
		grow(map);
	struct map_slot *slot = map_slot_of(map, key);
	if (!slot->used) {
		*slot = (struct map_slot){ key, fresh, true };
		map->count++;
	}
	return slot;
}

void map_set(struct map *map, uint64_t key, uint32_t value)
{
	map_claim(map, key, value)->value = value;
}

void map_remove(struct map *map, uint64_t key)
{
	if (!map->count || !map_slot_of(map, key)->used)
		return;
	size_t mask = map->capacity - 1, hole = map_slot_of(map, key) - map->slots;
	/* Pull back each later entry whose search would otherwise stop at the hole. */
	for (size_t at = (hole + 1) & mask; map->slots[at].used; at = (at + 1) & mask) {
		if (((at - map_home_of(map, map->slots[at].key)) & mask) >= ((at - hole) & mask)) {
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
