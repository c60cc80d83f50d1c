#include "analyzer/symbols/instructions_arm64.h"

#include <endian.h>

enum {
	PROLOGUE_LENGTH = 24,
	STUB_LENGTH = 6,
	PAGE_BITS = 12,
};

/* An instruction is of this form if it has these bits under the mask. */
struct form {
	uint32_t mask, bits;
};

static const struct form call = { 0xfc000000, 0x94000000 }; /* bl */
/* blr, also with authentication */
static const struct form indirect_call = { 0xfefff000, 0xd63f0000 };
static const struct form set_frame = { 0xffc003ff, 0x910003fd };     /* add x29, sp, #N */
static const struct form lower_stack = { 0xff8003ff, 0xd10003ff };   /* sub sp, sp, #N */
static const struct form choose_return = { 0xffffffff, 0xd2801168 }; /* mov x8, #rt_sigreturn */
static const struct form system_call = { 0xffffffff, 0xd4000001 };   /* svc #0 */
static const struct form landing_pad = { 0xffffffff, 0xd503245f };   /* bti c */
static const struct form stub_page = { 0x9f00001f, 0x90000010 };     /* adrp x16, N */
static const struct form stub_load = { 0xffc003ff, 0xf9400211 };     /* ldr x17, [x16, #N] */
static const struct form stub_jump = { 0xffffffff, 0xd61f0220 };     /* br x17 */

static bool is(uint32_t instruction, struct form form)
{
	return (instruction & form.mask) == form.bits;
}

/* The one so many instructions on from the address; or 0, which is of no form. */
static uint32_t instruction_at(const struct binary *binary, uint64_t address, int64_t index)
{
	uint32_t instruction = 0;
	const uint8_t *bytes =
		binary_bytes(binary, address + index * ARM64_INSTRUCTION, sizeof(instruction));
	if (bytes && address % ARM64_INSTRUCTION == 0)
		memcpy(&instruction, bytes, sizeof(instruction));
	return le32toh(instruction);
}

static uint64_t field(uint32_t instruction, int lowest, int width)
{
	return instruction >> lowest & ((1U << width) - 1);
}

static uint64_t with_sign(uint64_t number, int width)
{
	uint64_t sign = UINT64_C(1) << (width - 1);
	return (number ^ sign) - sign;
}

bool arm64_follows_call(const struct binary *binary, uint64_t address, uint64_t *target_out)
{
	uint32_t instruction = instruction_at(binary, address, -1);
	*target_out = 0;
	if (!is(instruction, call))
		return is(instruction, indirect_call);
	*target_out = address + (with_sign(field(instruction, 0, 26), 26) - 1) * ARM64_INSTRUCTION;
	return true;
}

uint64_t arm64_locals_size(const struct binary *binary, uint64_t function)
{
	uint64_t size = 0;
	bool has_frame = false;
	for (int i = 0; i < PROLOGUE_LENGTH; i++) {
		uint32_t instruction = instruction_at(binary, function, i);
		if (has_frame && (is(instruction, call) || is(instruction, set_frame)))
			break;
		has_frame |= is(instruction, set_frame);
		if (is(instruction, set_frame) || (has_frame && is(instruction, lower_stack)))
			size += field(instruction, 10, 12) << (field(instruction, 22, 1) * 12);
	}
	return size;
}

bool arm64_is_signal_return(const struct binary *binary, uint64_t address)
{
	return is(instruction_at(binary, address, 0), choose_return) &&
	       is(instruction_at(binary, address, 1), system_call);
}

bool arm64_is_in_stub(const struct binary *binary, uint64_t address)
{
	int jump = 0;
	while (jump < STUB_LENGTH && !is(instruction_at(binary, address, jump), stub_jump))
		jump++;
	for (int start = jump - 3; jump < STUB_LENGTH && start > jump - STUB_LENGTH; start--)
		if (is(instruction_at(binary, address, start), stub_page) &&
		    is(instruction_at(binary, address, start + 1), stub_load))
			return start <= is(instruction_at(binary, address, 0), landing_pad);
	return false;
}

/* The relocations are in the order of their slots. */
static const char *name_in_slot(Elf *elf, Elf_Scn *relocations, size_t symbols_index, uint64_t slot)
{
	Elf_Data *data = elf_getdata(relocations, NULL);
	Elf_Scn *symbols = elf_getscn(elf, symbols_index);
	GElf_Rela first, own;
	GElf_Shdr header;
	GElf_Sym symbol;
	if (!gelf_getrela(data, 0, &first) ||
	    !gelf_getrela(data, (int)((slot - first.r_offset) / sizeof(slot) & INT32_MAX), &own) ||
	    own.r_offset != slot || !gelf_getshdr(symbols, &header) ||
	    !gelf_getsym(elf_getdata(symbols, NULL), (int)(GELF_R_SYM(own.r_info) & INT32_MAX),
			 &symbol))
		return NULL;
	return symbol.st_name ? elf_strptr(elf, header.sh_link, symbol.st_name) : NULL;
}

const char *arm64_stub_name(const struct binary *binary, uint64_t address)
{
	if (is(instruction_at(binary, address, 0), landing_pad))
		address += ARM64_INSTRUCTION;
	uint32_t page = instruction_at(binary, address, 0),
		 load = instruction_at(binary, address, 1);
	if (!is(page, stub_page) || !is(load, stub_load))
		return NULL;
	uint64_t pages = with_sign(field(page, 5, 19) << 2 | field(page, 29, 2), 21);
	uint64_t slot = (((address >> PAGE_BITS) + pages) << PAGE_BITS) +
			field(load, 10, 12) * sizeof(slot);
	for (Elf_Scn *section = NULL; (section = elf_nextscn(binary->elf, section));) {
		GElf_Shdr header;
		if (strcmp(binary_section_name(binary, section, &header), ".rela.plt") == 0)
			return name_in_slot(binary->elf, section, header.sh_link, slot);
	}
	return NULL;
}
