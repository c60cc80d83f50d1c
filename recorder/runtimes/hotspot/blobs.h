/* The code cache: compiled methods, stubs and the interpreter. */
#pragma once

#include "recorder/runtimes/hotspot/vm.h"

enum {
	MOST_CODE_HEAPS = 8
};

enum blob_kind {
	BLOB_NONE,
	BLOB_INTERPRETER,
	BLOB_COMPILED,
	BLOB_WRAPPER,    /* Calls a native method. */
	BLOB_STUB,       /* Calls the VM, or does some small job itself. */
	BLOB_TRAMPOLINE, /* Jumps on to a method, and makes no frame. */
};

struct blob {
	uint64_t address, identity;
	int64_t checked_ns;
	enum blob_kind kind;
	uint64_t code, frame_complete, code_end;
	uint32_t frame_bytes; /* With the return address. 0 if it varies. */
	uint32_t stub_frame;

	/* Only for compiled methods and wrappers. */
	uint64_t method, stubs, deopt_handlers[2], metadata, scopes, pc_descs;
	uint32_t pc_desc_count, original_pc_offset;
};

struct blobs {
	const struct vm *vm;
	uint64_t low, high, interpreter, interpreter_size;
	uint64_t heaps[MOST_CODE_HEAPS];
	VECTOR(struct blob) all;
	struct map by_address;
};

/* False if the VM has not made its interpreter yet. */
bool blobs_init(struct blobs *blobs, const struct vm *vm);
/* Forgets the blobs, and stays usable. */
void blobs_release(struct blobs *blobs);

static inline bool blobs_contain(const struct blobs *blobs, uint64_t pc)
{
	return pc >= blobs->low && pc < blobs->high;
}

/* The index of the blob that has this among its code, or NO_INDEX. */
uint32_t blobs_find(struct blobs *blobs, uint64_t pc);
/* False if something else has taken its place. */
bool blobs_is_current(struct blobs *blobs, uint32_t index);
