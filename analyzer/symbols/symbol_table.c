#include "analyzer/symbols/symbol_table.h"

#include <libiberty/demangle.h>

#include "analyzer/symbols/rust.h"

static bool is_wanted(const GElf_Sym *symbol, bool functions)
{
	int type = GELF_ST_TYPE(symbol->st_info);
	if (symbol->st_shndx == SHN_UNDEF || symbol->st_shndx == SHN_ABS)
		return false;
	return functions ? type == STT_FUNC || type == STT_GNU_IFUNC : type == STT_OBJECT;
}

void symbol_table_add(symbol_table *table, const struct binary *binary, bool functions)
{
	for (Elf_Scn *section = NULL; binary && (section = elf_nextscn(binary->elf, section));) {
		GElf_Shdr header;
		if (!gelf_getshdr(section, &header) ||
		    (header.sh_type != SHT_SYMTAB && header.sh_type != SHT_DYNSYM))
			continue;
		Elf_Data *data = elf_getdata(section, NULL);
		GElf_Sym entry;
		for (int i = 0; gelf_getsym(data, i, &entry); i++) {
			if (!is_wanted(&entry, functions))
				continue;
			struct symbol symbol = {
				.address = entry.st_value,
				.size = entry.st_size,
				.name = elf_strptr(binary->elf, header.sh_link, entry.st_name),
				.is_local = GELF_ST_BIND(entry.st_info) == STB_LOCAL,
			};
			if (symbol.name && *symbol.name)
				VECTOR_PUSH(table, symbol);
		}
	}
}

static int by_address(const void *a, const void *b)
{
	return COMPARE(((const struct symbol *)a)->address, ((const struct symbol *)b)->address);
}

/* Below 0 if a is the better of two aliases: fdatasync rather than __GI_fdatasync. */
static int compare_aliases(const struct symbol *a, const struct symbol *b)
{
	return COMPARE(!a->size, !b->size) ?:
	       COMPARE(strspn(a->name, "_"), strspn(b->name, "_")) ?:
	       COMPARE(a->is_local, b->is_local) ?:
	       COMPARE(strcspn(a->name, "@"), strcspn(b->name, "@")) ?:
								       strcmp(a->name, b->name);
}

void symbol_table_sort(symbol_table *table)
{
	VECTOR_SORT(table, by_address);
	size_t kept = 0;
	VECTOR_EACH(symbol, table) {
		if (!kept || table->items[kept - 1].address != symbol->address)
			table->items[kept++] = *symbol;
		else if (compare_aliases(symbol, &table->items[kept - 1]) < 0)
			table->items[kept - 1] = *symbol;
	}
	table->count = kept;
}

const struct symbol *symbol_table_below(const symbol_table *table, uint64_t address)
{
	size_t low = 0, high = table->count;
	while (low < high) {
		size_t middle = (low + high) / 2;
		if (table->items[middle].address <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low ? &table->items[low - 1] : NULL;
}

/* Not just any dot: Go's names and Rust's older mangling have dots of their own. */
static void cut_optimiser_suffix(char *name)
{
	static const char *const suffixes[] = { ".isra", ".constprop", ".cold",      ".part",
						".llvm", ".lto_priv",  ".localalias" };
	ARRAY_EACH(suffix, suffixes) {
		char *found = strstr(name + 1, *suffix);
		if (found && strchr(".", found[strlen(*suffix)]))
			*found = '\0';
	}
}

const char *symbol_plain_name(struct names *names, const char *name)
{
	static const char glibc_internal[] = "__GI_";
	if (text_starts_with(name, glibc_internal))
		name += strlen(glibc_internal);
	AUTO(free) char *bare = span_copy((struct span){ name, strcspn(name, "@") });
	if (*bare)
		cut_optimiser_suffix(bare);
	AUTO(free) char *demangled = rust_plain_name(bare) ?: cplus_demangle(bare, DMGL_AUTO);
	return names_keep(names, span_of(demangled ?: bare));
}
