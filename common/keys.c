#include "common/keys.h"

uint32_t keys_add(struct keys *keys, struct key key)
{
	uint64_t hash = key_hash(key);
	while (map_get(&keys->by_hash, hash) != NO_INDEX)
		hash++;
	uint32_t number = keys->ends.count;
	map_set(&keys->by_hash, hash, number);
	VECTOR_RESERVE(&keys->bytes, key.size);
	if (key.size)
		memcpy(keys->bytes.items + keys->bytes.count, key.bytes, key.size);
	keys->bytes.count += key.size;
	VECTOR_PUSH(&keys->ends, keys->bytes.count);
	return number;
}

void keys_release(struct keys *keys)
{
	map_release(&keys->by_hash);
	free(keys->bytes.items);
	free(keys->ends.items);
	*keys = (struct keys){ 0 };
}
