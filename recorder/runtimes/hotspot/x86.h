/* HotSpot's frames and instructions on x86-64, which its tables do not describe. */
#pragma once

#include "recorder/runtimes/hotspot/blobs.h"

/* In bytes below an interpreted frame's frame pointer. */
enum {
	SLOT_SENDER_SP = 8,
	SLOT_LAST_SP = 16, /* 0 unless it is calling a Java method. */
	SLOT_METHOD = 24,
	SLOT_BCP = 64,
	FIXED_FRAME_BYTES = 72,
	SLOT_CALL_WRAPPER = 48, /* This one is in the call stub's frame. */
};

/* The interpreter's bytecode pointer. As a method is entered, it has the caller's sp. */
enum {
	REGISTER_BCP = 13
};

/* How much of its frame a method has on the stack. */
struct extent {
	uint32_t bytes; /* With the return address. */
	bool has_saved_fp;
};

/* For a thread that was stopped at this instruction. 0 bytes: only its fp can tell. */
struct extent x86_extent(const struct vm *vm, const struct blob *blob, uint64_t pc);
/* Whether the instruction is a loop's check for a safepoint. */
bool x86_is_poll(const struct vm *vm, uint64_t pc);
/* Where the call before this return address leads: 0 if there is none, ABSENT if not known. */
uint64_t x86_call_target(const struct vm *vm, uint64_t pc);
