/* The contents of a section: a row of numbers (LEB128) and strings (a length, then bytes). */
#pragma once

#include "common/text.h"

enum {
	VARINT_MAX_SIZE = 10
};

/* Sums of later times could overflow. */
#define LATEST_TIME_NS ((INT64_C(1) << 61) - 1)

/* Returns the byte after the number. */
static inline uint8_t *varint_write(uint8_t *out, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		*out++ = (uint8_t)value | 0x80;
	*out++ = (uint8_t)value;
	return out;
}

void fields_put_number(byte_vector *fields, uint64_t value);
/* Zigzag: 0, -1, 1, -2 become 0, 1, 2, 3. */
void fields_put_signed(byte_vector *fields, int64_t value);
void fields_put_bytes(byte_vector *fields, const void *data, size_t length);
void fields_put_text(byte_vector *fields, const char *text);

/* Reading past the end gives zeros and sets overrun, so one check serves a whole section. */
struct fields {
	const uint8_t *at, *end;
	bool overrun;
};

static inline bool fields_remain(const struct fields *fields)
{
	return fields->at < fields->end;
}

uint64_t fields_number(struct fields *fields);
int64_t fields_signed(struct fields *fields);
/* In nanoseconds; one after LATEST_TIME_NS counts as an overrun. */
int64_t fields_time(struct fields *fields);
struct span fields_bytes(struct fields *fields);
