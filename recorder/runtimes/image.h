/* The file of a runtime, as one process has it mapped. Addresses are the process's. */
#pragma once

#include <gelf.h>

#include "common/text.h"

struct image {
	Elf *elf; /* It reads the file piecemeal: a mapping would fault if the file shrank. */
	int fd;
	uint64_t bias;    /* Added to the linker's addresses. */
	const char *path; /* As the process sees it. */
};

struct image_section {
	uint64_t address, size; /* 0 if there is none. */
};

/* Takes the descriptor. Its code at that offset is mapped at start. NULL unless it is 64-bit ELF.
 */
struct image *image_open(int fd, const char *path, uint64_t start, uint64_t offset);
void image_close(struct image *image);
DEFINE_AUTO(struct image, image_close)

/* From either table of symbols; 0 if there is none. Each call searches them through. */
uint64_t image_symbol(const struct image *image, const char *name);
typedef void symbol_visitor(void *context, const char *name, uint64_t address, uint64_t size);
/* Visits the defined symbols that begin so. One may come twice. */
void image_visit_symbols(const struct image *image, const char *prefix, symbol_visitor *visit,
			 void *context);
struct image_section image_section(const struct image *image, const char *name);
/* What the file has for those addresses, before any relocation. */
bool image_read(const struct image *image, uint64_t address, void *out, size_t size);
