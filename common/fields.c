#include "common/fields.h"

void fields_put_number(byte_vector *fields, uint64_t value)
{
	VECTOR_RESERVE(fields, VARINT_MAX_SIZE);
	fields->count = varint_write(fields->items + fields->count, value) - fields->items;
}

void fields_put_signed(byte_vector *fields, int64_t value)
{
	fields_put_number(fields, (uint64_t)value << 1 ^ (uint64_t)(value >> 63));
}

void fields_put_bytes(byte_vector *fields, const void *data, size_t length)
{
	fields_put_number(fields, length);
	if (!length)
		return;
	VECTOR_RESERVE(fields, length);
	memcpy(fields->items + fields->count, data, length);
	fields->count += length;
}

void fields_put_text(byte_vector *fields, const char *text)
{
	fields_put_bytes(fields, text, strlen(text));
}

static uint64_t give_up(struct fields *fields)
{
	fields->at = fields->end;
	fields->overrun = true;
	return 0;
}

uint64_t fields_number(struct fields *fields)
{
	uint64_t value = 0;
	for (unsigned shift = 0; shift < 64 && fields_remain(fields); shift += 7) {
		uint8_t byte = *fields->at++;
		value |= (uint64_t)(byte & 0x7f) << shift;
		if (byte < 0x80)
			return value;
	}
	return give_up(fields);
}

int64_t fields_signed(struct fields *fields)
{
	uint64_t folded = fields_number(fields);
	return (int64_t)(folded >> 1 ^ -(folded & 1));
}

int64_t fields_time(struct fields *fields)
{
	uint64_t time = fields_number(fields);
	return (int64_t)(time > LATEST_TIME_NS ? give_up(fields) : time);
}

struct span fields_bytes(struct fields *fields)
{
	uint64_t length = fields_number(fields);
	if (length > (uint64_t)(fields->end - fields->at))
		length = give_up(fields);
	struct span bytes = { (const char *)fields->at, length };
	fields->at += length;
	return bytes;
}
