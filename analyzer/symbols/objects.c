#include "analyzer/symbols/objects.h"

#include "analyzer/symbols/go_symbols.h"
#include "analyzer/symbols/mini_debug.h"
#include "analyzer/symbols/search.h"
#include "analyzer/symbols/unwind_tables.h"
#include "common/keys.h"
#include "common/names.h"

bool object_name_is_runtime(const char *name)
{
	static const char *const starts[] = {
		"libc.so",    "libc-2.",   "libc.musl", "libpthread.so", "libpthread-2.",
		"librt.so",   "librt-2.",  "ld-linux",  "ld-2.",         "ld-musl",
		"libstdc++.", "libc++.so", "libc++abi", "libgcc_s.",     "[vdso]",
	};
	ARRAY_EACH(start, starts)
		if (text_starts_with(name, *start))
			return true;
	return false;
}

static void link_duplicates(struct objects *objects)
{
	SCOPED(names_release) struct names texts = { 0 };
	SCOPED(keys_release) struct keys files = { 0 };
	SCOPED(vector_release) VECTOR(struct object *) latest = { 0 };
	VECTOR_EACH(object, &objects->all) {
		const struct recorded_object *file = object->recorded;
		/* The vDSO's time is only that of the recorder's copy. */
		bool goes_by_time = !*file->build_id && *file->path == '/';
		struct key key = KEY(names_number(&texts, span_of(file->path)),
				     names_number(&texts, span_of(file->build_id)), file->size,
				     file->inode, goes_by_time ? file->modified_ns : 0);
		struct object **before = KEYED_ITEM(&files, &latest, key, object);
		if (*before != object)
			(*before)->next_duplicate = object->number;
		object->first_duplicate = (*before)->first_duplicate;
		*before = object;
	}
}

void objects_init(struct objects *objects, const struct samples_file *file, int recording_fd,
		  const word_vector *folders)
{
	*objects = (struct objects){ .recording_fd = recording_fd, .folders = folders };
	VECTOR_EACH(recorded, &file->objects) {
		const char *slash = strrchr(recorded->path, '/');
		struct object object = { .recorded = recorded,
					 .owner = objects,
					 .number = objects->all.count,
					 .first_duplicate = objects->all.count,
					 .next_duplicate = NO_INDEX,
					 .name = slash ? slash + 1 : recorded->path };
		object.is_runtime = object_name_is_runtime(object.name);
		VECTOR_PUSH(&objects->all, object);
	}
	link_duplicates(objects);
}

struct object *objects_find(const struct objects *objects, uint32_t number)
{
	if (number >= objects->all.count)
		return NULL;
	return &objects->all.items[objects->all.items[number].first_duplicate];
}

void objects_release(struct objects *objects)
{
	VECTOR_EACH(object, &objects->all) {
		free(object->functions.items);
		free(object->globals.items);
		dwarf_cfi_end(object->eh_frame);
		dwarf_end(object->dwarf);
		binary_close(object->code.binary);
		binary_close(object->debug.binary);
		binary_close(object->mini_debug);
	}
	map_release(&objects->relevant_pids);
	fetcher_free(objects->fetcher);
	free(objects->all.items);
}

/* True the first time only. */
static bool first_time(bool *done)
{
	bool was_done = *done;
	*done = true;
	return !was_done;
}

const struct binary *object_binary(struct object *object)
{
	if (first_time(&object->code.was_sought))
		search_binary(object);
	return object->code.binary;
}

const struct binary *object_debug_file(struct object *object)
{
	if (first_time(&object->debug.was_sought) && object_binary(object) &&
	    !binary_has_section(object->code.binary, ".debug_info"))
		search_debug_file(object);
	return object->debug.binary;
}

static const struct binary *described_by(struct object *object)
{
	return object_debug_file(object) ?: object_binary(object);
}

Dwarf *object_dwarf(struct object *object)
{
	if (first_time(&object->tried_dwarf) && described_by(object))
		object->dwarf = dwarf_begin_elf(described_by(object)->elf, DWARF_C_READ, NULL);
	return object->dwarf;
}

static Dwarf_CFI *debug_frame_of(struct object *object)
{
	/* Opening the debug information unpacks all of it, so look before doing that. */
	if (first_time(&object->tried_debug_frame) &&
	    binary_has_section(described_by(object), ".debug_frame") && object_dwarf(object) &&
	    debug_frame_is_safe(described_by(object)))
		object->debug_frame = dwarf_getcfi(object->dwarf);
	return object->debug_frame;
}

Dwarf_Frame *object_frame(struct object *object, uint64_t address)
{
	if (first_time(&object->tried_eh_frame) && object_binary(object) &&
	    eh_frame_is_safe(object->code.binary))
		object->eh_frame = dwarf_getcfi_elf(object->code.binary->elf);
	Dwarf_Frame *frame = NULL;
	if (dwarf_cfi_addrframe(object->eh_frame, address, &frame) == 0 ||
	    dwarf_cfi_addrframe(debug_frame_of(object), address, &frame) == 0)
		return frame;
	return NULL;
}

/* It has only what .dynsym lacks, and a full table has all of that. */
static const struct binary *mini_debug_of(struct object *object)
{
	if (first_time(&object->tried_mini_debug) && object_binary(object) &&
	    !binary_has_section(described_by(object), ".symtab"))
		object->mini_debug = mini_debug_open(object->code.binary);
	return object->mini_debug;
}

static void read_symbols(struct object *object, symbol_table *table, bool functions)
{
	symbol_table_add(table, object_binary(object), functions);
	symbol_table_add(table, object_debug_file(object), functions);
	symbol_table_add(table, mini_debug_of(object), functions);
	if (functions)
		go_symbols_add(table, object_binary(object));
	symbol_table_sort(table);
}

const struct symbol *object_function(struct object *object, uint64_t address)
{
	if (first_time(&object->has_functions))
		read_symbols(object, &object->functions, true);
	const struct symbol *symbol = symbol_table_below(&object->functions, address);
	if (!symbol || address - symbol->address < GREATER(symbol->size, 1))
		return symbol;
	/* Hand-written code may give no size; the unwinding tables then show where it belongs. */
	bool is_within = !symbol->size &&
			 binary_function_start(object->code.binary, address) == symbol->address;
	return is_within ? symbol : NULL;
}

const struct symbol *object_global(struct object *object, uint64_t address)
{
	if (!object_binary(object) || !binary_holds(object->code.binary, address))
		return NULL;
	if (first_time(&object->has_globals))
		read_symbols(object, &object->globals, false);
	const struct symbol *symbol = symbol_table_below(&object->globals, address);
	return symbol && address - symbol->address < symbol->size ? symbol : NULL;
}

bool object_address(struct object *object, uint64_t offset, uint64_t *address_out)
{
	const struct binary *binary = object_binary(object);
	const GElf_Phdr *segment = binary ? binary_code_segment(binary, offset, 1) : NULL;
	if (segment)
		*address_out = offset - segment->p_offset + segment->p_vaddr;
	return segment != NULL;
}

char *object_trouble(const struct object *object)
{
	if (!object->has_changed)
		return text_format("cannot be read (%s)", strerror(object->open_errno));
	if (!*object->recorded->build_id && !object->recorded->size)
		return text_copy(
			"may not be the recorded file, of which the trace has no build-id");
	return text_format(
		"has changed since it was recorded, or was a container's (its %s differs)",
		*object->recorded->build_id ? "build-id" : "size or time");
}
