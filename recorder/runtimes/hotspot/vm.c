#include "recorder/runtimes/hotspot/vm.h"

bool vm_symbol(const struct vm *vm, uint64_t symbol, char *out, size_t size)
{
	size_t length = vm_u16(vm, symbol + vm->at.symbol_length);
	length = LESSER(length, size - 1);
	bool is_name = length && remote_read(vm->remote, symbol + vm->at.symbol_body, out, length);
	for (size_t i = 0; is_name && i < length; i++)
		is_name = (uint8_t)out[i] >= ' ';
	out[is_name ? length : 0] = '\0';
	return is_name;
}

uint64_t vm_pool_symbol(const struct vm *vm, uint64_t pool, uint32_t index)
{
	return index && index < vm_u32(vm, pool + vm->at.pool_length)
		       ? vm_word(vm, pool + vm->at.pool_size + index * WORD)
		       : 0;
}

bool vm_class_is(const struct vm *vm, uint64_t class, const char *name)
{
	char text[LONGEST_RUNTIME_NAME];
	return vm_symbol(vm, vm_word(vm, class + vm->at.class_name), text, sizeof(text)) &&
	       strcmp(text, name) == 0;
}

/* Pack200's UNSIGNED5: a low byte ends a number. Since 20 it does without the byte zero. */
uint32_t vm_next_number(const struct vm *vm, uint64_t *address)
{
	enum {
		MOST_BYTES = 5,
		FIRST_HIGH_BYTE = 192,
		BITS_A_BYTE = 6,
	};
	uint32_t number = 0, excluded = vm->version >= 20;
	for (int i = 0; i < MOST_BYTES; i++) {
		uint32_t byte = vm_byte(vm, (*address)++);
		number += (byte - excluded) << (BITS_A_BYTE * i);
		if (byte < FIRST_HIGH_BYTE)
			break;
	}
	return number;
}

uint32_t vm_frame(const struct vm *vm, const char *name)
{
	return frame_table_add(vm->subject->frames,
			       (struct runtime_frame){ name, .language = LANGUAGE_JAVA,
						       .origin = ORIGIN_STANDARD });
}
