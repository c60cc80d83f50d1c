#include "analyzer/symbols/unwind_tables.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "common/fields.h"

enum {
	MOST_REGISTERS = 512,
	MOST_SAVED_STATES = 64,
	/* Entries may overlap or share a long CIE, so the work is bounded by the table's size. */
	MOST_PASSES = 16,
	PRIMARY_OPCODE_MASK = 0xc0,
};

/* r is a register that gets a rule, n a number, b a block, p a pointer; a digit counts bytes. */
static const char *const operands_of[] = {
	[DW_CFA_nop] = "",
	[DW_CFA_set_loc] = "p",
	[DW_CFA_advance_loc1] = "1",
	[DW_CFA_advance_loc2] = "2",
	[DW_CFA_advance_loc4] = "4",
	[DW_CFA_offset_extended] = "rn",
	[DW_CFA_restore_extended] = "r",
	[DW_CFA_undefined] = "r",
	[DW_CFA_same_value] = "r",
	[DW_CFA_register] = "rn",
	[DW_CFA_remember_state] = "",
	[DW_CFA_restore_state] = "",
	[DW_CFA_def_cfa] = "nn",
	[DW_CFA_def_cfa_register] = "n",
	[DW_CFA_def_cfa_offset] = "n",
	[DW_CFA_def_cfa_expression] = "b",
	[DW_CFA_expression] = "rb",
	[DW_CFA_offset_extended_sf] = "rn",
	[DW_CFA_def_cfa_sf] = "nn",
	[DW_CFA_def_cfa_offset_sf] = "n",
	[DW_CFA_val_offset] = "rn",
	[DW_CFA_val_offset_sf] = "rn",
	[DW_CFA_val_expression] = "rb",
	[DW_CFA_MIPS_advance_loc8] = "8",
	[DW_CFA_GNU_window_save] = "",
	[DW_CFA_GNU_args_size] = "n",
	[DW_CFA_GNU_negative_offset_extended] = "rn",
};

struct table {
	const unsigned char *identity; /* The start of the ELF header. */
	Elf_Data data;
	bool is_eh_frame;
	uint64_t bytes_read;
};

/* Some bytes of the file, and the linker's address for them. */
struct region {
	struct span bytes;
	uint64_t address;
};

static void skip(struct fields *fields, size_t count)
{
	fields->overrun |= count > (size_t)(fields->end - fields->at);
	fields->at = fields->overrun ? fields->end : fields->at + count;
}

static void skip_number(struct fields *fields)
{
	size_t size = 1;
	while (fields->at + size <= fields->end && fields->at[size - 1] & 0x80)
		size++;
	skip(fields, size > VARINT_MAX_SIZE ? SIZE_MAX : size);
}

/* SIZE_MAX for the encodings of no fixed size, which compilers do not use here. */
static size_t pointer_size(const struct table *table, uint8_t encoding)
{
	if ((encoding & 0x70) == DW_EH_PE_aligned)
		return SIZE_MAX;
	switch (encoding & 0x07) {
	case DW_EH_PE_absptr:
		return table->identity[EI_CLASS] == ELFCLASS32 ? 4 : 8;
	case DW_EH_PE_udata2:
		return 2;
	case DW_EH_PE_udata4:
		return 4;
	case DW_EH_PE_udata8:
		return 8;
	default:
		return SIZE_MAX;
	}
}

static uint8_t take_byte(struct fields *fields)
{
	skip(fields, 1);
	return fields->overrun ? 0 : fields->at[-1];
}

/* The size of the pointers in the FDEs of this CIE, or SIZE_MAX. */
static size_t pointer_size_under(const struct table *table, const Dwarf_CIE *cie)
{
	const char *letter = cie->augmentation;
	if (*letter && *letter++ != 'z')
		return SIZE_MAX;
	struct fields data = { cie->augmentation_data, cie->initial_instructions, false };
	uint8_t encoding = DW_EH_PE_absptr;
	for (; *letter && strchr("LPRS", *letter); letter++) {
		uint8_t byte = *letter == 'S' ? 0 : take_byte(&data);
		if (*letter == 'P')
			skip(&data, pointer_size(table, byte));
		if (*letter == 'R')
			encoding = byte;
	}
	return data.overrun || strchr(letter, 'R') ? SIZE_MAX : pointer_size(table, encoding);
}

static void pass_operands(struct fields *code, const char *operands, size_t pointer)
{
	for (; *operands; operands++) {
		if (*operands == 'r') {
			bool is_too_high = fields_number(code) >= MOST_REGISTERS;
			code->overrun |= is_too_high;
		} else if (*operands == 'n') {
			skip_number(code);
		} else if (*operands == 'b') {
			fields_bytes(code);
		} else {
			skip(code, *operands == 'p' ? pointer : (size_t)(*operands - '0'));
		}
	}
}

static bool rules_are_safe(struct fields code, size_t pointer)
{
	for (int saved = 0; fields_remain(&code) && !code.overrun;) {
		uint8_t opcode = take_byte(&code);
		if (opcode & PRIMARY_OPCODE_MASK) {
			if ((opcode & PRIMARY_OPCODE_MASK) == DW_CFA_offset)
				skip_number(&code);
			continue;
		}
		/* libdw gives up there. */
		if (opcode >= ARRAY_SIZE(operands_of) || !operands_of[opcode])
			break;
		saved += (opcode == DW_CFA_remember_state) - (opcode == DW_CFA_restore_state);
		if (saved > MOST_SAVED_STATES)
			return false;
		pass_operands(&code, operands_of[opcode], pointer);
	}
	return !code.overrun;
}

static int read_entry(struct table *table, Dwarf_Off at, Dwarf_Off *next_out,
		      Dwarf_CFI_Entry *entry_out)
{
	*next_out = at;
	if (at >= table->data.d_size)
		return 1;
	int result = dwarf_next_cfi(table->identity, &table->data, table->is_eh_frame, at, next_out,
				    entry_out);
	if (result == 0)
		table->bytes_read += *next_out - at;
	return result;
}

/* What cannot be read as an FDE is never run. */
static bool entry_is_safe(struct table *table, Dwarf_Off at, Dwarf_Off *next_out)
{
	Dwarf_CFI_Entry entry, common;
	Dwarf_Off after_common;
	if (read_entry(table, at, next_out, &entry) != 0 || dwarf_cfi_cie_p(&entry) ||
	    read_entry(table, entry.fde.CIE_pointer, &after_common, &common) != 0 ||
	    !dwarf_cfi_cie_p(&common))
		return true;
	const Dwarf_CIE *cie = &common.cie;
	size_t pointer = pointer_size_under(table, cie);
	struct fields rules = { entry.fde.start, entry.fde.end, false };
	pass_operands(&rules, *cie->augmentation ? "ppb" : "pp", pointer);
	return table->bytes_read <= MOST_PASSES * table->data.d_size &&
	       rules_are_safe(rules, pointer) &&
	       rules_are_safe((struct fields){ cie->initial_instructions,
					       cie->initial_instructions_end, false },
			      pointer);
}

static bool all_in_a_row_are_safe(struct table *table)
{
	for (Dwarf_Off at = 0, next;; at = next) {
		if (!entry_is_safe(table, at, &next))
			return false;
		if (next <= at)
			return true;
	}
}

static int32_t distance_at(const char *bytes)
{
	int32_t distance;
	memcpy(&distance, bytes, sizeof(distance));
	return distance;
}

/* An index may lead into the middle of an entry. */
static bool all_indexed_are_safe(struct table *table, uint64_t address, struct region index)
{
	struct span entries = binary_index_entries(index.bytes);
	if (!entries.data)
		return index.bytes.length < 4 || (uint8_t)index.bytes.data[2] == DW_EH_PE_omit;
	Dwarf_Off next;
	for (size_t at = 0; at + INDEX_ENTRY_SIZE <= entries.length; at += INDEX_ENTRY_SIZE)
		if (!entry_is_safe(table,
				   index.address + distance_at(entries.data + at + 4) - address,
				   &next))
			return false;
	return true;
}

static struct table table_of(const struct binary *binary, struct span bytes, bool is_eh_frame)
{
	return (struct table){ .identity = (const unsigned char *)binary->bytes.data,
			       .data = { .d_buf = (void *)bytes.data, .d_size = bytes.length },
			       .is_eh_frame = is_eh_frame };
}

static struct span span_of_data(const Elf_Data *data)
{
	return data && data->d_buf ? (struct span){ data->d_buf, data->d_size }
				   : (struct span){ 0 };
}

/* Without sections, the index says where the table starts, and nothing says where it ends. */
static bool eh_frame_segment_is_safe(const struct binary *binary)
{
	GElf_Phdr segment = { 0 };
	for (int i = 0; segment.p_type != PT_GNU_EH_FRAME; i++)
		if (!gelf_getphdr(binary->elf, i, &segment))
			return false;
	struct span file = binary->bytes;
	if (segment.p_offset > file.length || segment.p_filesz > file.length - segment.p_offset)
		return false;
	struct region index = { { file.data + segment.p_offset, segment.p_filesz },
				segment.p_vaddr };
	if (!binary_index_entries(index.bytes).length)
		return false;
	uint64_t distance = (uint64_t)4 + distance_at(index.bytes.data + 4);
	uint64_t start = segment.p_offset + distance;
	if (start >= file.length)
		return false;
	struct table table =
		table_of(binary, (struct span){ file.data + start, file.length - start }, true);
	return all_indexed_are_safe(&table, index.address + distance, index);
}

/* This picks the table and its index as dwarf_getcfi_elf does. */
bool eh_frame_is_safe(const struct binary *binary)
{
	/* The index is read in our own byte order. */
	if ((binary->bytes.data[EI_DATA] == ELFDATA2MSB) != (BYTE_ORDER == BIG_ENDIAN))
		return false;
	struct region index = { 0 };
	for (Elf_Scn *section = NULL; (section = elf_nextscn(binary->elf, section));) {
		GElf_Shdr header;
		const char *name = binary_section_name(binary, section, &header);
		if (strcmp(name, ".eh_frame_hdr") == 0)
			index = (struct region){ span_of_data(elf_rawdata(section, NULL)),
						 header.sh_addr };
		if (strcmp(name, ".eh_frame") != 0)
			continue;
		struct table table =
			table_of(binary, span_of_data(elf_rawdata(section, NULL)), true);
		return all_in_a_row_are_safe(&table) &&
		       all_indexed_are_safe(&table, header.sh_addr, index);
	}
	return eh_frame_segment_is_safe(binary);
}

bool debug_frame_is_safe(const struct binary *binary)
{
	for (Elf_Scn *section = NULL; (section = elf_nextscn(binary->elf, section));) {
		GElf_Shdr header;
		if (!strstr(binary_section_name(binary, section, &header), "debug_frame"))
			continue;
		struct table table =
			table_of(binary, span_of_data(elf_getdata(section, NULL)), false);
		if (!all_in_a_row_are_safe(&table))
			return false;
	}
	return true;
}
