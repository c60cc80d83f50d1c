#include "common/units.h"
#include "recorder/runtimes/go/program.h"

/* A goroutine that is younger was started for one piece of work. */
#define YOUTH_NS (2 * SECOND)

enum {
	OLDEST_MINOR = 19,
	NEWEST_MINOR = 26,
	/* The linker sorts variables by size, and those that are wanted are small. */
	SEARCHED_BYTES = 1 << 20,
	MOST_GOROUTINES = 1 << 28,
	/* Words of the moduledata in Go 1.19. Go 1.20 has two more before them. */
	MODULE_TYPES = 35,
	MODULE_FUNCTION_DATA = 38,
	MODULE_TYPE_LINKS = 42, /* Go 1.26 has another. */
	MODULE_WORDS = 48,
};

typedef VECTOR(uint64_t) word_vector;

static bool is_in(const struct image *image)
{
	return image_section(image, ".go.buildinfo").size;
}

static bool read_remote(void *remote, uint64_t address, void *out, size_t size)
{
	return remote_read(remote, address, out, size);
}

static word_vector read_words(struct remote *remote, uint64_t address, uint64_t size)
{
	size_t count = LESSER(size, SEARCHED_BYTES) / GO_WORD;
	word_vector words = { NEW_ARRAY(uint64_t, count + 1), count, count };
	remote_read_direct(remote, address, words.items, count * GO_WORD);
	return words;
}

static bool find_module(struct go_program *program, const struct image *image, uint64_t *module)
{
	struct image_section data = image_section(image, ".go.module");
	if (!data.size)
		data = image_section(image, ".noptrdata");
	SCOPED(vector_release)
	word_vector words = read_words(program->remote, data.address, data.size);
	program->code.table = (struct go_table){ read_remote, .context = program->remote };
	size_t index = go_table_find(&program->code.table, words.items, words.count);
	if (index + MODULE_WORDS > words.count)
		return false;
	memcpy(module, words.items + index, MODULE_WORDS * sizeof(*module));
	return true;
}

/* A stripped program does not say where allgs and allp are, but each one's first member is plain.
 */
static void find_lists(struct go_program *program, uint64_t bss, uint64_t size)
{
	struct remote *remote = program->remote;
	const struct go_layout *layout = &program->layout;
	SCOPED(vector_release) word_vector words = read_words(remote, bss, size);
	for (size_t i = 0; i + 3 <= words.count; i++) {
		struct go_slice list = { words.items[i], words.items[i + 1], words.items[i + 2] };
		if (!list.address || list.address % GO_WORD || !list.length ||
		    list.length > list.capacity || list.capacity > MOST_GOROUTINES)
			continue;
		uint64_t first = remote_word(remote, list.address);
		struct go_g g;
		if (!program->goroutine_list && go_g_read(program, first, &g) && g.id == 1 &&
		    go_code_calibrate(&program->code, g.start_pc))
			program->goroutine_list = bss + i * GO_WORD;
		if (!program->processor_list && layout->p.sudogs && first &&
		    remote_word(remote, first + layout->p.sudogs) == first + layout->p.sudog_buffer)
			program->processor_list = bss + i * GO_WORD;
		if (program->goroutine_list && program->processor_list)
			return;
	}
}

static enum opening open_program(struct subject *subject, const struct image *image,
				 void **state_out)
{
	AUTO(free) struct go_program *program = NEW(struct go_program);
	struct go_code *code = &program->code;
	program->remote = subject->remote;
	code->subject = subject;
	go_build_read(&code->build, image, subject);
	int minor = code->build.minor;
	GElf_Ehdr header;
	if (minor < OLDEST_MINOR || minor > NEWEST_MINOR || !gelf_getehdr(image->elf, &header) ||
	    header.e_machine != EM_X86_64)
		return OPEN_NEVER;
	uint64_t module[MODULE_WORDS];
	if (!find_module(program, image, module))
		return OPEN_LATER;
	const uint64_t *later = module + (code->table.is_newer ? 2 : 0),
		       *links = later + MODULE_TYPE_LINKS + (minor >= 26);
	struct go_types types = { subject->remote,
				  later[MODULE_TYPES],
				  { links[0], links[1], links[2] } };
	code->function_data = later[MODULE_FUNCTION_DATA];
	/* The loader may not have finished with the types' pointers. */
	if (!go_layout_read(&program->layout, &types))
		return OPEN_LATER;
	find_lists(program, module[GO_MODULE_BSS],
		   module[GO_MODULE_BSS + 1] - module[GO_MODULE_BSS]);
	if (!program->goroutine_list)
		return OPEN_LATER;
	*state_out = TAKE(program);
	return OPENED;
}

static void forget(struct go_program *program)
{
	go_code_forget(&program->code);
	go_flows_release(&program->flows);
	go_traces_release(&program->traces);
	VECTOR_EACH(goroutine, &program->hot.goroutines)
		goroutine->fingerprint = 0;
}

static void close_program(void *state)
{
	struct go_program *program = state;
	forget(program);
	go_hot_set_release(&program->hot);
	free(program);
}

static void make_room(struct go_program *program)
{
	if (go_code_is_full(&program->code) || go_flows_are_full(&program->flows) ||
	    go_traces_are_full(&program->traces))
		forget(program);
}

static void name_sample(void *state, const struct sample *sample, struct naming *naming)
{
	make_room(state);
	go_name_sample(state, sample, naming);
}

/* The library's own goroutines look after connections, and those in a loop await their next job. */
static void mark_requests(struct go_program *program)
{
	SCOPED(map_release) struct map serving = { 0 };
	VECTOR_EACH(goroutine, &program->hot.goroutines)
		if (goroutine->at.is_serving && program->layout.g.parent_id)
			map_set(&serving, goroutine->id, 1);
	VECTOR_EACH(goroutine, &program->hot.goroutines) {
		bool is_young =
			goroutine->born_ns && program->now_ns - goroutine->born_ns < YOUTH_NS;
		goroutine->is_in_request =
			goroutine->at.is_serving ||
			(!goroutine->starts_in_library && !goroutine->is_worker &&
			 (is_young || map_get(&serving, goroutine->parent_id) != NO_INDEX));
	}
}

/* A goroutine far back in a long queue does not move either, but those in front of it do. */
static void mark_standstills(struct go_program *program)
{
	VECTOR_EACH(goroutine, &program->hot.goroutines) {
		if (!goroutine_is_queued(goroutine))
			goroutine->still_ns = 0;
		else if (!goroutine->still_ns || goroutine->moved_ns == program->now_ns ||
			 map_get(&program->left, goroutine->at.objects[0]) != NO_INDEX)
			goroutine->still_ns = program->now_ns;
	}
	map_release(&program->left);
}

/* Of the requests that wait for one of net/http's connections, one for each dial waits for that. */
static size_t count_dials(const struct go_program *program)
{
	size_t dials = 0;
	VECTOR_EACH(goroutine, &program->hot.goroutines)
		dials += goroutine->at.trace != NO_INDEX &&
			 program->traces.all.items[goroutine->at.trace].roles & ROLE(HTTP_DIAL);
	return dials;
}

static void add_task(const struct go_program *program, const struct goroutine *goroutine,
		     size_t *dials, struct dump *dump)
{
	const struct go_position *at = &goroutine->at;
	struct runtime_stack stack;
	stack.depth = 0;
	if (at->trace != NO_INDEX) {
		const struct go_trace *trace = &program->traces.all.items[at->trace];
		for (uint32_t i = 0; i < trace->depth; i++)
			runtime_stack_push(&stack,
					   program->traces.frames.items[trace->first_frame + i]);
	}
	uint32_t flags = (goroutine->holds ? TASK_IS_PRESUMED : 0) |
			 (goroutine->is_in_request ? TASK_IN_REQUEST : 0);
	if (goroutine->still_ns &&
	    program->now_ns - goroutine->still_ns >= TASK_STILL_MS * MILLISECOND)
		flags |= TASK_STANDS_STILL;
	struct dumped_task task = { at->tid, at->state, goroutine->queue, goroutine->holds,
				    .flags = flags };
	if (at->pool_limit && *dials) {
		--*dials;
		task.state = TASK_NETWORK;
		task.queue = 0;
	}
	dump_add(dump, task, &stack);
}

static void dump_program(void *state, struct dump *dump)
{
	struct go_program *program = state;
	make_room(program);
	program->now_ns = dump->start_ns;
	go_hot_set_update(program);
	mark_requests(program);
	mark_standstills(program);
	go_find_holders(program);
	dump->is_partial = program->hot.is_partial || remote_is_spent(program->remote);
	size_t dials = count_dials(program);
	VECTOR_EACH(goroutine, &program->hot.goroutines)
		if (goroutine->is_listed)
			add_task(program, goroutine, &dials, dump);
}

const struct runtime_reader go_reader = {
	LANGUAGE_GO,
	.is_in = is_in,
	.open = open_program,
	.close = close_program,
	.name_sample = name_sample,
	.dump = dump_program,
};
