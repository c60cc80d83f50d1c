#include "recorder/runtimes/image.h"

static bool find_bias(struct image *image, uint64_t start, uint64_t offset)
{
	GElf_Phdr segment;
	for (int i = 0; gelf_getphdr(image->elf, i, &segment); i++) {
		if (segment.p_type != PT_LOAD || !(segment.p_flags & PF_X) ||
		    offset >= segment.p_offset + segment.p_filesz)
			continue;
		image->bias = start - offset + segment.p_offset - segment.p_vaddr;
		return true;
	}
	return false;
}

struct image *image_open(int fd, const char *path, uint64_t start, uint64_t offset)
{
	elf_version(EV_CURRENT);
	AUTO(image_close) struct image *image = NEW(struct image);
	*image = (struct image){ elf_begin(fd, ELF_C_READ, NULL), fd, .path = path };
	return gelf_getclass(image->elf) == ELFCLASS64 && find_bias(image, start, offset)
		       ? TAKE(image)
		       : NULL;
}

void image_close(struct image *image)
{
	elf_end(image->elf);
	close_on_exit(&image->fd);
	free(image);
}

void image_visit_symbols(const struct image *image, const char *prefix, symbol_visitor *visit,
			 void *context)
{
	for (Elf_Scn *section = NULL; (section = elf_nextscn(image->elf, section));) {
		GElf_Shdr header;
		if (!gelf_getshdr(section, &header) ||
		    (header.sh_type != SHT_DYNSYM && header.sh_type != SHT_SYMTAB))
			continue;
		Elf_Data *table = elf_getdata(section, NULL);
		GElf_Sym symbol;
		for (int i = 0; gelf_getsym(table, i, &symbol); i++) {
			const char *name = elf_strptr(image->elf, header.sh_link, symbol.st_name);
			if (name && symbol.st_shndx != SHN_UNDEF && text_starts_with(name, prefix))
				visit(context, name, symbol.st_value + image->bias, symbol.st_size);
		}
	}
}

struct search {
	const char *name;
	uint64_t address;
};

static void match(void *context, const char *name, uint64_t address, uint64_t size)
{
	(void)size;
	struct search *search = context;
	if (strcmp(name, search->name) == 0)
		search->address = address;
}

uint64_t image_symbol(const struct image *image, const char *name)
{
	struct search search = { name, 0 };
	image_visit_symbols(image, name, match, &search);
	return search.address;
}

struct image_section image_section(const struct image *image, const char *name)
{
	size_t names;
	if (elf_getshdrstrndx(image->elf, &names) != 0)
		return (struct image_section){ 0 };
	for (Elf_Scn *section = NULL; (section = elf_nextscn(image->elf, section));) {
		GElf_Shdr header;
		if (gelf_getshdr(section, &header) &&
		    strcmp(elf_strptr(image->elf, names, header.sh_name) ?: "", name) == 0)
			return (struct image_section){ header.sh_addr + image->bias,
						       header.sh_size };
	}
	return (struct image_section){ 0 };
}

bool image_read(const struct image *image, uint64_t address, void *out, size_t size)
{
	GElf_Phdr segment;
	for (int i = 0; gelf_getphdr(image->elf, i, &segment); i++) {
		uint64_t within = address - image->bias - segment.p_vaddr;
		if (segment.p_type == PT_LOAD && within < segment.p_filesz &&
		    size <= segment.p_filesz - within)
			return pread(image->fd, out, size, (off_t)(segment.p_offset + within)) ==
			       (ssize_t)size;
	}
	return false;
}
