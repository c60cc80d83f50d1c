/* Python's strings, bytes, tuples and dictionaries. */
#pragma once

#include "recorder/runtimes/python/layout.h"

struct heap {
	struct remote *remote;
	struct layout layout;
};

/* expected is one of the layout's types. */
bool python_type_is(const struct heap *heap, uint64_t type, uint64_t expected);
/* A str as UTF-8, cut to fit. */
bool python_text(const struct heap *heap, uint64_t address, char *out, size_t size);
/* Replaces what the vector holds. False if it is no bytes object, or is longer than most. */
bool python_bytes(const struct heap *heap, uint64_t address, size_t most, byte_vector *out);
bool python_tuple_has(const struct heap *heap, uint64_t tuple, const char *text);
/* The value in a module's dictionary, or 0. */
uint64_t python_dict_get(const struct heap *heap, uint64_t dict, const char *key);
