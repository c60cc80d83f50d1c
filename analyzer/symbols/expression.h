/* The DWARF expressions that unwinding rules are made of. */
#pragma once

#include <elfutils/libdw.h>

#include "analyzer/formats/architecture.h"

/* A thread as far as it is known, at one level of its stack. */
struct machine {
	uint64_t registers[MOST_SAMPLE_REGISTERS];
	uint64_t known;       /* A bit for each register. */
	uint64_t stack_start; /* The address of the copied bytes. */
	struct span stack;
};

static inline bool machine_knows(const struct machine *machine, uint64_t number)
{
	return number < MOST_SAMPLE_REGISTERS && (machine->known >> number & 1);
}

static inline void machine_set(struct machine *machine, unsigned number, uint64_t value)
{
	machine->registers[number] = value;
	machine->known |= REGISTER_BIT(number);
}

/* False if the word is outside the copied stack. */
bool machine_read(const struct machine *machine, uint64_t address, uint64_t *value_out);

/* These return false if the expression is faulty or needs something that is not known. */
bool expression_frame_address(const Dwarf_Op *ops, size_t count, const struct machine *machine,
			      uint64_t *address_out);
/* The value that the caller had in a register, from libdw's account of where it is. */
bool expression_saved_value(const Dwarf_Op *ops, size_t count, const struct machine *machine,
			    uint64_t frame_address, uint64_t *value_out);
