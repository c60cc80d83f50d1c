#include "analyzer/symbols/instructions_x86.h"

enum {
	CALL_DIRECT = 0xe8,
	CALL_DIRECT_SIZE = 5,
	CALL_INDIRECT = 0xff, /* With 2 in the middle field of the next byte. */
	LONGEST_CALL = 7,
	PROLOGUE_SIZE = 48,
	SUBTRACT_SIZE = 7,
};

static int32_t number_at(const uint8_t *bytes)
{
	int32_t number;
	memcpy(&number, bytes, sizeof(number));
	return number;
}

/* The size of an indirect call, from the byte that describes its operand. */
static int indirect_call_size(uint8_t operand)
{
	int mode = operand >> 6, base = operand & 7;
	if (mode == 3)
		return 2;
	int displacement = mode == 1 ? 1 : mode == 2 || base == 5 ? 4 : 0;
	return 2 + (base == 4) + displacement;
}

bool x86_follows_call(const struct binary *binary, uint64_t address, uint64_t *target_out)
{
	const uint8_t *bytes = binary_bytes(binary, address - LONGEST_CALL, LONGEST_CALL);
	if (!bytes)
		return false;
	const uint8_t *end = bytes + LONGEST_CALL;
	*target_out = 0;
	if (end[-CALL_DIRECT_SIZE] == CALL_DIRECT) {
		*target_out = address + number_at(end - sizeof(int32_t));
		if (binary_holds(binary, *target_out))
			return true;
	}
	for (const uint8_t *start = bytes; start + 1 < end; start++)
		if (start[0] == CALL_INDIRECT && (start[1] >> 3 & 7) == 2 &&
		    indirect_call_size(start[1]) == end - start)
			return true;
	return false;
}

uint64_t x86_locals_size(const struct binary *binary, uint64_t function)
{
	const uint8_t *bytes = binary_bytes(binary, function, PROLOGUE_SIZE + SUBTRACT_SIZE);
	for (size_t i = 0; bytes && i < PROLOGUE_SIZE; i++) {
		/* sub $N, %rsp, with N in one byte or in four. */
		if (memcmp(bytes + i, "\x48\x83\xec", 3) == 0)
			return bytes[i + 3];
		if (memcmp(bytes + i, "\x48\x81\xec", 3) == 0)
			return (uint32_t)number_at(bytes + i + 3);
	}
	return 0;
}
