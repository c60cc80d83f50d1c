#include "recorder/runtimes/node/heap.h"

enum {
	MAP_INSTANCE_TYPE = 12,
	ARRAY_LENGTH = 8,
	WEAK_BIT = 2,
	MOST_ARRAY_BYTES = 256 << 10,

	FIRST_NONSTRING_TYPE = 0x80,
	STRING_SHAPE_MASK = 7,
	STRING_IS_ONE_BYTE = 8,
	STRING_IS_UNCACHED = 0x10,
	STRING_LENGTH = 12,
	STRING_FIRST = 16,
	STRING_SECOND = 24,
	MOST_STRING_PIECES = 64,
	UNITS_A_READ = 8 << 10,
};

enum string_shape {
	STRING_SEQUENTIAL = 0,
	STRING_CONS = 1,
	STRING_EXTERNAL = 2,
	STRING_SLICED = 3,
	STRING_THIN = 5,
};

uint32_t heap_map_type(const struct v8_heap *heap, uint64_t map)
{
	uint64_t meta_map = heap_field(heap, map, 0);
	return heap_number(heap, meta_map, MAP_INSTANCE_TYPE, 2) == heap->layout.types.map
		       ? heap_number(heap, map, MAP_INSTANCE_TYPE, 2)
		       : NO_TYPE;
}

uint32_t heap_type(const struct v8_heap *heap, uint64_t object)
{
	return heap_map_type(heap, heap_field(heap, object, 0));
}

bool heap_is(const struct v8_heap *heap, uint64_t object, uint32_t type)
{
	return type && heap_type(heap, object) == type;
}

bool heap_is_context(const struct v8_heap *heap, uint64_t object)
{
	uint32_t type = heap_type(heap, object);
	return type >= heap->layout.types.first_context && type <= heap->layout.types.last_context;
}

bool heap_is_string(const struct v8_heap *heap, uint64_t object)
{
	return heap_type(heap, object) < FIRST_NONSTRING_TYPE;
}

uint32_t heap_length(const struct v8_heap *heap, uint64_t array)
{
	uint64_t length = heap_field(heap, array, ARRAY_LENGTH);
	return is_smi(length) ? GREATER(smi_value(length), 0) : 0;
}

uint64_t heap_element(const struct v8_heap *heap, uint64_t array, uint32_t index)
{
	if (index >= heap_length(heap, array))
		return 0;
	return heap_field(heap, array, ARRAY_HEADER + (uint64_t)index * WORD) & ~(uint64_t)WEAK_BIT;
}

bool heap_copy(const struct v8_heap *heap, uint64_t address, size_t size, byte_vector *bytes)
{
	bytes->count = 0;
	if (size > MOST_ARRAY_BYTES)
		return false;
	VECTOR_RESERVE(bytes, size);
	if (!remote_read(heap->remote, address, bytes->items, size))
		return false;
	bytes->count = size;
	return true;
}

bool heap_bytes(const struct v8_heap *heap, uint64_t array, byte_vector *bytes)
{
	return (heap_is(heap, array, heap->layout.types.byte_array) ||
		heap_is(heap, array, heap->layout.types.trusted_byte_array)) &&
	       heap_copy(heap, array - 1 + ARRAY_HEADER, heap_length(heap, array), bytes);
}

uint32_t heap_string_length(const struct v8_heap *heap, uint64_t string)
{
	return heap_number(heap, string, STRING_LENGTH, sizeof(uint32_t));
}

/* Part of a string. Strings are trees of such parts. */
struct piece {
	uint64_t string;
	uint64_t start, count;
};

static bool visit_flat(const struct v8_heap *heap, struct piece piece, uint32_t type,
		       unit_visitor *visit, void *context)
{
	uint64_t address = piece.string - 1 + STRING_FIRST;
	if ((type & STRING_SHAPE_MASK) == STRING_EXTERNAL)
		address = type & STRING_IS_UNCACHED ? 0
						    : heap_field(heap, piece.string, STRING_SECOND);
	size_t width = type & STRING_IS_ONE_BYTE ? 1 : 2;
	uint16_t units[UNITS_A_READ];
	uint8_t bytes[UNITS_A_READ];
	for (size_t done = 0, part; done < piece.count; done += part) {
		part = LESSER(piece.count - done, UNITS_A_READ);
		if (!address || !remote_read(heap->remote, address + (piece.start + done) * width,
					     width == 1 ? (void *)bytes : units, part * width))
			return false;
		for (size_t i = 0; width == 1 && i < part; i++)
			units[i] = bytes[i];
		visit(context, units, part);
	}
	return true;
}

bool heap_visit_string(const struct v8_heap *heap, uint64_t string, uint32_t count,
		       unit_visitor *visit, void *context)
{
	struct piece pending[MOST_STRING_PIECES + 1] = { { string, 0, count } };
	size_t depth = 1;
	for (int step = 0; depth && step < MOST_STRING_PIECES; step++) {
		struct piece piece = pending[--depth];
		uint32_t type = heap_type(heap, piece.string);
		if (type >= FIRST_NONSTRING_TYPE ||
		    piece.start + piece.count > heap_string_length(heap, piece.string))
			return false;
		uint32_t shape = type & STRING_SHAPE_MASK;
		if (shape == STRING_SEQUENTIAL || shape == STRING_EXTERNAL) {
			if (!visit_flat(heap, piece, type, visit, context))
				return false;
			continue;
		}
		uint64_t first = heap_field(heap, piece.string, STRING_FIRST),
			 second = heap_field(heap, piece.string, STRING_SECOND);
		if (shape == STRING_SLICED) {
			piece.start += (uint32_t)smi_value(second);
		} else if (shape == STRING_CONS) {
			uint64_t split = heap_string_length(heap, first),
				 from = GREATER(piece.start, split),
				 end = piece.start + piece.count;
			if (end > from)
				pending[depth++] =
					(struct piece){ second, from - split, end - from };
			piece.count = LESSER(piece.count, from - piece.start);
		} else if (shape != STRING_THIN) {
			return false;
		}
		if (piece.count)
			pending[depth++] = (struct piece){ first, piece.start, piece.count };
	}
	return !depth;
}

struct encoder {
	char *out;
	size_t length;
	uint32_t high_surrogate;
};

static void encode(void *context, const uint16_t *units, size_t count)
{
	struct encoder *encoder = context;
	for (size_t i = 0; i < count && encoder->length + 4 < LONGEST_RUNTIME_NAME; i++) {
		uint32_t point = units[i];
		if (point >> 10 == 0xd800 >> 10) {
			encoder->high_surrogate = point & 0x3ff;
			continue;
		}
		if (point >> 10 == 0xdc00 >> 10)
			point = 0x10000 + (encoder->high_surrogate << 10 | (point & 0x3ff));
		static const uint8_t leads[] = { 0, 0xc0, 0xe0, 0xf0 };
		int more = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);
		encoder->out[encoder->length++] = (char)(leads[more] | point >> 6 * more);
		while (more--)
			encoder->out[encoder->length++] = (char)(0x80 | (point >> 6 * more & 0x3f));
	}
}

bool heap_text(const struct v8_heap *heap, uint64_t string, char out[LONGEST_RUNTIME_NAME])
{
	struct encoder encoder = { .out = out };
	uint32_t length = heap_string_length(heap, string);
	bool is_read = heap_visit_string(heap, string, LESSER(length, LONGEST_RUNTIME_NAME), encode,
					 &encoder);
	out[is_read ? encoder.length : 0] = '\0';
	return is_read;
}
