#include "common/keys.h"

#include <string.h>

static uint64_t hash_of(struct key key)
{
	const uint8_t *bytes = key.bytes;
	uint64_t hash = 1, word = 0;
	size_t at = 0;
	for (; at + sizeof(word) <= key.size; at += sizeof(word)) {
		memcpy(&word, bytes + at, sizeof(word));
		hash = hash_mix(hash, word);
	}
	for (; at < key.size; at++)
		hash = hash_mix(hash + 1, bytes[at]);
	return hash;
}

static bool has_number(const struct keys *keys, struct key key, uint32_t number)
{
	size_t start = number ? keys->ends.items[number - 1] : 0;
	return keys->ends.items[number] - start == key.size &&
	       (!key.size || memcmp(keys->bytes.items + start, key.bytes, key.size) == 0);
}

/* Keys that collide take the next free hash. *hash_out is the key's own, or that free one. */
static uint32_t search(const struct keys *keys, struct key key, uint64_t *hash_out)
{
	for (*hash_out = hash_of(key);; ++*hash_out) {
		uint32_t number = map_get(&keys->by_hash, *hash_out);
		if (number == NO_INDEX || has_number(keys, key, number))
			return number;
	}
}

uint32_t keys_find(const struct keys *keys, struct key key)
{
	uint64_t hash = 0;
	return search(keys, key, &hash);
}

uint32_t keys_number(struct keys *keys, struct key key)
{
	uint64_t hash = 0;
	uint32_t number = search(keys, key, &hash);
	if (number != NO_INDEX)
		return number;
	number = keys->ends.count;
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
