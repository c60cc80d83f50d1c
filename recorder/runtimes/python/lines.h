/* The table of source locations that a code object has from CPython 3.11 on. */
#pragma once

#include "common/memory.h"

/* The line of the instruction with that index, or 0 if it has none. */
uint32_t python_line(const byte_vector *table, uint32_t first_line, uint32_t instruction);
