#include "analyzer/symbols/go_symbols.h"

enum {
	MOST_WORDS = 8 << 20
};

typedef VECTOR(uint64_t) word_vector;

static bool read_binary(void *binary, uint64_t address, void *out, size_t size)
{
	const uint8_t *bytes = binary_bytes(binary, address, size);
	if (bytes)
		memcpy(out, bytes, size);
	return bytes;
}

static bool find_section(const struct binary *binary, const char *name, GElf_Shdr *header_out)
{
	for (Elf_Scn *section = NULL; (section = elf_nextscn(binary->elf, section));)
		if (strcmp(binary_section_name(binary, section, header_out), name) == 0)
			return true;
	return false;
}

/* A position-independent program may leave its pointers for the loader to fill in. */
static void relocate(const struct binary *binary, uint64_t address, word_vector *words)
{
	for (Elf_Scn *section = NULL; (section = elf_nextscn(binary->elf, section));) {
		GElf_Shdr header;
		if (!gelf_getshdr(section, &header) || header.sh_type != SHT_RELA)
			continue;
		Elf_Data *list = elf_getdata(section, NULL);
		GElf_Rela entry;
		for (int i = 0; gelf_getrela(list, i, &entry); i++) {
			uint64_t index = (entry.r_offset - address) / sizeof(uint64_t);
			if (index < words->count && !GELF_R_SYM(entry.r_info))
				words->items[index] = entry.r_addend;
		}
	}
}

bool go_symbols_table(const struct binary *binary, struct go_table *table)
{
	*table = (struct go_table){ read_binary, .context = (void *)binary };
	GElf_Shdr header;
	if (!find_section(binary, ".go.module", &header) &&
	    !find_section(binary, ".noptrdata", &header))
		return false;
	size_t count = LESSER(header.sh_size / sizeof(uint64_t), MOST_WORDS);
	const uint8_t *bytes = binary_bytes(binary, header.sh_addr, count * sizeof(uint64_t));
	if (!bytes || !count)
		return false;
	SCOPED(vector_release) word_vector words = { NEW_ARRAY(uint64_t, count), count, count };
	memcpy(words.items, bytes, count * sizeof(uint64_t));
	relocate(binary, header.sh_addr, &words);
	return go_table_find(table, words.items, count) < count;
}

void go_symbols_add(symbol_table *table, const struct binary *binary)
{
	struct go_table go;
	if (!binary || binary_has_section(binary, ".symtab") || !go_symbols_table(binary, &go))
		return;
	const char *names = (const char *)binary_bytes(binary, go.names.address, go.names.size);
	const char *last_end = names ? memrchr(names, '\0', go.names.size) : NULL;
	if (!last_end || go.function_count > binary->bytes.length / sizeof(uint64_t))
		return;
	for (uint32_t i = 0; i < go.function_count; i++) {
		struct go_function function;
		if (go_table_function(&go, i, &function) && function.name < last_end - names &&
		    names[function.name])
			VECTOR_PUSH(table,
				    (struct symbol){ function.entry, function.end - function.entry,
						     .name = names + function.name });
	}
}
