/* Objects on V8's heap. An object is known by its tagged pointer, which is its address plus 1. */
#pragma once

#include "recorder/runtimes/node/layout.h"

enum {
	WORD = 8,
	ARRAY_HEADER = 16,
	NO_TYPE = 0x10000,
};

struct v8_heap {
	struct remote *remote;
	struct layout layout;
};

static inline bool is_pointer(uint64_t word)
{
	return word % WORD == 1 && word > UINT16_MAX && !(word >> 47);
}

/* A small integer is kept in the upper half of a word. */
static inline bool is_smi(uint64_t word)
{
	return !(uint32_t)word;
}

static inline int32_t smi_value(uint64_t word)
{
	return (int32_t)(word >> 32);
}

static inline uint64_t heap_number(const struct v8_heap *heap, uint64_t object, uint64_t offset,
				   size_t size)
{
	return is_pointer(object) ? remote_number(heap->remote, object - 1 + offset, size) : 0;
}

static inline uint64_t heap_field(const struct v8_heap *heap, uint64_t object, uint64_t offset)
{
	return heap_number(heap, object, offset, WORD);
}

/* The type of the objects that have this map; NO_TYPE if it is no map. */
uint32_t heap_map_type(const struct v8_heap *heap, uint64_t map);
uint32_t heap_type(const struct v8_heap *heap, uint64_t object);
/* False for a type that this version lacks. */
bool heap_is(const struct v8_heap *heap, uint64_t object, uint32_t type);
bool heap_is_context(const struct v8_heap *heap, uint64_t object);
bool heap_is_string(const struct v8_heap *heap, uint64_t object);

/* Of an array or a context. */
uint32_t heap_length(const struct v8_heap *heap, uint64_t array);
/* 0 if the index is out of range. A weak reference comes as a strong one. */
uint64_t heap_element(const struct v8_heap *heap, uint64_t array, uint32_t index);
/* Replaces the vector's contents with those of a byte array of either kind. */
bool heap_bytes(const struct v8_heap *heap, uint64_t array, byte_vector *bytes);
bool heap_copy(const struct v8_heap *heap, uint64_t address, size_t size, byte_vector *bytes);

/* Gets the UTF-16 units of a string, in order, and a few thousand at a time. */
typedef void unit_visitor(void *context, const uint16_t *units, size_t count);
uint32_t heap_string_length(const struct v8_heap *heap, uint64_t string);
bool heap_visit_string(const struct v8_heap *heap, uint64_t string, uint32_t count,
		       unit_visitor *visit, void *context);
/* As UTF-8, cut to fit. Empty if it is no string. */
bool heap_text(const struct v8_heap *heap, uint64_t string, char out[LONGEST_RUNTIME_NAME]);
