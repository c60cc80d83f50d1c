/* Fixed-size numbers and strings, in either byte order. */
#pragma once

#include "analyzer/formats/page.h"
#include "common/fields.h"

/* Reading past the end gives zeros and sets overrun, so one check serves a whole structure. */
struct bytes {
	const uint8_t *at, *end;
	bool big_endian, overrun;
};

static inline struct bytes bytes_of(struct span span, bool big_endian)
{
	const uint8_t *start = (const uint8_t *)(span.data ?: "");
	return (struct bytes){ start, start + span.length, big_endian, false };
}

static inline size_t bytes_left(const struct bytes *bytes)
{
	return bytes->end - bytes->at;
}

static inline struct span bytes_take(struct bytes *bytes, uint64_t length)
{
	struct span taken = { (const char *)bytes->at, length };
	if (length > bytes_left(bytes)) {
		bytes->overrun = true;
		bytes->at = bytes->end;
		return (struct span){ taken.data, 0 };
	}
	bytes->at += length;
	return taken;
}

/* count items of size bytes each. */
static inline struct span bytes_take_array(struct bytes *bytes, uint64_t count, size_t size)
{
	return bytes_take(bytes, count > UINT32_MAX ? UINT64_MAX : count * size);
}

static inline uint64_t bytes_number(struct bytes *bytes, uint32_t size)
{
	struct span taken = bytes_take(bytes, size);
	return taken.length ? load_number((const uint8_t *)taken.data, size, bytes->big_endian) : 0;
}

/* Some bytes, after their length as a number of that size. */
static inline struct span bytes_sized(struct bytes *bytes, uint32_t size)
{
	return bytes_take(bytes, bytes_number(bytes, size));
}

/* Up to a NUL, which is passed too. */
static inline struct span bytes_string(struct bytes *bytes)
{
	struct span text = bytes_take(bytes, strnlen((const char *)bytes->at, bytes_left(bytes)));
	bytes_take(bytes, 1);
	return text;
}

/* length bytes from offset on; it has overrun if they are not all there. */
static inline struct bytes bytes_within(struct span whole, uint64_t offset, uint64_t length,
					bool big_endian)
{
	struct bytes bytes = bytes_of(whole, big_endian);
	bytes_take(&bytes, offset);
	struct span part = bytes_take(&bytes, length);
	bytes.at = (const uint8_t *)part.data;
	bytes.end = bytes.at + part.length;
	return bytes;
}

static inline void store_number(uint8_t *data, uint32_t size, bool big_endian, uint64_t value)
{
	for (uint32_t i = 0; i < size; i++)
		data[big_endian ? size - 1 - i : i] = (uint8_t)(value >> 8 * i);
}

/* A buffer that grows. */
struct packer {
	byte_vector bytes;
	bool big_endian;
};

static inline void pack_span(struct packer *packer, struct span span)
{
	VECTOR_RESERVE(&packer->bytes, span.length);
	if (span.data && span.length)
		memcpy(packer->bytes.items + packer->bytes.count, span.data, span.length);
	packer->bytes.count += span.length;
}

static inline void pack_number(struct packer *packer, uint32_t size, uint64_t value)
{
	VECTOR_RESERVE(&packer->bytes, size);
	store_number(packer->bytes.items + packer->bytes.count, size, packer->big_endian, value);
	packer->bytes.count += size;
}

static inline void pack_padding(struct packer *packer, size_t multiple)
{
	while (packer->bytes.count % multiple)
		pack_number(packer, 1, 0);
}

static inline struct span packed_span(const struct packer *packer)
{
	return (struct span){ (const char *)packer->bytes.items, packer->bytes.count };
}

static inline bool span_begins(struct span span, const char *magic, size_t length)
{
	return span.length >= length && memcmp(span.data, magic, length) == 0;
}

/* magic is a literal, and may hold NULs. */
#define SPAN_BEGINS(span, magic) span_begins(span, magic, sizeof(magic) - 1)
