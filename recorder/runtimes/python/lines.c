/*
 * Each entry covers one to eight instructions. Only its first byte has the top bit set, so columns
 * can be skipped without being decoded.
 */
#include "recorder/runtimes/python/lines.h"

enum {
	STARTS_ENTRY = 0x80,
	FORM_SAME_LINE = 10, /* The next two forms add one and two lines. */
	FORM_NO_COLUMNS = 13,
	FORM_LONG = 14,
	FORM_NO_LOCATION = 15,
	NUMBER_GOES_ON = 0x40,
};

/* Six bits a byte, lowest first. The lowest bit of all is the sign. */
static int64_t signed_number(const byte_vector *table, size_t at)
{
	int64_t number = 0;
	for (int shift = 0; at < table->count && shift < 36; shift += 6) {
		number |= (int64_t)(table->items[at] & (NUMBER_GOES_ON - 1)) << shift;
		if (!(table->items[at++] & NUMBER_GOES_ON))
			break;
	}
	return number & 1 ? -(number >> 1) : number >> 1;
}

uint32_t python_line(const byte_vector *table, uint32_t first_line, uint32_t instruction)
{
	int64_t line = first_line;
	for (size_t at = 0, covered = 0; at < table->count; at++) {
		uint8_t head = table->items[at], form = head >> 3 & 15;
		if (!(head & STARTS_ENTRY))
			continue;
		if (form == FORM_NO_COLUMNS || form == FORM_LONG)
			line += signed_number(table, at + 1);
		else if (form > FORM_SAME_LINE && form < FORM_NO_COLUMNS)
			line += form - FORM_SAME_LINE;
		covered += (head & 7) + 1;
		if (covered > instruction)
			return form == FORM_NO_LOCATION || line < 0 || line > INT32_MAX ? 0 : line;
	}
	return 0;
}
