/* Where one build of V8 keeps things. Offsets are in bytes, from the start of an object. */
#pragma once

#include "recorder/runtimes/reader.h"

enum {
	MOST_BYTECODES = 256,
	OPERAND_SCALES = 3,
};

/* Instance types. One that a version lacks is 0, which only a string has. */
struct types {
	uint32_t map, script, scope_info, shared, shared_wrapper, feedback_vector;
	uint32_t bytecode, code, instruction_stream;
	uint32_t byte_array, trusted_byte_array, fixed_array, trusted_fixed_array,
		protected_fixed_array;
	uint32_t first_uncompiled, last_uncompiled, first_context, last_context, context_cell;
	uint32_t object, function, bound_function, async_function, promise, reaction;
	uint32_t capability, property_array;
};

/* What the post-mortem constants leave out, or get wrong, in some version. */
struct release {
	uint32_t major, minor;
	uint32_t shared_name, shared_script, bytecode_positions;
	uint32_t code_header, code_data, code_positions, code_size;
	uint32_t optimized_literals, optimized_shared, optimized_inlinings;
	uint32_t reaction_next, scope_flags;
	uint32_t scope_start;    /* 0 if the position follows the names. */
	bool has_position_flags; /* In place of the sign of a code offset. */
};

struct layout {
	struct types types;
	struct release release;
	uint32_t function_shared, function_context, bytecode_header, scope_first_local;
	uint64_t exit_frame_types; /* A bit for each. */
	uint8_t bytecode_sizes[OPERAND_SCALES][MOST_BYTECODES];
	struct image_section text;
};

bool layout_is_in(const struct image *image);
/* Also fills in the subject's version. */
enum opening layout_read(struct subject *subject, const struct image *image, struct layout *layout);
