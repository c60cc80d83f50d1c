/* Unwinds this program's own stack, from as little as /proc tells of a blocked thread. */
#include <alloca.h>
#include <fcntl.h>
#include <link.h>
#include <ucontext.h>

#include "analyzer/symbols/store.h"
#include "common/units.h"
#include "tests/suite.h"

#define PLAIN_FRAME __attribute__((noinline, no_sanitize("address", "undefined")))

#ifdef __aarch64__
#define OWN_ARCHITECTURE ARCHITECTURE_ARM64
#define PC_IN(context) (context).uc_mcontext.pc
#define STACK_IN(context) (context).uc_mcontext.sp
#else
#define OWN_ARCHITECTURE ARCHITECTURE_X86_64
#define PC_IN(context) (context).uc_mcontext.gregs[REG_RIP]
#define STACK_IN(context) (context).uc_mcontext.gregs[REG_RSP]
#endif

struct capture {
	ucontext_t context;
	char stack[2048];
	ssize_t size;
};

PLAIN_FRAME static void *own_return_address(void)
{
	return __builtin_return_address(0);
}

/* Only the frame pointer leads out of it, and it is full of addresses that look like the way. */
PLAIN_FRAME static void elastic(struct capture *capture, int memory_fd)
{
	volatile size_t count = 64;
	void *volatile *litter = alloca(count * sizeof(void *));
	for (size_t i = 0; i < count; i++)
		litter[i] = own_return_address();
	getcontext(&capture->context);
	capture->size = pread(memory_fd, capture->stack, sizeof(capture->stack),
			      (off_t)STACK_IN(capture->context));
}

PLAIN_FRAME static bool take_capture(struct capture *capture)
{
	AUTO(close) int memory_fd = open("/proc/self/mem", O_RDONLY | O_CLOEXEC);
	elastic(capture, memory_fd);
	return capture->size > 0;
}

/* The program itself comes first. */
static int find_own_code(struct dl_phdr_info *program, size_t size, void *mapping_out)
{
	(void)size;
	for (int i = 0; i < program->dlpi_phnum; i++) {
		const ElfW(Phdr) *segment = &program->dlpi_phdr[i];
		if (segment->p_type == PT_LOAD && (segment->p_flags & PF_X))
			*(struct recorded_change *)mapping_out = (struct recorded_change){
				.start = program->dlpi_addr + segment->p_vaddr,
				.length = segment->p_memsz,
				.offset = segment->p_offset,
			};
	}
	return 1;
}

/* The two innermost functions, or fewer. The caller frees the text. */
static char *unwound(const struct recorded_sample *sample)
{
	AUTO(binary_close)
	struct binary *self = memory_require(binary_open(AT_FDCWD, "/proc/self/exe", 0));
	struct recorded_object object = { "/proc/self/exe",
					  self->build_id,
					  self->status.st_size,
					  self->status.st_mtim.tv_sec * SECOND +
						  self->status.st_mtim.tv_nsec,
					  "",
					  0 };
	struct recorded_change mapping = { 0 };
	dl_iterate_phdr(find_own_code, &mapping);
	const struct samples_file file = { .objects = { &object, 1, 1 },
					   .changes = { &mapping, 1, 1 } };
	const struct recording recording = { .folder_fd = -1 };
	const word_vector folders = { 0 };
	struct stacks *stacks = stacks_new(&recording, &file, &folders);
	SCOPED(unwinder_release) struct unwinder unwinder = { .objects = &stacks->objects };
	spaces_init(&unwinder.spaces, &file);

	struct place places[MAX_USER_DEPTH];
	size_t depth = unwind(&unwinder, sample, places);
	const frame_vector *frames = stacks_outline(
		stacks, stacks_intern(stacks, sample, places, unwinder.heights, LESSER(depth, 2)));
	char *text = text_copy("");
	VECTOR_EACH(frame, frames)
		text_append(&text, "%s;", frame->function);
	stacks_free(stacks);
	return text;
}

static void the_frame_pointer_is_found_past_old_return_addresses(void)
{
	AUTO(free) struct capture *capture = NEW(struct capture);
	CU_ASSERT_FATAL(take_capture(capture));
	const struct register_roles *roles = register_roles(OWN_ARCHITECTURE);
	struct recorded_sample sample = {
		.architecture = OWN_ARCHITECTURE,
		.known_registers = REGISTER_BIT(roles->pc) | REGISTER_BIT(roles->stack),
		.stack = { capture->stack, capture->size },
	};
	sample.registers[roles->pc] = PC_IN(capture->context);
	sample.registers[roles->stack] = STACK_IN(capture->context);
	AUTO(free) char *whole = unwound(&sample);
	CU_ASSERT_STRING_EQUAL(whole, "elastic;take_capture;");
	sample.stack.length = 0;
	AUTO(free) char *without_stack = unwound(&sample);
	CU_ASSERT_STRING_EQUAL(without_stack, "elastic;");
}

int main(void)
{
	return RUN_SUITE(TEST(the_frame_pointer_is_found_past_old_return_addresses));
}
