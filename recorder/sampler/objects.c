#include "recorder/sampler/objects.h"

#include <elf.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "common/units.h"
#include "recorder/sampler/build_id.h"
#include "recorder/tasks.h"

#define VDSO "[vdso]"
#define DELETED " (deleted)"

enum {
	MAX_REMEMBERED = 32 << 10,
	MAX_HELD = 2048,
	MAX_RANGES = 16 << 10,
};

static int64_t modified_ns(const struct stat *status)
{
	return (int64_t)((uint64_t)status->st_mtim.tv_sec * SECOND + status->st_mtim.tv_nsec);
}

int open_for_reading(int handle)
{
	AUTO(free) char *path = text_format("/proc/self/fd/%d", handle);
	return open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
}

static int open_if_inode(const char *path, uint64_t inode)
{
	AUTO(close) int handle = open(path, O_PATH | O_CLOEXEC);
	struct stat status;
	if (handle < 0 || fstat(handle, &status) != 0 || !S_ISREG(status.st_mode) ||
	    status.st_ino != inode)
		return -1;
	return open_for_reading(handle);
}

/* Every 64-bit process has the same vDSO as ours. Its section headers come last. */
static int open_vdso(void)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel gives the address as a number. */
	const Elf64_Ehdr *image = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
	if (!image || image->e_ident[EI_CLASS] != ELFCLASS64)
		return -1;
	size_t size = image->e_shoff + (size_t)image->e_shnum * image->e_shentsize;
	AUTO(close) int fd = memfd_create("vdso", MFD_CLOEXEC);
	return fd >= 0 && write(fd, image, size) == (ssize_t)size ? take_fd(&fd) : -1;
}

int open_mapped(const struct mapping *mapping)
{
	if (strcmp(mapping->path, VDSO) == 0)
		return open_vdso();
	int32_t tid = process_living_thread(mapping->pid);
	AUTO(free)
	char *mapped = text_format("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, tid, mapping->start,
				   mapping->start + mapping->length);
	AUTO(free) char *rooted = text_format("/proc/%d/root%s", tid, mapping->path);
	const char *paths[] = { mapped, rooted, mapping->path };
	int fd = -1;
	for (size_t i = 0; fd < 0 && i < ARRAY_SIZE(paths); i++)
		fd = open_if_inode(paths[i], mapping->inode);
	return fd;
}

static void hold(struct objects *objects, int *fd, uint64_t size)
{
	if (objects->held.count == MAX_HELD) {
		objects->not_held++;
		return;
	}
	map_set(&objects->held_indexes, objects->count, objects->held.count);
	VECTOR_PUSH(&objects->held,
		    (struct held_object){ objects->count, take_fd(fd), size, false });
}

/* here is what the path names for us. *remembered gets the number too, if it is to last. */
static uint32_t add_object(struct objects *objects, const struct mapping *mapping,
			   const struct stat *here, uint32_t *remembered)
{
	AUTO(close) int fd = open_mapped(mapping);
	struct stat status = { 0 };
	struct build_id id = { "" };
	if (fd >= 0 && (fstat(fd, &status) != 0 || !build_id_read(fd, &id)))
		return NO_INDEX;
	AUTO(free) char *path = text_copy(mapping->path);
	char *mark = strstr(path, DELETED);
	if (mark && strcmp(mark, DELETED) == 0)
		*mark = '\0';
	output_object(objects->output, path, id.text, status.st_size, modified_ns(&status));
	bundle_note_object(objects->bundle, objects->count, fd, status.st_size);

	/* A file that could not be opened gets another try when it is next mapped. */
	if (fd >= 0)
		*remembered = objects->count;
	if (fd >= 0 && (status.st_dev != here->st_dev || status.st_ino != here->st_ino))
		hold(objects, &fd, status.st_size);
	return objects->count++;
}

static uint32_t *remembered_number(struct objects *objects, const struct mapping *mapping,
				   const struct stat *here)
{
	if (objects->numbers.count == MAX_REMEMBERED) {
		keys_release(&objects->files);
		objects->numbers.count = 0;
	}
	SCOPED(vector_release) byte_vector file = { 0 };
	fields_put_number(&file, mapping->device);
	fields_put_number(&file, mapping->inode);
	/* A rebuilt program often gets the inode of the old one. */
	fields_put_number(&file, modified_ns(here));
	fields_put_text(&file, mapping->path);
	struct key key = { file.items, file.count };
	return KEYED_ITEM(&objects->files, &objects->numbers, key, NO_INDEX);
}

static uint32_t object_of(struct objects *objects, const struct mapping *mapping)
{
	bool is_file = mapping->path[0] == '/' && mapping->inode;
	if (!is_file && (strcmp(mapping->path, VDSO) != 0 || mapping->start <= UINT32_MAX))
		return NO_INDEX;
	struct stat here = { 0 };
	if (is_file && stat(mapping->path, &here) != 0)
		here = (struct stat){ 0 };
	uint32_t *number = remembered_number(objects, mapping, &here);
	return *number != NO_INDEX ? *number : add_object(objects, mapping, &here, number);
}

static void watch_range(struct objects *objects, const struct mapping *mapping, uint32_t index)
{
	struct held_object *held = &objects->held.items[index];
	held->is_needed |= objects->ranges.count == MAX_RANGES || strcmp(mapping->path, VDSO) == 0;
	if (held->is_needed)
		return;
	VECTOR_PUSH(&objects->ranges,
		    (struct held_range){ mapping->start, mapping->start + mapping->length, index });
	objects->ranges_are_sorted = false;
}

bool objects_map(struct objects *objects, const struct mapping *mapping)
{
	uint32_t number = object_of(objects, mapping);
	OUTPUT_RECORD(objects->output, RECORD_MAP, mapping->time_ns, mapping->pid, mapping->start,
		      mapping->length, mapping->offset, (uint32_t)(number + 1));
	bundle_note_mapping(objects->bundle, mapping, number);
	uint32_t held = map_get(&objects->held_indexes, number);
	if (held != NO_INDEX)
		watch_range(objects, mapping, held);
	return number != NO_INDEX;
}

static int by_start(const void *left, const void *right)
{
	const struct held_range *a = left, *b = right;
	return COMPARE(a->start, b->start);
}

static int address_against_range(const void *key, const void *item)
{
	const struct held_range *range = item;
	uint64_t address = *(const uint64_t *)key;
	return address < range->start ? -1 : address >= range->end;
}

static void note_address(struct objects *objects, uint64_t address)
{
	for (const struct held_range *found;
	     (found = bsearch(&address, objects->ranges.items, objects->ranges.count,
			      sizeof(*found), address_against_range));) {
		uint32_t held = found->held;
		objects->held.items[held].is_needed = true;
		size_t kept = 0;
		VECTOR_EACH(range, &objects->ranges)
			if (range->held != held)
				objects->ranges.items[kept++] = *range;
		objects->ranges.count = kept;
	}
}

/* Without unwinding, any word of the stack may be a return address. */
void objects_note_sample(struct objects *objects, const struct sample *sample)
{
	if (!objects->ranges.count || !sample->known_registers)
		return;
	if (!objects->ranges_are_sorted)
		VECTOR_SORT(&objects->ranges, by_start);
	objects->ranges_are_sorted = true;
	note_address(objects, sample->registers[REGISTER_PC]);
#ifdef __aarch64__
	if (sample_knows(sample, REGISTER_LINK))
		note_address(objects, code_address(sample->registers[REGISTER_LINK]));
#endif
	uint64_t word;
	for (size_t at = 0; at + sizeof(word) <= sample->stack.length; at += sizeof(word)) {
		memcpy(&word, sample->stack.data + at, sizeof(word));
		if (word)
			note_address(objects, code_address(word));
	}
}

size_t objects_copy(struct objects *objects)
{
	size_t missing = objects->not_held;
	VECTOR_EACH(held, &objects->held) {
		AUTO(free) char *name = text_format(FORMAT_OBJECT_FILE, held->number);
		if (held->is_needed && output_copy(objects->output, name, held->fd, held->size)) {
			OUTPUT_RECORD(objects->output, RECORD_COPY, held->number);
			bundle_note_copy(objects->bundle, held->number);
		} else {
			missing += held->is_needed;
		}
	}
	return missing + bundle_copy(objects->bundle, objects->output);
}

void objects_close(struct objects *objects)
{
	VECTOR_EACH(held, &objects->held)
		close(held->fd);
	bundle_free(objects->bundle);
	free(objects->held.items);
	free(objects->ranges.items);
	keys_release(&objects->files);
	free(objects->numbers.items);
	map_release(&objects->held_indexes);
	*objects = (struct objects){ 0 };
}

bool mapping_parse(char *line, struct mapping *mapping)
{
	line[strcspn(line, "\n")] = '\0';
	char *at = line;
	mapping->start = strtoull(at, &at, 16);
	mapping->length = *at ? strtoull(at + 1, &at, 16) - mapping->start : 0;
	if (strlen(at) < 6 || at[3] != 'x' || mapping->start > INT64_MAX)
		return false;
	mapping->offset = strtoull(at + 5, &at, 16);
	unsigned major = strtoul(at, &at, 16), minor = *at ? strtoul(at + 1, &at, 16) : 0;
	mapping->device = makedev(major, minor);
	mapping->inode = strtoull(at, &at, 10);
	mapping->path = at + strspn(at, " ");
	return true;
}
