#include "analyzer/symbols/search.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <fcntl.h>

#include "common/units.h"

#define SYSTEM_DEBUG_FOLDER "/usr/lib/debug"

struct search {
	struct object *object;
	struct sought_file *file;
	bool (*accepts)(const struct object *object, const struct binary *found, bool is_copy);
};

/* Returns whether there was an ELF file to look at. */
static bool consider(const struct search *search, const char *path, bool is_copy)
{
	if (search->file->binary)
		return false;
	struct binary *found =
		is_copy ? binary_open(search->object->owner->recording_fd, path, O_NOFOLLOW)
			: binary_open(AT_FDCWD, path, 0);
	if (!found)
		return false;
	if (search->accepts(search->object, found, is_copy))
		*search->file = (struct sought_file){ found, true, is_copy };
	else
		binary_close(found);
	return true;
}

PRINTF(2) static void try_path(const struct search *search, const char *format, ...)
{
	AUTO(free) char *path = TEXT_FORMAT_ARGUMENTS(format);
	consider(search, path, false);
}

PRINTF(2) static void try_copy(const struct search *search, const char *format, ...)
{
	AUTO(free) char *name = TEXT_FORMAT_ARGUMENTS(format);
	if (!strchr(name, '/'))
		consider(search, name, true);
}

static bool is_build_id(const char *id)
{
	return strlen(id) > 2 && !id[strspn(id, "0123456789abcdef")];
}

static void try_servers(const struct search *search, enum fetched_kind kind)
{
	const struct object *object = search->object;
	const struct recorded_object *recorded = object->recorded;
	if (search->file->binary || !object->owner->fetcher || !object->is_relevant ||
	    *recorded->path != '/' || !is_build_id(recorded->build_id))
		return;
	AUTO(free)
	char *path = fetcher_find(object->owner->fetcher, kind, recorded->build_id, recorded->path);
	if (path)
		consider(search, path, false);
}

static void try_build_id(const struct search *search, const char *folder, const char *ending)
{
	const char *id = search->object->recorded->build_id;
	if (is_build_id(id))
		try_path(search, "%s/.build-id/%.2s/%s%s", folder, id, id + 2, ending);
}

static bool is_the_binary(const struct object *object, const struct binary *found, bool is_copy)
{
	const struct recorded_object *recorded = object->recorded;
	/* A debug file has the same build-id, but no code. */
	if (!binary_code_segment(found, 0, UINT64_MAX) ||
	    (binary_has_section(found, ".debug_info") && !binary_has_section(found, ".text")))
		return false;
	if (*recorded->build_id)
		return strcmp(recorded->build_id, found->build_id) == 0;
	if (recorded->inode)
		return recorded->inode == found->status.st_ino;
	struct timespec modified = found->status.st_mtim;
	return (uint64_t)found->status.st_size == recorded->size &&
	       (is_copy || (modified.tv_sec == recorded->modified_ns / SECOND &&
			    modified.tv_nsec == recorded->modified_ns % SECOND));
}

/* A copy in the recording can bear the number of any of the object's duplicates. */
static void try_copies(const struct search *search, bool of_debug_file)
{
	const struct object *all = search->object->owner->all.items;
	for (uint32_t i = search->object->number; i != NO_INDEX; i = all[i].next_duplicate) {
		if (!of_debug_file)
			try_copy(search, "%s", all[i].recorded->copy);
		try_copy(search, of_debug_file ? FORMAT_DEBUG_FILE : FORMAT_OBJECT_FILE, i);
	}
}

void search_binary(struct object *object)
{
	const struct search search = { object, &object->code, is_the_binary };
	const char *path = object->recorded->path;
	try_copies(&search, false);
	errno = ENOENT;
	object->has_changed =
		*path == '/' && consider(&search, path, false) && !object->code.binary;
	object->open_errno = errno;
	VECTOR_EACH(folder, object->owner->folders) {
		try_path(&search, "%s/%s", *folder, object->name);
		try_path(&search, "%s/%s", *folder, path);
		try_build_id(&search, *folder, "");
	}
	try_servers(&search, FETCH_BINARY);
}

/* The checksum in .gnu_debuglink: the common CRC-32. */
static uint32_t link_checksum(struct span bytes)
{
	uint32_t table[256], sum = UINT32_MAX;
	for (uint32_t i = 0; i < ARRAY_SIZE(table); i++) {
		table[i] = i;
		for (int bit = 0; bit < 8; bit++)
			table[i] = table[i] >> 1 ^ (table[i] & 1 ? 0xedb88320 : 0);
	}
	for (size_t i = 0; i < bytes.length; i++)
		sum = sum >> 8 ^ table[(uint8_t)(sum ^ (uint8_t)bytes.data[i])];
	return ~sum;
}

static bool is_the_debug_file(const struct object *object, const struct binary *found, bool is_copy)
{
	(void)is_copy;
	const struct binary *binary = object->code.binary;
	if (!binary_has_section(found, ".debug_info") &&
	    (!binary_has_section(found, ".symtab") || binary_has_section(binary, ".symtab")))
		return false;
	if (*binary->build_id)
		return strcmp(binary->build_id, found->build_id) == 0;
	GElf_Word checksum;
	return dwelf_elf_gnu_debuglink(binary->elf, &checksum) &&
	       checksum == link_checksum(found->bytes);
}

static void try_debug_link(const struct search *search)
{
	const struct object *object = search->object;
	GElf_Word checksum;
	const char *link = dwelf_elf_gnu_debuglink(object->code.binary->elf, &checksum);
	if (!link || strchr(link, '/'))
		return;
	const char *path = object->recorded->path;
	int folder_length = (int)(object->name - path);
	try_path(search, "%.*s%s", folder_length, path, link);
	try_path(search, "%.*s.debug/%s", folder_length, path, link);
	try_path(search, SYSTEM_DEBUG_FOLDER "%.*s%s", folder_length, path, link);
	VECTOR_EACH(folder, object->owner->folders)
		try_path(search, "%s/%s", *folder, link);
}

void search_debug_file(struct object *object)
{
	const struct search search = { object, &object->debug, is_the_debug_file };
	try_copies(&search, true);
	VECTOR_EACH(folder, object->owner->folders) {
		try_build_id(&search, *folder, ".debug");
		try_path(&search, "%s/%s.debug", *folder, object->name);
		try_path(&search, "%s/%s", *folder, object->name);
		try_path(&search, "%s/%s", *folder, object->recorded->path);
	}
	try_build_id(&search, SYSTEM_DEBUG_FOLDER, ".debug");
	try_debug_link(&search);
	/* Lines are not looked up in the C and C++ libraries, so their names are enough. */
	const struct binary *binary = object->code.binary;
	if (!object->is_runtime || !(binary_has_section(binary, ".symtab") ||
				     binary_has_section(binary, ".gnu_debugdata")))
		try_servers(&search, FETCH_DEBUG_FILE);
}
