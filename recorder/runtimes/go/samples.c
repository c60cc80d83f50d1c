/*
 * Names the stack in a sample. A thread's system stack is in the sample, but the goroutine that it
 * works for has to be read now, some milliseconds later.
 */
#include "recorder/runtimes/go/program.h"

enum {
	BEYOND_ANY_STACK = 1 << 30,
	LARGEST_CALLER = 1024,
	/* asmcgocall keeps the goroutine in one of these words above its callee's return address.
	 */
	SAVED_WORDS = 8,
	COMPARED_BYTES = 128,
};

static const char *function_of(const struct go_code *code, const struct go_site *site, uint32_t i)
{
	return code->subject->frames->all.items[code->frames.items[site->first_frame + i]].function;
}

static bool is_closure_of(const struct go_code *code, const struct go_site *closure,
			  const struct go_site *parent)
{
	if (!closure->depth)
		return false;
	const char *name = function_of(code, closure, closure->depth - 1);
	for (uint32_t i = 0; i < parent->depth; i++) {
		const char *prefix = function_of(code, parent, i);
		if (text_starts_with(name, prefix) && name[strlen(prefix)] == '.')
			return true;
	}
	return false;
}

/* Frames that later calls have overwritten in part do not call each other. */
static bool is_unbroken(const struct go_walk *walk)
{
	for (size_t i = 1; i < walk->depth; i++) {
		const struct go_site *inner = &walk->frames[i - 1].site,
				     *outer = &walk->frames[i].site;
		/* The runtime is only ever called directly, but for the start of its goroutines. */
		if (outer->callee
			    ? outer->callee != inner->entry
			    : inner->own_roles & ROLE(RUNTIME) && !(outer->own_roles & ROLE(EXIT)))
			return false;
	}
	return walk->end == WALK_TOP;
}

/*
 * The closure that systemstack runs has saved a frame pointer into the goroutine's stack: that of
 * systemstack, or before Go 1.21 of its caller. The frames there are taken only if they still lead
 * from the closure's parent up to the top.
 */
static bool walk_from_system_stack(struct go_program *program, const struct go_stack *copy,
				   struct go_walk *walk)
{
	if (walk->depth < 2)
		return false;
	const struct go_frame closure = walk->frames[walk->depth - 2];
	const struct go_site switcher = walk->frames[walk->depth - 1].site;
	if (!(switcher.own_roles & ROLE(SYSTEM_STACK)) || !closure.site.frame_size)
		return false;
	struct go_stack live = { .remote = program->remote };
	uint64_t above = go_stack_word(copy, go_frame_return_slot(&closure) - GO_WORD) + GO_WORD;
	for (uint64_t below = 0; below <= (switcher.frame_size ? 0 : LARGEST_CALLER);
	     below += GO_WORD) {
		struct go_site caller;
		uint64_t slot = above - below, pc = go_stack_word(&live, slot) - 1;
		if (!go_code_site(&program->code, pc, &caller) || caller.callee != switcher.entry ||
		    (!switcher.frame_size && caller.frame_size + GO_WORD != below) ||
		    !is_closure_of(&program->code, &closure.site, &caller))
			continue;
		go_unwind(&program->code, &live, pc, slot + GO_WORD, walk);
		return is_unbroken(walk);
	}
	return false;
}

/* The offset of the return address into asmcgocall, or 0. Older ones may be left further in. */
static size_t find_call_to_c(struct go_program *program, const struct go_stack *copy)
{
	for (size_t i = copy->bytes.length / GO_WORD; i--;) {
		struct go_site site;
		uint64_t pc = go_stack_word(copy, copy->address + i * GO_WORD) - 1;
		if (go_code_site(&program->code, pc, &site) && site.own_roles & ROLE(CALL_C))
			return i * GO_WORD;
	}
	return 0;
}

/* Only if the thread is still in the C function that it was in, for the same goroutine. */
static bool walk_from_c(struct go_program *program, const struct sample *sample,
			const struct go_stack *copy, size_t offset, struct go_walk *walk)
{
	struct go_stack live = { .remote = program->remote };
	for (size_t i = 1; i <= SAVED_WORDS; i++) {
		uint64_t address = go_stack_word(copy, copy->address + offset + i * GO_WORD);
		struct go_g g, again;
		if (!go_g_read(program, address, &g) || g.status != STATUS_SYSCALL ||
		    go_g_thread(program, &g) != sample->tid)
			continue;
		go_unwind(&program->code, &live, g.pc - 1, g.sp, walk);
		char now[COMPARED_BYTES + SAVED_WORDS * GO_WORD];
		size_t from = offset - LESSER(offset, COMPARED_BYTES),
		       size = LESSER(offset + (size_t)SAVED_WORDS * GO_WORD, copy->bytes.length) -
			      from;
		return walk->end == WALK_TOP &&
		       remote_read_direct(program->remote, copy->address + from, now, size) &&
		       memcmp(now, copy->bytes.data + from, size) == 0 &&
		       go_g_read(program, address, &again) && again.fingerprint == g.fingerprint;
	}
	return false;
}

void go_name_sample(struct go_program *program, const struct sample *sample, struct naming *naming)
{
	if (!sample_knows(sample, REGISTER_PC) || !sample_knows(sample, REGISTER_STACK))
		return;
	struct go_code *code = &program->code;
	struct go_stack copy = { sample->registers[REGISTER_STACK], .bytes = sample->stack };
	struct go_walk walk;
	go_unwind(code, &copy, sample->registers[REGISTER_PC], copy.address, &walk);
	if (!walk.depth) {
		size_t offset = find_call_to_c(program, &copy);
		if (!offset || !walk_from_c(program, sample, &copy, offset, &walk))
			return;
		naming->low = offset + GO_WORD;
	}
	if (go_walk_roles(&walk) & ROLE(COLLECTOR))
		runtime_stack_push(&naming->stack,
				   frame_table_add(code->subject->frames,
						   (struct runtime_frame){
							   FRAME_COLLECTOR, .language = LANGUAGE_GO,
							   .origin = ORIGIN_STANDARD }));
	go_walk_name(code, &walk, &naming->stack);
	if (walk_from_system_stack(program, &copy, &walk))
		go_walk_name(code, &walk, &naming->stack);
	naming->high = naming->stack.depth ? BEYOND_ANY_STACK : 0;
}
