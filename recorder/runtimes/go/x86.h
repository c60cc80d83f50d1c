/* Decodes as much of x86-64 as Go's compiler writes. */
#pragma once

#include "common/memory.h"

enum {
	X86_CALL = 0xe8,
	X86_CALL_BYTES = 5,
	X86_TWO_BYTES = 0x100, /* Added to an opcode that follows 0x0f. */
	X86_VECTOR = 0x200,    /* Stands for any longer one. */
};

enum x86_register {
	X86_AX = 0,
	X86_DX = 2,
	X86_BX = 3,
	X86_SP = 4,
	X86_SI = 6,
	X86_DI = 7,
	X86_REGISTERS = 16,
	X86_PC = X86_REGISTERS,
	X86_NONE, /* Also for an address with an index. */
};

struct x86_instruction {
	uint32_t length, opcode;
	bool is_locked, is_wide, has_operands, is_memory;
	uint8_t reg;  /* The register operand, or more of the opcode. */
	uint8_t base; /* The other operand, or what its address counts from. */
	int64_t displacement, immediate;
};

bool x86_decode(const uint8_t *code, size_t size, struct x86_instruction *out);
