/* Spoils the unwinding rules of a copy of this program. */
#include <dwarf.h>
#include <fcntl.h>
#include <sys/mman.h>

#include "analyzer/symbols/unwind_tables.h"
#include "tests/suite.h"

enum {
	ROOM = 70
};

/* Its rules end in pairs of bytes that do nothing, after a mark by which they are found. */
__asm__(".text\n"
	".cfi_startproc\n"
	"nop\n"
	".cfi_escape 0x0f, 6, 'w', 'h', 'y', 'n', 'o', 't'\n"
	".rept 70\n"
	".cfi_escape 0x0a, 0x0b\n"
	".endr\n"
	"nop\n"
	".cfi_endproc\n");

static bool is_safe_with(struct span rules, bool has_sections)
{
	AUTO(binary_close)
	struct binary *self = memory_require(binary_open(AT_FDCWD, "/proc/self/exe", 0));
	AUTO(free) char *bytes = NEW_ARRAY(char, self->bytes.length);
	memcpy(bytes, self->bytes.data, self->bytes.length);
	char *after_index = bytes + (self->function_starts.data - self->bytes.data);
	char *mark = memory_require(
		memmem(after_index, bytes + self->bytes.length - after_index, "whynot", 6));
	memcpy(mark + 6, rules.data, rules.length);
	if (!has_sections) {
		Elf64_Ehdr *header = (Elf64_Ehdr *)bytes;
		header->e_shoff = header->e_shnum = header->e_shstrndx = 0;
	}
	AUTO(close) int fd = memfd_create("copy", MFD_CLOEXEC);
	CU_ASSERT_EQUAL(write(fd, bytes, self->bytes.length), (ssize_t)self->bytes.length);
	AUTO(free) char *path = text_format("/proc/self/fd/%d", fd);
	AUTO(binary_close) struct binary *copy = memory_require(binary_open(AT_FDCWD, path, 0));
	return eh_frame_is_safe(copy);
}

static void what_a_compiler_wrote_is_safe(void)
{
	CU_ASSERT(is_safe_with(span_of(""), true));
	CU_ASSERT(is_safe_with(span_of(""), false));
}

static void a_rule_for_a_register_that_no_machine_has_is_not(void)
{
	const char rule[] = { DW_CFA_undefined, '\xff', '\xff', '\xff', '\x7f', DW_CFA_nop };
	CU_ASSERT(!is_safe_with((struct span){ rule, sizeof(rule) }, true));
	CU_ASSERT(!is_safe_with((struct span){ rule, sizeof(rule) }, false));
}

static void nor_is_a_pile_of_saved_states(void)
{
	char rules[ROOM];
	memset(rules, DW_CFA_remember_state, sizeof(rules));
	CU_ASSERT(!is_safe_with((struct span){ rules, sizeof(rules) }, true));
}

int main(void)
{
	return RUN_SUITE(TEST(what_a_compiler_wrote_is_safe),
			 TEST(a_rule_for_a_register_that_no_machine_has_is_not),
			 TEST(nor_is_a_pile_of_saved_states));
}
