/* Code objects, cached by address. One may be freed, and another made in its place. */
#pragma once

#include "recorder/runtimes/python/objects.h"

enum {
	INSTRUCTION_BYTES = 2,
	LONGEST_PATH = 1024,
};

/* The members of a code object that never change. It has no padding, so that it can be compared. */
struct code_head {
	uint64_t qualname, filename, linetable, names, instructions;
	uint32_t flags, first_line, first_traceable, version;
	uint64_t frame_bytes;
};

struct code {
	struct code_head head;
	uint64_t serial; /* Another object at the same address gets another. */
	uint32_t checked_round, checks;
	char *function, *file;
	byte_vector linetable;
	enum origin origin;
	bool is_loop_known, runs_loop;
	struct map sites; /* From an instruction and flags to a frame's number. */
	struct map returns;
};

/* Zeroed but for the two pointers, it is empty. */
struct codes {
	const struct heap *heap;
	struct frame_table *frames;
	char standard_library[LONGEST_PATH]; /* Its folder, or "". */
	uint32_t round;
	uint64_t serials;
	size_t bytes;
	struct map by_address;
	VECTOR(struct code *) all;
};

/* Each object is checked once in a round. What is found lasts until the next begins. */
void python_codes_begin_round(struct codes *codes);
void python_codes_release(struct codes *codes);

/* NULL if no code object is there. */
struct code *python_code_find(struct codes *codes, uint64_t address);
/* Whether the one with that serial is still there, for a frame that seems not to have moved. */
bool python_code_remains(struct codes *codes, uint64_t address, uint64_t serial);

uint32_t python_code_frame(struct codes *codes, struct code *code, uint32_t instruction,
			   uint32_t flags);
bool python_code_returns_at(struct codes *codes, struct code *code, uint64_t address);
bool python_code_is_coroutine(const struct code *code);
/* Whether a coroutine that it calls through native code is a task of an asyncio loop. */
bool python_code_runs_loop(const struct codes *codes, struct code *code);

/* The number of a frame such as FRAME_GIL. */
static inline uint32_t python_marker(struct frame_table *frames, const char *name)
{
	return frame_table_add(frames, (struct runtime_frame){ name, .language = LANGUAGE_PYTHON,
							       .origin = ORIGIN_STANDARD });
}
