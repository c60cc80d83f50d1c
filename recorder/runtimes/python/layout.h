/* Where one version of CPython keeps what is read. Members are named after CPython's own. */
#pragma once

#include "recorder/runtimes/reader.h"

/* Structures that are read whole, up to the last member of interest. */
enum {
	THREAD_BYTES = 384,
	FRAME_BYTES = 96,
	CODE_BYTES = 256,
};

/* These are the same in each version that is read. */
enum {
	OBJECT_TYPE = 8,
	OBJECT_SIZE = 16,
	TYPE_NAME = 24,
	TYPE_BASIC_SIZE = 32,
	CODE_NAMES = 32,
	CODE_FLAGS = 48,
	CODE_FIRST_TRACEABLE_FROM_END = 16,
};

/* Offsets in bytes. One that a version lacks is 0. */
struct offsets {
	uint32_t runtime_interpreters, runtime_gil;
	uint32_t interp_next, interp_threads, interp_gc, interp_sysdict, interp_gil;
	uint32_t gc_collecting, gc_frame;
	uint32_t thread_next, thread_interp, thread_id, thread_native_id, thread_chunk;
	uint32_t thread_cframe, current_frame; /* The second is in the cframe, if there is one. */
	uint32_t frame_previous, frame_code, frame_instruction, frame_owner, frame_is_entry;
	uint32_t frame_locals, frame_stacktop;
	uint32_t code_filename, code_qualname, code_linetable, code_firstlineno, code_bytecode;
	uint32_t code_version, code_framesize, code_stacksize, code_nlocalsplus;
	uint32_t tuple_items, dict_keys, ascii_text;
};

struct layout {
	struct offsets at;
	uint8_t return_value, return_const; /* Opcodes. The second may be 0. */
	uint64_t runtime, code_type, text_type, bytes_type, dict_type; /* Addresses. */
};

/* Also fills in the subject's version. False if that version or build is not known. */
bool python_layout_find(struct subject *subject, const struct image *image,
			struct layout *layout_out);

static inline uint64_t word_at(const uint8_t *bytes, size_t offset)
{
	uint64_t word;
	memcpy(&word, bytes + offset, sizeof(word));
	return word;
}

static inline uint32_t int_at(const uint8_t *bytes, size_t offset)
{
	uint32_t number;
	memcpy(&number, bytes + offset, sizeof(number));
	return number;
}
