/* The inside of struct stacks, for this folder alone. */
#pragma once

#include "analyzer/symbols/jit.h"
#include "analyzer/symbols/stacks.h"
#include "analyzer/symbols/unwind.h"
#include "common/keys.h"

enum {
	MAX_KERNEL_DEPTH = 128
};

struct known_place {
	struct place place;
	struct frame frame;  /* Its function is NULL until it is asked for. */
	frame_vector detail; /* Empty until it is asked for. */
	bool is_machinery;
	struct stacks *lender; /* Those of the host that can name it; or NULL. */
	uint32_t lent;         /* Its number there. */
};

struct stack {
	uint32_t first;               /* Its places, innermost first, are in members from here. */
	uint32_t depth, kernel_depth; /* The kernel's come first. */
	uint32_t user_part;
	const char *call;
	bool in_interrupt;
	enum language language;
	frame_vector *outline, *detail; /* NULL until they are asked for. */
};

struct stacks {
	VECTOR(struct stack) all;
	VECTOR(struct known_place) places;
	index_vector members;
	struct keys stack_keys, place_keys, runtime_frames;
	struct map place_by_kernel_name, place_by_jit_name;
	struct map place_by_frame; /* By the number that a runtime's frame has in the file. */
	struct map joined;
	struct names names;
	struct objects objects;
	struct jit_maps jit;
};

/* Without a file there are no objects, and so no stacks. The arguments must outlive the result. */
struct stacks *stacks_new(const struct recording *recording, const struct samples_file *file,
			  const word_vector *folders);
void stacks_free(struct stacks *stacks);
/* The number of the stack made of the sample's kernel functions and frames, and these places. */
uint32_t stacks_intern(struct stacks *stacks, const struct recorded_sample *sample,
		       const struct place *user, const uint64_t *heights, size_t user_depth);
/* The same for numbered places, of which the kernel's lead. */
uint32_t stacks_intern_places(struct stacks *stacks, const uint32_t *places, uint32_t kernel_depth,
			      uint32_t user_depth);
/* The same frame, with names that are equal pointers among these stacks. */
struct frame stacks_keep_frame(struct stacks *stacks, const struct frame *frame);
