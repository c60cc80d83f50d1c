/*
 * Numbers keys of any length. A hash only finds the slot: the keys themselves are kept and
 * compared, so two that differ never share a number. Zeroed, it is empty.
 */
#pragma once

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

/* Equal keys get equal numbers, counted from 0 in order of first sight. */
uint32_t keys_number(struct keys *keys, struct key key);
/* NO_INDEX for a key that has no number yet. */
uint32_t keys_find(const struct keys *keys, struct key key);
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
