/* One ELF file. Nothing in it is trusted. */
#pragma once

#include <gelf.h>
#include <sys/stat.h>

#include "common/text.h"

enum {
	/* In .eh_frame_hdr: the distances to a function and to its unwinding rules. */
	INDEX_ENTRY_SIZE = 8
};

struct binary {
	int fd; /* Or -1, and then it owns the image. */
	char *image;
	Elf *elf;
	struct stat status;
	struct span bytes;           /* The whole file. */
	char *build_id;              /* In hexadecimal; empty if it has none. */
	VECTOR(GElf_Phdr) segments;  /* Those that are loaded. */
	struct span function_starts; /* The sorted table of .eh_frame_hdr, or empty. */
	uint64_t starts_base;        /* The address that its entries count from. */
};

/* Opens nothing but a regular file, since opening a pipe or a device can wait or act. Or -1. */
int open_regular(int folder_fd, const char *path, int flags, struct stat *status_out);

/* NULL, with errno set, unless path is a regular ELF file. flags are added to open(2)'s. */
struct binary *binary_open(int folder_fd, const char *path, int flags);
/* Takes over the image, which is from malloc. NULL unless that is an ELF file. */
struct binary *binary_of_image(char *image, size_t size);
void binary_close(struct binary *binary);
DEFINE_AUTO(struct binary, binary_close)

/* Empty if it has none. */
const char *binary_section_name(const struct binary *binary, Elf_Scn *section,
				GElf_Shdr *header_out);
/* Those of an .eh_frame_hdr. No data unless it is in the one form that every linker writes. */
struct span binary_index_entries(struct span index);
bool binary_has_section(const struct binary *binary, const char *name);
/* The executable segment that overlaps this part of the file, or NULL. */
const GElf_Phdr *binary_code_segment(const struct binary *binary, uint64_t offset, uint64_t length);

/* Addresses here are the linker's, before the file is moved to its place in a process. */
bool binary_holds(const struct binary *binary, uint64_t address);
/* That many bytes of the file's content at the address, or NULL. */
const uint8_t *binary_bytes(const struct binary *binary, uint64_t address, size_t length);
/* The nearest start of a function at or below the address, by the unwinding tables; or 0. */
uint64_t binary_function_start(const struct binary *binary, uint64_t address);
