#include "recorder/runtimes/node/code.h"

enum {
	CODE_ALIGNMENT = 32,
	SCAN_BYTES = 4096,
	STREAM_CODE = 8,
	CODE_INSTRUCTION_START = 40,
	WRAPPER_SHARED = 8,
	FUNCTION_ENTRY_OFFSET = -1,
	LAST_PREFIX_BYTECODE = 1, /* Wide and ExtraWide scale the operands of the next one. */
};

/* What optimized code says about one call that was inlined. */
struct inlining {
	uint64_t call_position;
	int32_t literal; /* The callee's index, or -1 for the outermost function itself. */
	uint32_t padding;
};

static uint64_t unwrap_shared(const struct v8_heap *heap, uint64_t word)
{
	if (heap_is(heap, word, heap->layout.types.shared_wrapper))
		word = heap_field(heap, word, WRAPPER_SHARED);
	return heap_is(heap, word, heap->layout.types.shared) ? word : 0;
}

/* Since V8 11 the instructions are an object of their own, which points to the code's. */
static enum code_search read_code(const struct v8_heap *heap, uint64_t header, uint64_t pc,
				  struct code *code_out)
{
	const struct types *types = &heap->layout.types;
	const struct release *release = &heap->layout.release;
	struct code code = { header + 1, .start = header + release->code_header };
	if (types->instruction_stream) {
		code.object = heap_field(heap, code.object, STREAM_CODE);
		if (!heap_is(heap, code.object, types->code) ||
		    heap_field(heap, code.object, CODE_INSTRUCTION_START) != code.start)
			return CODE_GONE;
	}
	if (pc - code.start >= heap_number(heap, code.object, release->code_size, sizeof(uint32_t)))
		return CODE_GONE;
	uint64_t data = heap_field(heap, code.object, release->code_data);
	if (heap_is(heap, data, types->bytecode))
		code.bytecode = data;
	else if (heap_is(heap, data, types->fixed_array) ||
		 heap_is(heap, data, types->trusted_fixed_array) ||
		 heap_is(heap, data, types->protected_fixed_array))
		code.shared =
			unwrap_shared(heap, heap_element(heap, data, release->optimized_shared));
	*code_out = code;
	return CODE_FOUND;
}

enum code_search code_find(const struct v8_heap *heap, uint64_t pc, struct code *code_out)
{
	const struct layout *layout = &heap->layout;
	uint32_t type = layout->types.instruction_stream ?: layout->types.code;
	uint64_t words[SCAN_BYTES / WORD], loaded = 0;
	uint64_t header = pc - pc % CODE_ALIGNMENT - layout->release.code_header;
	for (; header / CODE_PAGE_BYTES == pc / CODE_PAGE_BYTES; header -= CODE_ALIGNMENT) {
		uint64_t block = header - header % SCAN_BYTES;
		if ((!block || block != loaded) &&
		    !remote_read_direct(heap->remote, block, words, sizeof(words)))
			break;
		loaded = block;
		uint64_t map = words[header % SCAN_BYTES / WORD];
		if (is_pointer(map) && heap_map_type(heap, map) == type)
			return read_code(heap, header, pc, code_out);
	}
	return remote_is_spent(heap->remote) ? CODE_GONE : CODE_NOT_GENERATED;
}

static uint64_t next_number(const byte_vector *bytes, size_t *at)
{
	uint64_t number = 0;
	for (int shift = 0; shift < 64 && *at < bytes->count; shift += 7) {
		uint8_t byte = bytes->items[(*at)++];
		number |= (uint64_t)(byte & 0x7f) << shift;
		if (byte < 0x80)
			break;
	}
	return number;
}

/*
 * The table holds pairs of differences, of code offsets and of positions. A position packs a place
 * in the script and the number of an inlining, each plus 1, so 0 says that neither is known.
 */
static uint64_t packed_position(const struct v8_heap *heap, uint64_t table, int64_t offset)
{
	SCOPED(vector_release) byte_vector bytes = { 0 };
	if (!heap_bytes(heap, table, &bytes))
		return 0;
	int flag_bits = heap->layout.release.has_position_flags ? 2 : 1;
	int64_t reached = FUNCTION_ENTRY_OFFSET;
	uint64_t position = 0;
	for (size_t at = 0; at < bytes.count;) {
		reached += (uint32_t)next_number(&bytes, &at) >> flag_bits;
		if (reached > offset)
			break;
		uint64_t zigzag = next_number(&bytes, &at);
		position += zigzag >> 1 ^ -(zigzag & 1);
	}
	return position & 1 ? 0 : position; /* That bit marks a line of C++. */
}

static int32_t script_position(uint64_t packed)
{
	return (int32_t)(packed >> 1 & 0x3fffffff) - 1;
}

static int32_t inlining_number(uint64_t packed)
{
	return (int32_t)(packed >> 31 & 0xffff) - 1;
}

static int32_t bytecode_position(const struct v8_heap *heap, uint64_t bytecode, int64_t offset)
{
	uint64_t table = heap_field(heap, bytecode, heap->layout.release.bytecode_positions);
	return script_position(packed_position(heap, table, offset));
}

/* The offset that is saved counts from the tagged pointer. */
int32_t code_saved_position(const struct v8_heap *heap, uint64_t bytecode, uint64_t saved)
{
	return bytecode_position(heap, bytecode,
				 (int64_t)smi_value(saved) + 1 - heap->layout.bytecode_header);
}

/* 0 if it is not known. */
static size_t bytecode_size(const struct layout *layout, const byte_vector *bytecodes, size_t at)
{
	if (at >= bytecodes->count)
		return 0;
	uint8_t first = bytecodes->items[at];
	if (first > LAST_PREFIX_BYTECODE)
		return layout->bytecode_sizes[0][first];
	if (at + 1 == bytecodes->count)
		return 0;
	size_t size = layout->bytecode_sizes[first + 1][bytecodes->items[at + 1]];
	return size ? size + 1 : 0;
}

/* The table has the size of the prologue, and then of the instructions for each bytecode. */
int32_t code_baseline_position(const struct v8_heap *heap, const struct code *code, uint64_t pc)
{
	const struct layout *layout = &heap->layout;
	SCOPED(vector_release) byte_vector sizes = { 0 };
	SCOPED(vector_release) byte_vector bytecodes = { 0 };
	if (!heap_bytes(heap, heap_field(heap, code->object, layout->release.code_positions),
			&sizes) ||
	    !heap_copy(heap, code->bytecode - 1 + layout->bytecode_header,
		       heap_length(heap, code->bytecode), &bytecodes))
		return NO_POSITION;
	size_t at = 0, next = 0;
	int64_t offset = FUNCTION_ENTRY_OFFSET;
	for (uint64_t end = next_number(&sizes, &at); end <= pc - code->start;
	     end += next_number(&sizes, &at)) {
		size_t size = bytecode_size(layout, &bytecodes, next);
		if (at == sizes.count || !size)
			return NO_POSITION;
		offset = (int64_t)next;
		next += size;
	}
	return bytecode_position(heap, code->bytecode, offset);
}

size_t code_optimized_places(const struct v8_heap *heap, const struct code *code, uint64_t pc,
			     struct place places[MOST_INLINED])
{
	const struct release *release = &heap->layout.release;
	uint64_t data = heap_field(heap, code->object, release->code_data),
		 literals = heap_element(heap, data, release->optimized_literals),
		 packed = packed_position(heap,
					  heap_field(heap, code->object, release->code_positions),
					  (int64_t)(pc - code->start));
	SCOPED(vector_release) byte_vector inlinings = { 0 };
	if (inlining_number(packed) >= 0)
		heap_bytes(heap, heap_element(heap, data, release->optimized_inlinings),
			   &inlinings);
	for (size_t count = 0; count < MOST_INLINED; count++) {
		int32_t number = inlining_number(packed);
		places[count] = (struct place){ code->shared, script_position(packed) };
		if (number < 0)
			return count + 1;
		struct inlining inlining;
		if ((size_t)number >= inlinings.count / sizeof(inlining))
			break;
		memcpy(&inlining, inlinings.items + number * sizeof(inlining), sizeof(inlining));
		if (inlining.literal >= 0)
			places[count].shared =
				unwrap_shared(heap, heap_element(heap, literals, inlining.literal));
		packed = inlining.call_position;
	}
	places[0] = (struct place){ code->shared, NO_POSITION };
	return 1;
}
