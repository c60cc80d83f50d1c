#include "recorder/runtimes/python/code.h"

#include "recorder/runtimes/python/lines.h"

enum {
	MOST_CACHED_BYTES = 4 << 20,
	LONGEST_LINETABLE = 1 << 20,
	MOST_INSTRUCTIONS = 1 << 24,
	BYTES_A_SITE = 4 * sizeof(struct map_slot),
	/* A library's function that has been there so often is checked only now and then. */
	CHECKS_TO_SETTLE = 16,
	ROUNDS_BETWEEN_CHECKS = 64,
	CO_COROUTINE = 0x80,
	CO_ITERABLE_COROUTINE = 0x100,
	CO_ASYNC_GENERATOR = 0x200,
};

static void code_clear(struct code *code)
{
	free(code->function);
	free(code->file);
	free(code->linetable.items);
	map_release(&code->sites);
	map_release(&code->returns);
	*code = (struct code){ 0 };
}

void python_codes_release(struct codes *codes)
{
	VECTOR_EACH(code, &codes->all) {
		code_clear(*code);
		free(*code);
	}
	free(codes->all.items);
	codes->all = (typeof(codes->all)){ 0 };
	map_release(&codes->by_address);
	codes->bytes = 0;
}

void python_codes_begin_round(struct codes *codes)
{
	codes->round++;
	if (codes->bytes > MOST_CACHED_BYTES)
		python_codes_release(codes);
}

/* Programs can freeze their own modules too, so these are listed. */
static bool is_frozen_standard(const char *file)
{
	static const char *const modules[] = {
		"_collections_abc",
		"_sitebuiltins",
		"abc",
		"codecs",
		"encodings",
		"genericpath",
		"getpath",
		"importlib",
		"io",
		"linecache",
		"ntpath",
		"os",
		"posixpath",
		"runpy",
		"site",
		"stat",
		"zipimport",
	};
	if (!text_starts_with(file, "<frozen "))
		return false;
	const char *name = file + strlen("<frozen ");
	ARRAY_EACH(module, modules)
		if (span_equals((struct span){ name, strcspn(name, ".>") }, *module))
			return true;
	return false;
}

static enum origin origin_of(const struct codes *codes, const char *file)
{
	const char *folder = codes->standard_library;
	if (strstr(file, "/site-packages/") || strstr(file, "/dist-packages/"))
		return ORIGIN_DEPENDENCY;
	bool is_inside = *folder && text_starts_with(file, folder) && file[strlen(folder)] == '/' &&
			 !strstr(file + strlen(folder), "/../");
	return is_inside || is_frozen_standard(file) ? ORIGIN_STANDARD : ORIGIN_OWN;
}

static bool read_head(const struct heap *heap, uint64_t address, struct code_head *head_out)
{
	const struct offsets *at = &heap->layout.at;
	uint8_t bytes[CODE_BYTES];
	if (!remote_read(heap->remote, address, bytes, at->code_bytecode) || !word_at(bytes, 0) ||
	    !python_type_is(heap, word_at(bytes, OBJECT_TYPE), heap->layout.code_type) ||
	    word_at(bytes, OBJECT_SIZE) > MOST_INSTRUCTIONS)
		return false;
	uint64_t words = at->code_framesize ? int_at(bytes, at->code_framesize)
					    : at->frame_locals / sizeof(uint64_t) +
						      int_at(bytes, at->code_nlocalsplus) +
						      int_at(bytes, at->code_stacksize);
	*head_out = (struct code_head){
		.qualname = word_at(bytes, at->code_qualname),
		.filename = word_at(bytes, at->code_filename),
		.linetable = word_at(bytes, at->code_linetable),
		.names = word_at(bytes, CODE_NAMES),
		.instructions = word_at(bytes, OBJECT_SIZE),
		.flags = int_at(bytes, CODE_FLAGS),
		.first_line = int_at(bytes, at->code_firstlineno),
		.first_traceable = int_at(bytes, at->code_bytecode - CODE_FIRST_TRACEABLE_FROM_END),
		.version = at->code_version ? int_at(bytes, at->code_version) : 0,
		.frame_bytes = words * sizeof(uint64_t),
	};
	return true;
}

static bool is_settled(const struct codes *codes, const struct code *code)
{
	return code->origin != ORIGIN_OWN && code->checks >= CHECKS_TO_SETTLE &&
	       (codes->round + code->serial) % ROUNDS_BETWEEN_CHECKS;
}

/* Reads its names and lines, and starts afresh unless they are the known ones. */
static bool load(struct codes *codes, struct code *code, const struct code_head *head,
		 bool is_alike)
{
	char function[LONGEST_RUNTIME_NAME], file[LONGEST_PATH];
	SCOPED(vector_release) byte_vector lines = { 0 };
	if (!python_text(codes->heap, head->qualname, function, sizeof(function)) ||
	    !python_text(codes->heap, head->filename, file, sizeof(file)) ||
	    !python_bytes(codes->heap, head->linetable, LONGEST_LINETABLE, &lines))
		return false;
	if (is_alike && strcmp(function, code->function) == 0 && strcmp(file, code->file) == 0 &&
	    lines.count == code->linetable.count &&
	    memcmp(lines.items, code->linetable.items, lines.count) == 0)
		return true;
	code_clear(code);
	*code = (struct code){ *head,
			       ++codes->serials,
			       .function = text_copy(function),
			       .file = text_copy(file),
			       .linetable = lines,
			       .origin = origin_of(codes, file) };
	codes->bytes += sizeof(*code) + strlen(function) + strlen(file) + lines.capacity;
	lines.items = NULL;
	return true;
}

static struct code *cached(const struct codes *codes, uint64_t address)
{
	uint32_t index = map_get(&codes->by_address, address);
	return index == NO_INDEX ? NULL : codes->all.items[index];
}

struct code *python_code_find(struct codes *codes, uint64_t address)
{
	struct code *code = cached(codes, address);
	if (code && code->serial && code->checked_round == codes->round)
		return code;
	struct code_head head;
	if (codes->bytes > 2 * (size_t)MOST_CACHED_BYTES || !read_head(codes->heap, address, &head))
		return NULL;
	if (!code) {
		code = *MAP_ITEM(&codes->by_address, &codes->all, address, NEW(struct code));
		codes->bytes += sizeof(*code);
	}
	/*
	 * From 3.12 on, each new object has a new version. Before, a new one can be the same in all
	 * members, since its strings take the places of the old one's too.
	 */
	bool is_alike = code->serial && memcmp(&head, &code->head, sizeof(head)) == 0,
	     is_same = is_alike && (head.version || is_settled(codes, code));
	if (!is_same && !load(codes, code, &head, is_alike))
		return NULL;
	code->checked_round = codes->round;
	code->checks += code->checks < CHECKS_TO_SETTLE;
	return code;
}

bool python_code_remains(struct codes *codes, uint64_t address, uint64_t serial)
{
	const struct code *code = cached(codes, address);
	if (!code || !is_settled(codes, code))
		code = python_code_find(codes, address);
	return code && code->serial == serial;
}

uint32_t python_code_frame(struct codes *codes, struct code *code, uint32_t instruction,
			   uint32_t flags)
{
	uint32_t frame = map_get(&code->sites, map_pair(instruction, flags));
	if (frame != NO_INDEX)
		return frame;
	uint32_t line = python_line(&code->linetable, code->head.first_line, instruction);
	frame = frame_table_add(codes->frames,
				(struct runtime_frame){ code->function, code->file, line,
							LANGUAGE_PYTHON, code->origin, flags });
	map_set(&code->sites, map_pair(instruction, flags), frame);
	codes->bytes += BYTES_A_SITE;
	return frame;
}

bool python_code_returns_at(struct codes *codes, struct code *code, uint64_t address)
{
	const struct layout *layout = &codes->heap->layout;
	uint32_t returns = map_get(&code->returns, address);
	if (returns != NO_INDEX)
		return returns;
	uint8_t unit[INSTRUCTION_BYTES];
	if (!remote_read(codes->heap->remote, address, unit, sizeof(unit)))
		return false;
	returns = (unit[0] == layout->return_value && !unit[1]) ||
		  (layout->return_const && unit[0] == layout->return_const);
	map_set(&code->returns, address, returns);
	codes->bytes += BYTES_A_SITE;
	return returns;
}

bool python_code_is_coroutine(const struct code *code)
{
	return code->head.flags & (CO_COROUTINE | CO_ITERABLE_COROUTINE | CO_ASYNC_GENERATOR);
}

bool python_code_runs_loop(const struct codes *codes, struct code *code)
{
	if (code->is_loop_known)
		return code->runs_loop;
	/* A native loop has no frames, so its tasks seem to be called by whoever started it. */
	code->runs_loop = (code->origin == ORIGIN_STANDARD && strstr(code->file, "/asyncio/")) ||
			  python_tuple_has(codes->heap, code->head.names, "run_until_complete") ||
			  python_tuple_has(codes->heap, code->head.names, "run_forever");
	code->is_loop_known = !remote_is_spent(codes->heap->remote);
	return code->runs_loop;
}
