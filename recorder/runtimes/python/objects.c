#include "recorder/runtimes/python/objects.h"

enum {
	TEXT_STATE = 32,
	TEXT_IS_COMPACT = 0x20,
	TEXT_IS_ASCII = 0x40,
	BYTES_DATA = 32,
	KEYS_LOG2_INDEX_BYTES = 9,
	KEYS_KIND = 10,
	KEYS_ENTRIES_USED = 24,
	KEYS_INDICES = 32,
	KEYS_ARE_GENERAL = 0,
	MOST_ITEMS = 512,
	LONGEST_TEXT = 1024,
	LONGEST_KEY = 32,
};

bool python_type_is(const struct heap *heap, uint64_t type, uint64_t expected)
{
	if (type == expected)
		return true;
	/* If a program refers to a type in libpython, the loader may move it into that program. */
	uint64_t name = remote_word(heap->remote, type + TYPE_NAME);
	return name && name == remote_word(heap->remote, expected + TYPE_NAME);
}

/* Returns how many bytes it takes. */
static size_t encode(uint32_t point, uint8_t out[4])
{
	/* A byte of a path that is not UTF-8 is kept as a surrogate. */
	if (point < 0x80 || (point >= 0xdc80 && point <= 0xdcff)) {
		out[0] = point & 0xff;
		return 1;
	}
	size_t length = 2 + (point >= 0x800) + (point >= 0x10000);
	for (size_t i = length - 1; i; i--, point >>= 6)
		out[i] = 0x80 | (point & 0x3f);
	out[0] = (0xf00 >> length | point) & 0xff;
	return length;
}

bool python_text(const struct heap *heap, uint64_t address, char *out, size_t size)
{
	uint8_t head[TEXT_STATE + 1], units[LONGEST_TEXT * sizeof(uint32_t)];
	if (!remote_read(heap->remote, address, head, sizeof(head)) ||
	    !python_type_is(heap, word_at(head, OBJECT_TYPE), heap->layout.text_type))
		return false;
	size_t width = head[TEXT_STATE] >> 2 & 7, start = heap->layout.at.ascii_text,
	       count = LESSER(word_at(head, OBJECT_SIZE), LESSER(size, LONGEST_TEXT)), used = 0;
	/* Other strings also have a UTF-8 form and its length; in 3.11, a wide form's too. */
	if (!(head[TEXT_STATE] & TEXT_IS_ASCII))
		start += (heap->layout.at.frame_is_entry ? 3 : 2) * sizeof(uint64_t);
	if (!(head[TEXT_STATE] & TEXT_IS_COMPACT) || (width != 1 && width != 2 && width != 4) ||
	    !remote_read(heap->remote, address + start, units, count * width))
		return false;
	for (size_t i = 0; i < count; i++) {
		uint32_t point = 0;
		uint8_t bytes[4];
		memcpy(&point, units + i * width, width);
		size_t length = encode(point, bytes);
		if (used + length >= size)
			break;
		memcpy(out + used, bytes, length);
		used += length;
	}
	out[used] = '\0';
	return true;
}

bool python_bytes(const struct heap *heap, uint64_t address, size_t most, byte_vector *out)
{
	uint64_t size = remote_word(heap->remote, address + OBJECT_SIZE);
	out->count = 0;
	if (!python_type_is(heap, remote_word(heap->remote, address + OBJECT_TYPE),
			    heap->layout.bytes_type) ||
	    size > most)
		return false;
	VECTOR_RESERVE(out, size);
	out->count = size;
	return remote_read(heap->remote, address + BYTES_DATA, out->items, size);
}

static bool text_equals(const struct heap *heap, uint64_t address, const char *text)
{
	char found[LONGEST_KEY];
	return remote_word(heap->remote, address + OBJECT_SIZE) == strlen(text) &&
	       python_text(heap, address, found, sizeof(found)) && strcmp(found, text) == 0;
}

bool python_tuple_has(const struct heap *heap, uint64_t tuple, const char *text)
{
	uint64_t count = remote_word(heap->remote, tuple + OBJECT_SIZE),
		 items = tuple + heap->layout.at.tuple_items;
	for (size_t i = 0; i < LESSER(count, MOST_ITEMS); i++)
		if (text_equals(heap, remote_word(heap->remote, items + i * sizeof(items)), text))
			return true;
	return false;
}

uint64_t python_dict_get(const struct heap *heap, uint64_t dict, const char *key)
{
	uint8_t head[KEYS_INDICES];
	uint64_t keys = remote_word(heap->remote, dict + heap->layout.at.dict_keys);
	if (!python_type_is(heap, remote_word(heap->remote, dict + OBJECT_TYPE),
			    heap->layout.dict_type) ||
	    !remote_read(heap->remote, keys, head, sizeof(head)) ||
	    head[KEYS_LOG2_INDEX_BYTES] >= 32)
		return 0;
	/* An entry is a key and a value, after a hash unless all keys are strings. */
	uint64_t hash_bytes = head[KEYS_KIND] == KEYS_ARE_GENERAL ? sizeof(uint64_t) : 0, pair[2],
		 entry = keys + KEYS_INDICES + (UINT64_C(1) << head[KEYS_LOG2_INDEX_BYTES]);
	for (size_t i = 0; i < LESSER(word_at(head, KEYS_ENTRIES_USED), MOST_ITEMS); i++) {
		if (!remote_read(heap->remote, entry + hash_bytes, pair, sizeof(pair)))
			break;
		if (text_equals(heap, pair[0], key))
			return pair[1];
		entry += hash_bytes + sizeof(pair);
	}
	return 0;
}
