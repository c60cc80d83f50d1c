#include "recorder/runtimes/hotspot/fields.h"

enum {
	MOST_FIELDS = 256,
	ARRAY_DATA = 4, /* After the length, in an Array of bytes or shorts. */
};

static bool is_named(const struct vm *vm, uint64_t class, uint32_t index, bool is_injected,
		     const char *name)
{
	uint64_t symbol =
		is_injected ? vm_word(vm, vm->at.vm_symbols + index * WORD)
			    : vm_pool_symbol(vm, vm_word(vm, class + vm->at.class_pool), index);
	char text[64];
	return vm_symbol(vm, symbol, text, sizeof(text)) && strcmp(text, name) == 0;
}

static uint32_t offset_in_array(const struct vm *vm, uint64_t class, const char *name)
{
	enum {
		ACCESS_INJECTED = 0x400,
		TAG_BITS = 2,
	};
	struct {
		uint16_t access, name, signature, initial_value, low, high;
	} field;
	uint64_t array = vm_word(vm, class + vm->at.class_fields);
	size_t count = vm_u32(vm, array) * sizeof(uint16_t) / sizeof(field);
	for (size_t i = 0; i < LESSER(count, MOST_FIELDS); i++)
		if (remote_read(vm->remote, array + ARRAY_DATA + i * sizeof(field), &field,
				sizeof(field)) &&
		    is_named(vm, class, field.name, field.access & ACCESS_INJECTED, name))
			return ((uint32_t)field.high << 16 | field.low) >> TAG_BITS;
	return 0;
}

static uint32_t offset_in_stream(const struct vm *vm, uint64_t class, const char *name)
{
	enum {
		IS_INJECTED = 2,
		/* Initialised, generic and contended: each of them adds a number. */
		ADDS_NUMBER = 1 | 4 | 16,
	};
	uint64_t next = vm_word(vm, class + vm->at.class_field_stream) + ARRAY_DATA;
	uint32_t count = vm_next_number(vm, &next);
	count += vm_next_number(vm, &next);
	for (uint32_t i = 0; i < LESSER(count, MOST_FIELDS); i++) {
		uint32_t index = vm_next_number(vm, &next);
		vm_next_number(vm, &next); /* Its signature. */
		uint32_t offset = vm_next_number(vm, &next);
		vm_next_number(vm, &next); /* Its access. */
		uint32_t flags = vm_next_number(vm, &next);
		if (is_named(vm, class, index, flags & IS_INJECTED, name))
			return offset;
		for (int left = __builtin_popcount(flags & ADDS_NUMBER); left; left--)
			vm_next_number(vm, &next);
	}
	return 0;
}

uint32_t java_field_offset(const struct vm *vm, uint64_t class, const char *name)
{
	return (vm->at.class_field_stream == ABSENT ? offset_in_array : offset_in_stream)(vm, class,
											  name);
}
