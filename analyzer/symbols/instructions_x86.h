/* The little that unwinding must read from x86-64 code itself. */
#pragma once

#include "analyzer/symbols/binary.h"

/* Whether a call ends just before the address. *target_out is 0 for an indirect one. */
bool x86_follows_call(const struct binary *binary, uint64_t address, uint64_t *target_out);
/* How far a function's prologue lowers the stack pointer for its locals; 0 if not seen. */
uint64_t x86_locals_size(const struct binary *binary, uint64_t function);
