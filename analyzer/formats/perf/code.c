#include "analyzer/formats/perf/code.h"

#include <stdlib.h>

enum {
	KERNEL_PID = -1,
	BUILD_ID_BYTES = 20,
	MISC_HAS_BUILD_ID = 1 << 14,
	MISC_BUILD_ID_IS_SIZED = 1 << 15,
};

struct loader {
	struct perf_code *code;
	struct map build_id_by_path;
	struct keys objects;
};

static const char *keep_hexadecimal(struct perf_code *code, const char *bytes, size_t length)
{
	char text[2 * BUILD_ID_BYTES + 1] = "";
	for (size_t i = 0; i < LESSER(length, BUILD_ID_BYTES); i++)
		snprintf(text + 2 * i, 3, "%02x", (unsigned char)bytes[i]);
	return names_keep(&code->strings, span_of(text));
}

static void read_build_ids(struct loader *loader)
{
	struct perf_code *code = loader->code;
	struct span list = code->file->features[FEATURE_BUILD_ID];
	for (struct bytes bytes = bytes_of(list, code->file->big_endian); bytes_left(&bytes);) {
		bytes_number(&bytes, 4);
		bool is_sized = bytes_number(&bytes, 2) & MISC_BUILD_ID_IS_SIZED;
		struct bytes entry = bytes_of(
			bytes_take(&bytes, bytes_number(&bytes, 2) - PERF_RECORD_HEADER_BYTES),
			false);
		bytes_number(&entry, 4);
		struct span id = bytes_take(&entry, BUILD_ID_BYTES + 4),
			    path = bytes_string(&entry);
		if (entry.overrun)
			return;
		const char *text = keep_hexadecimal(code, id.data,
						    is_sized ? (uint8_t)id.data[BUILD_ID_BYTES]
							     : BUILD_ID_BYTES);
		map_set(&loader->build_id_by_path, names_number(&code->strings, path),
			names_number(&code->strings, span_of(text)));
	}
}

static bool is_anonymous(struct span path)
{
	return !path.length || SPAN_BEGINS(path, "//anon") || SPAN_BEGINS(path, "/dev/zero") ||
	       SPAN_BEGINS(path, "/anon_hugepage") || SPAN_BEGINS(path, "[anon") ||
	       SPAN_BEGINS(path, "[heap") || SPAN_BEGINS(path, "[stack");
}

static uint32_t object_of(struct loader *loader, const struct perf_record *record,
			  const struct perf_mapping *mapping)
{
	struct perf_code *code = loader->code;
	if (is_anonymous(mapping->path))
		return NO_INDEX;
	uint32_t path = names_number(&code->strings, SPAN_BEGINS(mapping->path, PERF_KERNEL_NAME)
							     ? span_of(PERF_KERNEL_NAME)
							     : mapping->path);
	uint32_t listed = map_get(&loader->build_id_by_path, path);
	struct recorded_object object = { .path = code->strings.texts.items[path],
					  .copy = "",
					  .build_id = listed == NO_INDEX
							      ? ""
							      : code->strings.texts.items[listed] };
	struct bytes inode = bytes_within(mapping->identity, 8, 8, code->file->big_endian);
	if (mapping->identity.length && record->misc & MISC_HAS_BUILD_ID)
		object.build_id = keep_hexadecimal(code, mapping->identity.data + 4,
						   (uint8_t)mapping->identity.data[0]);
	else
		object.inode = bytes_number(&inode, 8);
	struct key key =
		KEY(path, object.inode, names_number(&code->strings, span_of(object.build_id)));
	const struct recorded_object *kept =
		KEYED_ITEM(&loader->objects, &code->table.objects, key, object);
	return kept - code->table.objects.items;
}

static void add_mapping(struct loader *loader, const struct perf_record *record,
			struct recorded_change change)
{
	struct perf_code *code = loader->code;
	struct perf_mapping mapping;
	if (!perf_mapping_parse(code->file, record, &mapping))
		return;
	uint16_t mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
	change.pid = mode == PERF_RECORD_MISC_KERNEL || mode == PERF_RECORD_MISC_GUEST_KERNEL
			     ? KERNEL_PID
			     : mapping.pid;
	change.object = object_of(loader, record, &mapping);
	change.start = mapping.start;
	change.length = LESSER(mapping.length, UINT64_MAX - mapping.start);
	change.offset = change.object == NO_INDEX ? 0 : mapping.offset;
	/* In place of an offset, the kernel's has the address of a symbol; of old it started at 0.
	 */
	if (SPAN_BEGINS(mapping.path, PERF_KERNEL_NAME)) {
		uint64_t below = mapping.offset - change.start < change.length
					 ? mapping.offset - change.start
					 : 0;
		change.start += below;
		change.length -= below;
		change.offset = 0;
		size_t skip = strlen(PERF_KERNEL_NAME);
		code->kernel_symbol =
			names_keep(&code->strings, (struct span){ mapping.path.data + skip,
								  mapping.path.length - skip });
	}
	VECTOR_PUSH(&code->table.changes, change);
}

/* As in perf, an exec leaves the old mappings: a sample within it may still have their frames. */
static void add_change(struct loader *loader, const struct perf_record *record)
{
	const struct perf_file *file = loader->code->file;
	struct recorded_change change = { .time_ns = record->time_ns,
					  .sequence = record->whole.data - file->data.data };
	if (perf_is_mapping(record)) {
		add_mapping(loader, record, change);
	} else if (record->type == PERF_RECORD_FORK &&
		   !(record->misc & PERF_RECORD_MISC_FORK_EXEC)) {
		struct bytes body = bytes_of(record->body, file->big_endian);
		change.kind = CHANGE_FORK;
		change.pid = (int32_t)bytes_number(&body, 4);
		change.parent_pid = (int32_t)bytes_number(&body, 4);
		VECTOR_PUSH(&loader->code->table.changes, change);
	}
}

void perf_code_load(struct perf_code *code, const struct perf_file *file)
{
	*code = (struct perf_code){ .file = file };
	struct loader loader = { .code = code };
	read_build_ids(&loader);
	VECTOR_EACH(change, &file->changes) {
		struct perf_record record;
		perf_run_load(file, change, &record);
		add_change(&loader, &record);
	}
	map_release(&loader.build_id_by_path);
	keys_release(&loader.objects);
	spaces_init(&code->spaces, &code->table);
	VECTOR_EACH(change, &code->table.changes)
		if (change->kind == CHANGE_MAP &&
		    strcmp(perf_code_path(code, change), PERF_KERNEL_NAME) == 0)
			code->kernel = change;
}

void perf_code_release(struct perf_code *code)
{
	spaces_release(&code->spaces);
	free(code->table.objects.items);
	free(code->table.changes.items);
	names_release(&code->strings);
}

const struct recorded_change *perf_code_find(const struct perf_code *code, int32_t pid,
					     int64_t time_ns, uint64_t address)
{
	const struct recorded_change *own =
		address >> 63 ? NULL
			      : view_mapping(spaces_view(&code->spaces, pid, time_ns), address);
	own = own ?: view_mapping(spaces_view(&code->spaces, KERNEL_PID, time_ns), address);
	/* The vsyscall page is a process's, at an address of the kernel. */
	return own || !(address >> 63)
		       ? own
		       : view_mapping(spaces_view(&code->spaces, pid, time_ns), address);
}

const char *perf_code_path(const struct perf_code *code, const struct recorded_change *mapping)
{
	return mapping->object == NO_INDEX ? "[anon]"
					   : code->table.objects.items[mapping->object].path;
}
