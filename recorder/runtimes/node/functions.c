#include "recorder/runtimes/node/functions.h"

enum {
	SHARED_DATA = 8,
	UNCOMPILED_NAME = 8,
	UNCOMPILED_START = 16,

	SCRIPT_SOURCE = 8,
	SCRIPT_NAME = 16,
	SCRIPT_FIRST_LINE = 24,
	SCRIPT_ID = 64,

	SCOPE_LOCAL_COUNT = 24,
	SCOPE_HAS_NAME = 3 << 12,
	SCOPE_HAS_INFERRED_NAME = 1 << 14,
	FEWEST_HASHED_LOCALS = 75,

	LONGEST_SOURCE = 12 << 20,
	MOST_SCRIPTS = 4 << 10,
	MOST_LINES = 1 << 20,
};

void functions_release(struct functions *functions)
{
	VECTOR_EACH(ends, &functions->line_ends)
		free(ends->items);
	free(functions->line_ends.items);
	keys_release(&functions->script_keys);
	*functions = (struct functions){ functions->heap, .frames = functions->frames };
}

/* Moving an object overwrites only its first word, until the space is used again. */
uint64_t function_shared(const struct v8_heap *heap, uint64_t closure)
{
	uint64_t shared = heap_field(heap, closure, heap->layout.function_shared);
	return heap_is(heap, shared, heap->layout.types.shared) ? shared : 0;
}

uint64_t function_bytecode(const struct v8_heap *heap, uint64_t shared)
{
	uint64_t data = heap_field(heap, shared, SHARED_DATA);
	if (heap_is(heap, data, heap->layout.types.code))
		data = heap_field(heap, data, heap->layout.release.code_data);
	return heap_is(heap, data, heap->layout.types.bytecode) ? data : 0;
}

/* The offsets of the members that follow a scope's variables; 0 for one that it lacks. */
struct scope_tail {
	uint64_t name, inferred_name, start;
};

static struct scope_tail scope_tail(const struct v8_heap *heap, uint64_t scope)
{
	const struct layout *layout = &heap->layout;
	uint32_t flags = heap_number(heap, scope, layout->release.scope_flags, sizeof(flags));
	uint64_t locals = (uint32_t)smi_value(heap_field(heap, scope, SCOPE_LOCAL_COUNT));
	uint64_t at = (1 + (uint64_t)layout->scope_first_local + locals +
		       (locals < FEWEST_HASHED_LOCALS ? locals : 1)) *
		      WORD;
	struct scope_tail tail = { 0 };
	if (flags & SCOPE_HAS_NAME) {
		tail.name = at;
		at += 2 * (uint64_t)WORD;
	}
	if (flags & SCOPE_HAS_INFERRED_NAME) {
		tail.inferred_name = at;
		at += WORD;
	}
	tail.start = layout->release.scope_start ?: at;
	return tail;
}

/* A small integer or undefined stands for no name. */
static bool read_name(const struct v8_heap *heap, uint64_t word, char *out)
{
	*out = '\0';
	return is_smi(word) || heap_text(heap, word, out) ||
	       (heap_type(heap, word) != NO_TYPE && !heap_is_string(heap, word));
}

bool function_scope_name(const struct v8_heap *heap, uint64_t scope, char out[LONGEST_RUNTIME_NAME])
{
	struct scope_tail tail = scope_tail(heap, scope);
	*out = '\0';
	if (tail.name && !read_name(heap, heap_field(heap, scope, tail.name), out))
		return false;
	return *out || !tail.inferred_name ||
	       read_name(heap, heap_field(heap, scope, tail.inferred_name), out);
}

static uint64_t uncompiled_data(const struct v8_heap *heap, uint64_t shared)
{
	uint64_t data = heap_field(heap, shared, SHARED_DATA);
	uint32_t type = heap_type(heap, data);
	const struct types *types = &heap->layout.types;
	return type >= types->first_uncompiled && type <= types->last_uncompiled ? data : 0;
}

bool function_name(const struct v8_heap *heap, uint64_t shared, char out[LONGEST_RUNTIME_NAME])
{
	uint64_t name = heap_field(heap, shared, heap->layout.release.shared_name);
	if (heap_is(heap, name, heap->layout.types.scope_info))
		return function_scope_name(heap, name, out);
	if (!read_name(heap, name, out))
		return false;
	return *out ||
	       read_name(heap, heap_field(heap, uncompiled_data(heap, shared), UNCOMPILED_NAME),
			 out);
}

static int32_t start_position(const struct v8_heap *heap, uint64_t shared)
{
	uint64_t scope = heap_field(heap, shared, heap->layout.release.shared_name);
	if (heap_is(heap, scope, heap->layout.types.scope_info)) {
		uint64_t start = heap_field(heap, scope, scope_tail(heap, scope).start);
		return is_smi(start) ? smi_value(start) : NO_POSITION;
	}
	uint64_t data = uncompiled_data(heap, shared);
	return data ? (int32_t)heap_number(heap, data, UNCOMPILED_START, sizeof(int32_t))
		    : NO_POSITION;
}

static enum origin origin_of(const char *file)
{
	if (text_starts_with(file, "node:"))
		return ORIGIN_STANDARD;
	/* Debian keeps some of Node's own modules in files, and packaged libraries beside them. */
	return strstr(file, "/node_modules/") || text_starts_with(file, "/usr/share/nodejs/")
		       ? ORIGIN_DEPENDENCY
		       : ORIGIN_OWN;
}

/* A builtin has its number where others have their code, in the word before the name. */
static bool is_builtin(const struct v8_heap *heap, uint64_t shared)
{
	uint64_t data = heap_field(heap, shared, heap->layout.release.shared_name - WORD);
	return is_smi(data) && smi_value(data) > 0;
}

bool function_read(const struct v8_heap *heap, uint64_t shared, struct function *function)
{
	*function = (struct function){ .origin = ORIGIN_STANDARD, .start = NO_POSITION };
	if (!heap_is(heap, shared, heap->layout.types.shared) ||
	    !function_name(heap, shared, function->name))
		return false;
	uint64_t script = heap_field(heap, shared, heap->layout.release.shared_script);
	if (!heap_is(heap, script, heap->layout.types.script))
		return is_builtin(heap, shared);
	if (!read_name(heap, heap_field(heap, script, SCRIPT_NAME), function->file))
		return false;
	size_t scheme = text_starts_with(function->file, "file:///") ? strlen("file://") : 0;
	memmove(function->file, function->file + scheme, sizeof(function->file) - scheme);
	function->origin = origin_of(function->file);
	function->script = script;
	function->start = start_position(heap, shared);
	return true;
}

struct line_counter {
	index_vector *ends;
	uint32_t position;
	uint16_t previous;
};

static void count_lines(void *context, const uint16_t *units, size_t count)
{
	struct line_counter *counter = context;
	for (size_t i = 0; i < count && counter->ends->count < MOST_LINES; i++) {
		uint16_t unit = units[i];
		if (unit == '\r' || (unit == '\n' && counter->previous != '\r') || unit == 0x2028 ||
		    unit == 0x2029)
			VECTOR_PUSH(counter->ends, counter->position + i);
		counter->previous = unit;
	}
	counter->position += count;
}

/* V8 makes its own table only when it first needs a line, so this one comes from the source. */
static const index_vector *line_ends(struct functions *functions, uint64_t script)
{
	const struct v8_heap *heap = &functions->heap;
	uint64_t source = heap_field(heap, script, SCRIPT_SOURCE);
	uint32_t length = heap_string_length(heap, source);
	uint64_t key[] = { script, heap_field(heap, script, SCRIPT_ID), length };
	uint32_t known = keys_find(&functions->script_keys, KEY_OF(key));
	if (known != NO_INDEX)
		return &functions->line_ends.items[known];
	if (functions->line_ends.count == MOST_SCRIPTS || functions->line_count > MOST_LINES)
		functions_release(functions);
	index_vector ends = { 0 };
	struct line_counter counter = { .ends = &ends };
	if (length > LONGEST_SOURCE ||
	    !heap_visit_string(heap, source, length, count_lines, &counter)) {
		free(ends.items);
		return NULL;
	}
	if (ends.count < MOST_LINES)
		VECTOR_PUSH(&ends, length);
	functions->line_count += ends.count;
	return KEYED_ITEM(&functions->script_keys, &functions->line_ends, KEY_OF(key), ends);
}

static uint32_t line_at(struct functions *functions, uint64_t script, int32_t position)
{
	const index_vector *ends = script && position >= 0 ? line_ends(functions, script) : NULL;
	if (!ends)
		return 0;
	size_t index = FIRST_WHERE(i, 0, ends->count, ends->items[i] >= (uint32_t)position);
	int64_t line = (int64_t)index + 1 +
		       smi_value(heap_field(&functions->heap, script, SCRIPT_FIRST_LINE));
	return index < ends->count && line > 0 ? line : 0;
}

uint32_t function_frame(struct functions *functions, const struct function *function,
			int32_t position, uint32_t flags)
{
	uint32_t line =
		line_at(functions, function->script, position < 0 ? function->start : position);
	return frame_table_add(functions->frames,
			       (struct runtime_frame){ *function->name ? function->name : ANONYMOUS,
						       function->file, line, LANGUAGE_JAVASCRIPT,
						       function->origin, flags });
}
