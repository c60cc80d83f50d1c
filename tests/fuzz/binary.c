/* An ELF file: its build-id, symbols, unwinding rules and source lines. */
#include <fcntl.h>

#include "analyzer/symbols/instructions_arm64.h"
#include "analyzer/symbols/store.h"
#include "common/units.h"
#include "recorder/sampler/build_id.h"
#include "tests/fuzz/targets.h"

enum {
	BASE = 0x400000,
	SAMPLES = 24,
	STACK_WORDS = 64
};

/* Every word of the stack points somewhere into the code. */
static void name_a_stack(struct stacks *stacks, struct unwinder *unwinder, const GElf_Phdr *code,
			 enum architecture architecture, uint64_t seed)
{
	uint64_t words[STACK_WORDS];
	ARRAY_EACH(word, words) {
		seed = hash_mix(seed, 1);
		*word = BASE + code->p_offset + seed % GREATER(code->p_filesz, 1);
		if (architecture == ARCHITECTURE_ARM64)
			*word -= *word % ARM64_INSTRUCTION;
	}
	const struct register_roles *roles = register_roles(architecture);
	struct recorded_sample sample = {
		.architecture = architecture,
		.known_registers = REGISTER_BIT(roles->pc) | REGISTER_BIT(roles->stack) |
				   (seed & 1) << roles->frame |
				   (seed >> 1 & 1) << roles->return_address,
		.stack = { (const char *)words, sizeof(words) },
	};
	sample.registers[roles->return_address] = words[1];
	sample.registers[roles->pc] = words[0];
	sample.registers[roles->stack] = GIB;
	sample.registers[roles->frame] = GIB + sizeof(words) / 2;
	struct place places[MAX_USER_DEPTH];
	size_t depth = unwind(unwinder, &sample, places);
	stacks_detail(stacks, stacks_intern(stacks, &sample, places, unwinder->heights, depth));
	object_global(&stacks->objects.all.items[0], words[1] - BASE);
}

void fuzz_binary(struct span input)
{
	save_file("input", input);
	AUTO(close) int folder_fd = open(".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	AUTO(close) int fd = open("input", O_RDONLY | O_CLOEXEC);
	build_id_read(fd, &(struct build_id){ "" });
	AUTO(binary_close) struct binary *binary = binary_open(folder_fd, "input", 0);
	const GElf_Phdr *code = binary ? binary_code_segment(binary, 0, input.length) : NULL;
	if (!code)
		return;
	struct recorded_object object = { "/nonexistent", binary->build_id,
					  input.length,   0,
					  "input",        0 };
	struct recorded_change mapping = { .start = BASE, .length = input.length };
	const struct samples_file file = { .objects = { &object, 1, 1 },
					   .changes = { &mapping, 1, 1 } };
	const struct recording recording = { .folder_fd = folder_fd };
	const word_vector folders = { 0 };
	struct stacks *stacks = stacks_new(&recording, &file, &folders);
	struct unwinder unwinder = { .objects = &stacks->objects };
	spaces_init(&unwinder.spaces, &file);
	GElf_Ehdr header;
	bool is_arm64 = gelf_getehdr(binary->elf, &header) && header.e_machine == EM_AARCH64;
	for (uint64_t seed = 0; seed < SAMPLES; seed++)
		name_a_stack(stacks, &unwinder, code,
			     is_arm64 ? ARCHITECTURE_ARM64 : ARCHITECTURE_X86_64, seed);
	unwinder_release(&unwinder);
	stacks_free(stacks);
}
