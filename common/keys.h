/*
 * Numbers keys of any length. A hash only finds the slot: the keys themselves are kept and
 * compared, so two that differ never share a number. Zeroed, it is empty.
 */
#pragma once

#include <string.h>

#include "common/map.h"

/* Borrowed bytes. A struct that serves as one must have no padding. */
struct key {
	const void *bytes;
	size_t size;
};

/* A key made of several numbers. It lives until the end of the enclosing block. */
#define KEY(...)                                          \
	((struct key){ (const uint64_t[]){ __VA_ARGS__ }, \
		       sizeof((const uint64_t[]){ __VA_ARGS__ }) })

#define KEY_OF(value) ((struct key){ &(value), sizeof(value) })

struct keys {
	struct map by_hash;
	byte_vector bytes;
	VECTOR(size_t) ends; /* Of each key, in bytes. */
};

/* Looking up runs for every wait, and so is inline: the size of a key is mostly a constant. */
static inline uint64_t key_hash(struct key key)
{
	const uint8_t *bytes = key.bytes;
	uint64_t hash = 1, word = 0;
	size_t at = 0;
	for (; at + sizeof(word) <= key.size; at += sizeof(word)) {
		memcpy(&word, bytes + at, sizeof(word));
		hash = hash_mix(hash, word);
	}
	if (at == key.size)
		return hash;
	word = 0;
	memcpy(&word, bytes + at, key.size - at);
	return hash_mix(hash, word);
}

/* NO_INDEX for a key that has no number yet. Keys that collide have the next free hash. */
static inline __attribute__((always_inline)) uint32_t keys_find(const struct keys *keys,
								struct key key)
{
	for (uint64_t hash = key_hash(key);; hash++) {
		uint32_t number = map_get(&keys->by_hash, hash);
		if (number == NO_INDEX || !keys->ends.items || !keys->bytes.items)
			return NO_INDEX;
		size_t start = number ? keys->ends.items[number - 1] : 0;
		if (keys->ends.items[number] - start == key.size &&
		    (!key.size || memcmp(keys->bytes.items + start, key.bytes, key.size) == 0))
			return number;
	}
}

/* The key must be new. */
uint32_t keys_add(struct keys *keys, struct key key);

/* Equal keys get equal numbers, counted from 0 in order of first sight. */
static inline __attribute__((always_inline)) uint32_t keys_number(struct keys *keys, struct key key)
{
	uint32_t number = keys_find(keys, key);
	return number != NO_INDEX ? number : keys_add(keys, key);
}

/* Leaves the table empty and usable. */
void keys_release(struct keys *keys);

static inline size_t keys_count(const struct keys *keys)
{
	return keys->ends.count;
}

/* The item of vector that has the key's number. A new one starts as the last argument. */
#define KEYED_ITEM(keys, vector, key, ...)                \
	({                                                \
		uint32_t index_ = keys_number(keys, key); \
		if (index_ == (vector)->count)            \
			VECTOR_PUSH(vector, __VA_ARGS__); \
		&(vector)->items[index_];                 \
	})
