#include "analyzer/symbols/binary.h"

#include <dwarf.h>
#include <elfutils/libdwelf.h>
#include <errno.h>
#include <fcntl.h>

enum {
	INDEX_HEADER_SIZE = 12,
	MAX_BUILD_ID_SIZE = 64,
};

int open_regular(int folder_fd, const char *path, int flags, struct stat *status_out)
{
	if (fstatat(folder_fd, path, status_out, 0) != 0)
		return -1;
	errno = ENOEXEC;
	if (!S_ISREG(status_out->st_mode))
		return -1;
	AUTO(close)
	int fd = openat(folder_fd, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY | flags);
	if (fd < 0 || fstat(fd, status_out) != 0 || !S_ISREG(status_out->st_mode))
		return -1;
	return take_fd(&fd);
}

static char *read_build_id(Elf *elf)
{
	const void *bytes = NULL;
	ssize_t size = dwelf_elf_gnu_build_id(elf, &bytes);
	char *text = text_copy("");
	for (ssize_t i = 0; i < size && i < MAX_BUILD_ID_SIZE; i++)
		text_append(&text, "%02x", ((const uint8_t *)bytes)[i]);
	return text;
}

struct span binary_index_entries(struct span index)
{
	const uint8_t *header = (const uint8_t *)index.data;
	if (index.length < INDEX_HEADER_SIZE || header[0] != 1 ||
	    header[1] != (DW_EH_PE_pcrel | DW_EH_PE_sdata4) || header[2] != DW_EH_PE_udata4 ||
	    header[3] != (DW_EH_PE_datarel | DW_EH_PE_sdata4))
		return (struct span){ 0 };
	uint32_t count;
	memcpy(&count, header + 8, sizeof(count));
	return (struct span){ index.data + INDEX_HEADER_SIZE,
			      LESSER((uint64_t)count * INDEX_ENTRY_SIZE,
				     index.length - INDEX_HEADER_SIZE) };
}

static void read_segments(struct binary *binary)
{
	GElf_Phdr segment;
	for (int i = 0; gelf_getphdr(binary->elf, i, &segment); i++) {
		if (segment.p_offset > binary->bytes.length ||
		    segment.p_filesz > binary->bytes.length - segment.p_offset)
			continue;
		if (segment.p_type == PT_LOAD)
			VECTOR_PUSH(&binary->segments, segment);
		if (segment.p_type != PT_GNU_EH_FRAME)
			continue;
		binary->function_starts = binary_index_entries(
			(struct span){ binary->bytes.data + segment.p_offset, segment.p_filesz });
		binary->starts_base = segment.p_vaddr;
	}
}

/* Closes it, unless libelf has accepted it. */
static struct binary *finish_opening(struct binary *binary)
{
	if (elf_kind(binary->elf) == ELF_K_ELF)
		binary->bytes.data = elf_rawfile(binary->elf, &binary->bytes.length);
	if (!binary->bytes.data) {
		binary_close(binary);
		errno = ENOEXEC;
		return NULL;
	}
	binary->build_id = read_build_id(binary->elf);
	read_segments(binary);
	return binary;
}

struct binary *binary_open(int folder_fd, const char *path, int flags)
{
	struct stat status;
	int fd = open_regular(folder_fd, path, flags, &status);
	if (fd < 0)
		return NULL;
	struct binary *binary = NEW(struct binary);
	elf_version(EV_CURRENT);
	*binary = (struct binary){ .fd = fd, .status = status };
	binary->elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
	return finish_opening(binary);
}

struct binary *binary_of_image(char *image, size_t size)
{
	struct binary *binary = NEW(struct binary);
	elf_version(EV_CURRENT);
	*binary = (struct binary){ .fd = -1, .image = image, .elf = elf_memory(image, size) };
	return finish_opening(binary);
}

void binary_close(struct binary *binary)
{
	if (!binary)
		return;
	elf_end(binary->elf);
	if (binary->fd >= 0)
		close(binary->fd);
	free(binary->image);
	free(binary->build_id);
	free(binary->segments.items);
	free(binary);
}

const char *binary_section_name(const struct binary *binary, Elf_Scn *section,
				GElf_Shdr *header_out)
{
	size_t names;
	*header_out = (GElf_Shdr){ 0 };
	if (elf_getshdrstrndx(binary->elf, &names) != 0 || !names ||
	    !gelf_getshdr(section, header_out))
		return "";
	return elf_strptr(binary->elf, names, header_out->sh_name) ?: "";
}

bool binary_has_section(const struct binary *binary, const char *name)
{
	GElf_Shdr header;
	for (Elf_Scn *section = NULL; binary && (section = elf_nextscn(binary->elf, section));)
		if (strcmp(binary_section_name(binary, section, &header), name) == 0 &&
		    header.sh_type != SHT_NOBITS)
			return true;
	return false;
}

const GElf_Phdr *binary_code_segment(const struct binary *binary, uint64_t offset, uint64_t length)
{
	VECTOR_EACH(segment, &binary->segments)
		if ((segment->p_flags & PF_X) && (offset - segment->p_offset < segment->p_filesz ||
						  segment->p_offset - offset < length))
			return segment;
	return NULL;
}

bool binary_holds(const struct binary *binary, uint64_t address)
{
	VECTOR_EACH(segment, &binary->segments)
		if (address - segment->p_vaddr < segment->p_memsz)
			return true;
	return false;
}

const uint8_t *binary_bytes(const struct binary *binary, uint64_t address, size_t length)
{
	VECTOR_EACH(segment, &binary->segments) {
		uint64_t within = address - segment->p_vaddr;
		if (within < segment->p_filesz && length <= segment->p_filesz - within)
			return (const uint8_t *)binary->bytes.data + segment->p_offset + within;
	}
	return NULL;
}

uint64_t binary_function_start(const struct binary *binary, uint64_t address)
{
	uint64_t found = 0;
	size_t low = 0, high = binary->function_starts.length / INDEX_ENTRY_SIZE;
	while (low < high) {
		size_t middle = (low + high) / 2;
		int32_t distance;
		memcpy(&distance, binary->function_starts.data + middle * INDEX_ENTRY_SIZE,
		       sizeof(distance));
		uint64_t start = binary->starts_base + distance;
		if (start <= address) {
			found = start;
			low = middle + 1;
		} else {
			high = middle;
		}
	}
	return found;
}
