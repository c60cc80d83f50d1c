/*
 * Compares our unwinder with libdw's on the samples of an x86-64 recording.
 * Usage: unwinders ours|libdw RECORDING
 */
#include <elfutils/libdwfl.h>
#include <sys/resource.h>
#include <time.h>

#include "analyzer/symbols/unwind.h"
#include "common/units.h"

#define UNUSED __attribute__((unused))

struct bench {
	VECTOR(struct recorded_sample) samples;
	struct objects objects;
	struct unwinder unwinder;
	Dwfl **sessions; /* One for each address space, kept for all its samples. */
	/* Of the stack in hand. */
	const struct recorded_sample *sample;
	struct view view;
	struct place places[MAX_USER_DEPTH];
	size_t depth;
};

static pid_t next_thread(Dwfl *session, void *bench, void **thread_argument)
{
	(void)session;
	bool is_first = !*thread_argument;
	*thread_argument = bench;
	return is_first;
}

static bool read_word(Dwfl *session, Dwarf_Addr address, Dwarf_Word *word_out, void *argument)
{
	(void)session;
	const struct recorded_sample *sample = ((struct bench *)argument)->sample;
	uint64_t at = address - sample->registers[X86_64_STACK];
	if (at >= sample->stack.length || sample->stack.length - at < sizeof(*word_out))
		return false;
	memcpy(word_out, sample->stack.data + at, sizeof(*word_out));
	return true;
}

static bool set_registers(Dwfl_Thread *thread, void *argument)
{
	const struct recorded_sample *sample = ((struct bench *)argument)->sample;
	for (int i = 0; i < X86_64_REGISTERS; i++)
		if (sample->known_registers & REGISTER_BIT(i))
			dwfl_thread_state_registers(thread, i, 1, &sample->registers[i]);
	return true;
}

/* Modules are reported as frames reach them, and no debug file is opened: libdw's cheapest use. */
static struct place enter_module(struct bench *bench, uint64_t pc)
{
	const struct recorded_change *mapping = view_mapping(bench->view, pc);
	struct object *object = mapping ? objects_find(&bench->objects, mapping->object) : NULL;
	if (!object)
		return (struct place){ .kind = mapping ? PLACE_JIT : PLACE_UNMAPPED };
	struct place place = { PLACE_OBJECT, object->number,
			       pc - mapping->start + mapping->offset };
	Dwfl *session = bench->sessions[bench->view.space];
	uint64_t address;
	if (!dwfl_addrmodule(session, pc) && object_address(object, place.offset, &address))
		dwfl_report_elf(session, object->name, object->name, dup(object->code.binary->fd),
				pc - address, true);
	return place;
}

static int add_frame(Dwfl_Frame *frame, void *argument)
{
	struct bench *bench = argument;
	Dwarf_Addr pc;
	/* Asking whether it follows a call unwinds the next frame, which needs the module. */
	if (!dwfl_frame_pc(frame, &pc, NULL))
		return DWARF_CB_ABORT;
	struct place place = enter_module(bench, pc - (bench->depth > 0));
	if (place.kind == PLACE_UNMAPPED)
		return DWARF_CB_ABORT;
	bench->places[bench->depth++] = place;
	return bench->depth < MAX_USER_DEPTH ? DWARF_CB_OK : DWARF_CB_ABORT;
}

static int find_nothing(Dwfl_Module *module UNUSED, void **data UNUSED, const char *name UNUSED,
			Dwarf_Addr base UNUSED, const char *file UNUSED, const char *link UNUSED,
			GElf_Word checksum UNUSED, char **found_out UNUSED)
{
	return -1;
}

static void unwind_with_libdw(struct bench *bench)
{
	static const Dwfl_Callbacks files = { .find_debuginfo = find_nothing };
	static const Dwfl_Thread_Callbacks thread = { .next_thread = next_thread,
						      .memory_read = read_word,
						      .set_initial_registers = set_registers };
	const struct recorded_sample *sample = bench->sample;
	bench->depth = 0;
	bench->view = spaces_view(&bench->unwinder.spaces, sample->pid, sample->time_ns);
	if (bench->view.space == NO_INDEX)
		return;
	Dwfl **session = &bench->sessions[bench->view.space];
	*session = *session ?: dwfl_begin(&files);
	if (dwfl_pid(*session) < 0) {
		enter_module(bench, sample->registers[X86_64_PC]);
		dwfl_attach_state(*session, NULL, 1, &thread, bench);
	}
	dwfl_getthread_frames(*session, 1, add_frame, bench);
}

static void unwind_with_ours(struct bench *bench)
{
	bench->depth = unwind(&bench->unwinder, bench->sample, bench->places);
}

/* The tables of a thread's first function say that it has no return address. */
static bool is_whole(struct bench *bench)
{
	if (!bench->depth || bench->places[bench->depth - 1].kind != PLACE_OBJECT)
		return false;
	struct place last = bench->places[bench->depth - 1];
	struct object *object = objects_find(&bench->objects, last.owner);
	uint64_t address;
	if (!object_address(object, last.offset, &address))
		return false;
	AUTO(free) Dwarf_Frame *frame = object_frame(object, address);
	Dwarf_Op room[3], *ops;
	size_t count;
	return frame && dwarf_frame_register(frame, X86_64_PC, room, &ops, &count) == 0 && !count;
}

static double time_a_pass(struct bench *bench, void (*unwind_one)(struct bench *))
{
	clock_t start = clock();
	VECTOR_EACH(sample, &bench->samples) {
		bench->sample = sample;
		unwind_one(bench);
	}
	return RATIO((double)(clock() - start) * 1e6 / CLOCKS_PER_SEC, bench->samples.count);
}

static long peak_kib(void)
{
	struct rusage usage;
	getrusage(RUSAGE_SELF, &usage);
	return usage.ru_maxrss;
}

static void measure(struct bench *bench, void (*unwind_one)(struct bench *))
{
	long before_kib = peak_kib();
	double cold_us = time_a_pass(bench, unwind_one), warm_us = time_a_pass(bench, unwind_one);
	printf("cold %.2f us, warm %.2f us a stack; peak +%ld KiB; ", cold_us, warm_us,
	       peak_kib() - before_kib);
	size_t all[2] = { 0 }, whole[2] = { 0 }, frames = 0;
	VECTOR_EACH(sample, &bench->samples) {
		bench->sample = sample;
		unwind_one(bench);
		frames += bench->depth;
		all[sample->kind == SAMPLE_POLLED]++;
		whole[sample->kind == SAMPLE_POLLED] += is_whole(bench);
	}
	printf("%zu frames; whole: %zu of %zu sampled, %zu of %zu polled\n", frames, whole[0],
	       all[0], whole[1], all[1]);
}

static struct error *run(const char *path, void (*unwind_one)(struct bench *), struct bench *bench)
{
	AUTO(input_close) struct input *input = NULL;
	TRY(input_open(path, false, &input));
	AUTO(samples_file_close) struct samples_file *file = NULL;
	if (input->facts.recording)
		TRY(samples_file_open(input->facts.recording, false, &file));
	if (!file)
		return error_new(ERROR_USAGE, "'%s' is no recording with stacks", path);
	for (bool more = true; more;) {
		struct recorded_sample sample;
		TRY(samples_file_next(file, &sample, &more));
		if (!more || sample.dump || !sample.known_registers)
			continue;
		sample.stack.data = memcpy(NEW_ARRAY(char, sample.stack.length + 1),
					   sample.stack.data, sample.stack.length);
		VECTOR_PUSH(&bench->samples, sample);
	}
	const word_vector folders = { 0 };
	objects_init(&bench->objects, file, input->facts.recording->folder_fd, &folders);
	bench->unwinder.objects = &bench->objects;
	spaces_init(&bench->unwinder.spaces, file);
	bench->sessions = NEW_ARRAY(Dwfl *, bench->unwinder.spaces.all.count);
	measure(bench, unwind_one);
	return NULL;
}

int main(int argc, char **argv)
{
	static struct bench bench;
	if (argc != 3 || (strcmp(argv[1], "ours") != 0 && strcmp(argv[1], "libdw") != 0))
		return error_report(error_new(ERROR_USAGE, "give ours or libdw, and a recording"));
	/* libdw holds a descriptor for each file of each process. */
	struct rlimit files;
	getrlimit(RLIMIT_NOFILE, &files);
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){ files.rlim_max, files.rlim_max });
	return error_report(
		run(argv[2], *argv[1] == 'o' ? unwind_with_ours : unwind_with_libdw, &bench));
}
