#include "recorder/runtimes/python/stack.h"

enum {
	ATTEMPTS = 4,
	PAGE_BYTES = 4096,
	/* A chunk starts a page. Its first frame comes after its header and at most one word. */
	FIRST_FRAME_IN_CHUNK = 32,
};

/* The links of one walk, with what their code tells. */
struct reading {
	struct codes *codes;
	const link_vector *links;
	struct code *code[MOST_LINKS]; /* NULL for a shim. */
	int64_t instruction[MOST_LINKS];
};

static bool find_code(struct reading *reading)
{
	uint32_t bytecode = reading->codes->heap->layout.at.code_bytecode;
	for (size_t i = 0; i < reading->links->count; i++) {
		struct link *link = &reading->links->items[i];
		reading->code[i] = NULL;
		if (link_is_shim(link))
			continue;
		struct code *code = reading->code[i] = python_code_find(reading->codes, link->code);
		int64_t offset = (int64_t)(link->instruction - link->code - bytecode);
		reading->instruction[i] = offset / INSTRUCTION_BYTES;
		/* Before 3.13, a frame that has not started points just before its code. */
		if (!code || offset % INSTRUCTION_BYTES || reading->instruction[i] < -1 ||
		    reading->instruction[i] >= (int64_t)code->head.instructions)
			return false;
		link->serial = code->serial;
	}
	return true;
}

/* Each frame in a chunk ends where the next begins, and native code called the outermost. */
static bool is_seamless(const struct reading *reading)
{
	const link_vector *links = reading->links;
	uint64_t inner = 0;
	for (size_t i = 0; i < links->count; i++) {
		const struct link *link = &links->items[i];
		if (link->owner != OWNED_BY_THREAD)
			continue;
		if (inner % PAGE_BYTES > FIRST_FRAME_IN_CHUNK &&
		    link->address + reading->code[i]->head.frame_bytes != inner)
			return false;
		inner = link->address;
	}
	if (!links->count || VECTOR_LAST(links)->previous)
		return true;
	/* A generator that has been suspended meanwhile has no caller. */
	const struct link *last = VECTOR_LAST(links);
	return inner % PAGE_BYTES <= FIRST_FRAME_IN_CHUNK && last->owner != OWNED_BY_GENERATOR &&
	       (link_is_shim(last) || last->is_entry);
}

/*
 * A frame stays in memory after it has returned or raised, so a running thread may seem to be still
 * in it, while its caller has gone on to another line. Returns how many links to leave out.
 */
static size_t count_finished(struct reading *reading)
{
	const struct link *links = reading->links->items;
	for (size_t i = reading->links->count; i--;) {
		if (!reading->code[i] || reading->instruction[i] < 0)
			continue;
		if (python_code_returns_at(reading->codes, reading->code[i], links[i].instruction))
			return i + 1;
		if (i && links[i].is_executing && reading->code[i - 1] && !links[i - 1].is_entry)
			return i;
	}
	return 0;
}

static bool still_has(const struct heap *heap, uint64_t address, uint64_t expected)
{
	uint64_t word;
	return remote_read_direct(heap->remote, address, &word, sizeof(word)) && word == expected;
}

/* A generator's frame is read apart from its callers'. They belong together if it still runs. */
static bool is_still_linked(const struct reading *reading, size_t first)
{
	const struct heap *heap = reading->codes->heap;
	const struct offsets *at = &heap->layout.at;
	const struct link *generator = NULL;
	for (size_t i = first; i < reading->links->count; i++) {
		const struct link *link = &reading->links->items[i];
		if (!generator && link->owner == OWNED_BY_GENERATOR)
			generator = link;
		if (generator && link->owner == OWNED_BY_THREAD)
			return still_has(heap, generator->address + at->frame_previous,
					 generator->previous) &&
			       still_has(heap, link->address + at->frame_instruction,
					 link->instruction);
	}
	return true;
}

static bool is_complete(const struct reading *reading, size_t i)
{
	return reading->code[i] && reading->instruction[i] >= 0 &&
	       (reading->links->items[i].owner == OWNED_BY_GENERATOR ||
		reading->instruction[i] >= reading->code[i]->head.first_traceable);
}

/* The link of the outermost coroutine that an event loop runs, or NO_INDEX. */
static uint32_t find_task(const struct reading *reading, size_t first)
{
	struct code *caller = NULL;
	for (size_t i = reading->links->count; i-- > first;) {
		const struct link *link = &reading->links->items[i];
		if (!reading->code[i])
			continue;
		if (link->owner == OWNED_BY_GENERATOR && link->is_entry && caller &&
		    python_code_is_coroutine(reading->code[i]) &&
		    python_code_runs_loop(reading->codes, caller))
			return i;
		caller = reading->code[i];
	}
	return NO_INDEX;
}

static void name_frames(struct python_stack *stack, const struct reading *reading, size_t first)
{
	uint32_t task = find_task(reading, first);
	for (size_t i = first; i < stack->links.count; i++) {
		if (!is_complete(reading, i))
			continue;
		struct code *code = reading->code[i];
		uint32_t flags = stack->links.items[i].is_entry ? FRAME_IS_ENTRY : 0;
		VECTOR_PUSH(&stack->frames, python_code_frame(reading->codes, code,
							      reading->instruction[i], flags));
		stack->has_finalizer |= strstr(code->function, "__del__") != NULL;
		if (i == task)
			VECTOR_PUSH(&stack->frames,
				    python_marker(reading->codes->frames, FRAME_EVENT_LOOP));
	}
}

static bool is_unmoved(const struct python_stack *stack, struct codes *codes,
		       const struct thread_state *state)
{
	if (!stack->is_whole || !python_walk_holds(codes->heap, state, &stack->links))
		return false;
	VECTOR_EACH(link, &stack->links)
		if (!link_is_shim(link) && !python_code_remains(codes, link->code, link->serial))
			return false;
	return true;
}

/*
 * A true stack can look torn, as when a destructor runs while a frame is cleared, so that of a
 * thread without the GIL need only be found twice.
 */
static bool is_at_rest(const struct reading *reading, uint64_t address)
{
	const struct heap *heap = reading->codes->heap;
	struct thread_state state;
	return python_thread_state(heap, address, &state) &&
	       python_walk_holds(heap, &state, reading->links);
}

static bool attempt(struct python_stack *stack, struct codes *codes, uint64_t address,
		    const struct thread_state *state, bool holds_gil)
{
	struct reading reading;
	reading.codes = codes;
	reading.links = &stack->links;
	if (!python_walk(codes->heap, state, &stack->links) || !find_code(&reading))
		return false;
	size_t finished = holds_gil ? count_finished(&reading) : 0;
	if (holds_gil ? !is_seamless(&reading) || !is_still_linked(&reading, finished)
		      : !is_at_rest(&reading, address))
		return false;
	name_frames(stack, &reading, finished);
	stack->is_whole = !finished;
	return true;
}

void python_stack_update(struct python_stack *stack, struct codes *codes, uint64_t address,
			 struct thread_state state, uint64_t gil_address)
{
	if (is_unmoved(stack, codes, &state))
		return;
	stack->frames.count = 0;
	stack->is_whole = stack->has_finalizer = false;
	for (int i = 0; i < ATTEMPTS; i++) {
		/* It may have taken the GIL since the dump began. */
		struct gil gil = python_gil_read(codes->heap, gil_address);
		if (!python_thread_state(codes->heap, address, &state) ||
		    attempt(stack, codes, address, &state, gil_is_held_by(&gil, address)))
			return;
		remote_forget(codes->heap->remote);
	}
}

void python_stack_release(struct python_stack *stack)
{
	free(stack->links.items);
	free(stack->frames.items);
	*stack = (struct python_stack){ 0 };
}
