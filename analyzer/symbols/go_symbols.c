#include "analyzer/symbols/go_symbols.h"

#include "analyzer/formats/bytes.h"

/* Go 1.18, and 1.20 on. What differs between them comes later in each function's record. */
#define OLDER_MAGIC 0xfffffff0
#define NEWER_MAGIC 0xfffffff1

/* The words of the table's header, after its first eight bytes. */
enum {
	FUNCTION_COUNT,
	FILE_COUNT,
	TEXT_START,
	NAMES_OFFSET,
	FUNCTIONS_OFFSET = 7,
	HEADER_WORDS
};

static struct span find_table(const struct binary *binary)
{
	for (Elf_Scn *section = NULL; (section = elf_nextscn(binary->elf, section));) {
		GElf_Shdr header;
		const char *name = binary_section_name(binary, section, &header);
		if (strcmp(name, ".gopclntab") != 0 && strcmp(name, ".data.rel.ro.gopclntab") != 0)
			continue;
		struct bytes bytes =
			bytes_within(binary->bytes, header.sh_offset, header.sh_size, false);
		return bytes_take(&bytes, bytes_left(&bytes));
	}
	return (struct span){ 0 };
}

static struct bytes rest_from(struct span table, uint64_t offset)
{
	struct bytes bytes = bytes_of(table, false);
	bytes_take(&bytes, offset);
	return bytes;
}

/* A function's record begins with its address and the offset of its name. */
static const char *name_of(struct span table, const uint64_t *header, uint64_t record_offset)
{
	struct bytes record = rest_from(table, header[FUNCTIONS_OFFSET] + record_offset + 4);
	struct bytes text = rest_from(table, header[NAMES_OFFSET] + bytes_number(&record, 4));
	struct span name = bytes_string(&text);
	return record.overrun || text.overrun || !name.length ? NULL : name.data;
}

void go_symbols_add(symbol_table *table, const struct binary *binary)
{
	if (!binary || binary_has_section(binary, ".symtab"))
		return;
	struct span whole = find_table(binary);
	struct bytes bytes = bytes_of(whole, false);
	uint64_t magic = bytes_number(&bytes, 4), word_size = bytes_number(&bytes, 4) >> 24,
		 header[HEADER_WORDS];
	ARRAY_EACH(word, header)
		*word = bytes_number(&bytes, 8);
	/* Where the loader fills the start in, the file does not say which code is Go's. */
	if ((magic != OLDER_MAGIC && magic != NEWER_MAGIC) || word_size != 8 || !header[TEXT_START])
		return;
	struct bytes list = rest_from(whole, header[FUNCTIONS_OFFSET]);
	uint64_t start = bytes_number(&list, 4);
	for (uint64_t i = 0; i < header[FUNCTION_COUNT] && !list.overrun; i++) {
		const char *name = name_of(whole, header, bytes_number(&list, 4));
		uint64_t end = bytes_number(&list, 4);
		if (name && end > start)
			VECTOR_PUSH(table, (struct symbol){ header[TEXT_START] + start, end - start,
							    .name = name });
		start = end;
	}
}
