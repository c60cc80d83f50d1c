/* The little that unwinding must read from arm64 code itself. */
#pragma once

#include "analyzer/symbols/binary.h"

enum {
	ARM64_INSTRUCTION = 4 /* In bytes. */
};

/* Whether a call ends just before the address. *target_out is 0 for an indirect one. */
bool arm64_follows_call(const struct binary *binary, uint64_t address, uint64_t *target_out);
/* How far above the stack pointer a function's prologue leaves the frame pointer; 0 if not seen. */
uint64_t arm64_locals_size(const struct binary *binary, uint64_t function);
bool arm64_is_signal_return(const struct binary *binary, uint64_t address);
/* A stub is what the linker puts between a call and a function of another file. */
bool arm64_is_in_stub(const struct binary *binary, uint64_t address);
/* The function that the stub at this address leads to, or NULL. */
const char *arm64_stub_name(const struct binary *binary, uint64_t address);
