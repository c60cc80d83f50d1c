/* What a walk must know about an address in generated code. It is worked out once. */
#pragma once

#include "recorder/runtimes/hotspot/methods.h"
#include "recorder/runtimes/hotspot/x86.h"

struct site {
	enum blob_kind kind;
	uint32_t blob;
	int64_t found_ns;
	struct extent extent;
	uint32_t first_frame, depth; /* Among the sites' frames. */
	uint32_t original_pc_offset;
	/* Of its outermost method, and of the method that it calls; 0 if not known. */
	uint32_t selector, callee_selector;
	bool is_described;             /* A call to Java code or to the VM may return here. */
	bool calls_native, calls_stub; /* What the call before it may lead to. */
	bool is_deoptimized; /* The true return address is in the frame, at that offset. */
	bool is_routine;     /* A stub whose frame has no fixed size. */
	bool enters_continuation;
};

struct sites {
	struct blobs blobs;
	struct methods methods;
	VECTOR(struct site) all;
	index_vector frames;
	struct map by_pc;
};

/* The pc is a return address, unless a thread was stopped there. BLOB_NONE if it is neither. */
struct site sites_find(struct sites *sites, uint64_t pc, bool is_stopped);
/* Forgets all if there is too much. Not to be called during a walk. */
void sites_trim(struct sites *sites);
/* Leaves it empty and usable. */
void sites_release(struct sites *sites);
