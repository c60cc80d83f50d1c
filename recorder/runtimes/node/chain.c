/*
 * Native frames leave large buffers unwritten, so these often hold whole chains of frames that
 * have long returned. Most of the checks here are there to tell those from the live one.
 */
#include "recorder/runtimes/node/chain.h"

enum {
	ENTRY_MARKER = 2,
	CONSTRUCT_ENTRY_MARKER = 4,
	LAST_MARKER = 126,
	SLOT_EXIT_SP = 16,
	SLOT_OUTER_EXIT = 64, /* Of an entry frame, below the registers that it saves. */
	LINK_BYTES = 16,      /* The caller's frame pointer, and the return address. */
	LARGEST_EXIT_FRAME = 512,
	LARGEST_FRAME = 1 << 20,
	MOST_NATIVE_LINKS = 128,
	/* Without its entry frame, a chain must be longer than the dead ones are apt to be. */
	CONVINCING_BYTES = 8 << 10,
};

enum ending {
	BROKEN,
	COMPLETE,
	CUT_SHORT, /* By the end of the copy. */
};

struct finder {
	const struct v8_heap *heap;
	struct known_entries *entries;
	const struct sample *sample;
	uint64_t sp, end;
};

uint64_t stack_word(const struct sample *sample, uint64_t address)
{
	uint64_t offset = address - sample->registers[REGISTER_STACK], word = 0;
	if (offset < sample->stack.length && sample->stack.length - offset >= WORD)
		memcpy(&word, sample->stack.data + offset, WORD);
	return word;
}

static bool is_marker(uint64_t word)
{
	return word && word % 2 == 0 && word <= LAST_MARKER;
}

static bool is_entry_marker(uint64_t word)
{
	return word == ENTRY_MARKER || word == CONSTRUCT_ENTRY_MARKER;
}

static bool is_above(uint64_t outer, uint64_t fp)
{
	return outer % WORD == 0 && outer >= fp + LINK_BYTES && outer - fp < LARGEST_FRAME;
}

static bool has_exit_marker(const struct finder *finder, uint64_t fp)
{
	uint64_t marker = stack_word(finder->sample, fp - SLOT_CONTEXT);
	return is_marker(marker) && finder->heap->layout.exit_frame_types >> marker / 2 & 1;
}

/* It saves the stack pointer with which it called C++. */
static bool is_exit(const struct finder *finder, uint64_t fp)
{
	return has_exit_marker(finder, fp) &&
	       fp - SLOT_EXIT_SP - stack_word(finder->sample, fp - SLOT_EXIT_SP) <
		       LARGEST_EXIT_FRAME;
}

static bool is_function(const struct finder *finder, uint64_t fp)
{
	uint64_t arguments = stack_word(finder->sample, fp - SLOT_ARGUMENT_COUNT);
	return is_pointer(stack_word(finder->sample, fp - SLOT_CONTEXT)) &&
	       is_pointer(stack_word(finder->sample, fp - SLOT_FUNCTION)) &&
	       (arguments <= UINT16_MAX || is_smi(arguments));
}

/*
 * V8 calls its entry code through a register, and as soon as that returns it calls a destructor by
 * name. So a dead entry frame has the return address of the wrong kind of call.
 */
static bool follows_entry_call(const struct finder *finder, uint64_t pc)
{
	struct known_entries *entries = finder->entries;
	const struct image_section *text = &finder->heap->layout.text;
	if (pc - text->address >= text->size)
		return false;
	ARRAY_EACH(known, entries->addresses)
		if (*known == pc)
			return true;
	uint8_t call[2];
	if (!remote_read(finder->heap->remote, pc - sizeof(call), call, sizeof(call)) ||
	    call[0] != 0xff || (call[1] & 0xf8) != 0xd0)
		return false;
	entries->addresses[entries->count++ % MOST_KNOWN_ENTRIES] = pc;
	return true;
}

/* Appends the functions out to the next entry frame. Leaves the last frame's address in *link. */
static enum ending follow(const struct finder *finder, struct link *link, struct chain *chain)
{
	for (uint64_t first = link->fp;;) {
		uint64_t fp = link->fp;
		if (fp > finder->end - LINK_BYTES)
			return CUT_SHORT;
		uint64_t marker = stack_word(finder->sample, fp - SLOT_CONTEXT);
		struct link outer = { stack_word(finder->sample, fp),
				      stack_word(finder->sample, fp + WORD) };
		if (is_entry_marker(marker))
			return follows_entry_call(finder, outer.return_pc) ? COMPLETE : BROKEN;
		bool is_being_built = fp == first && fp < finder->sp + SLOT_ARGUMENT_COUNT;
		if (is_marker(marker)) {
			if (fp != first && has_exit_marker(finder, fp))
				return BROKEN;
		} else if (!is_being_built && !is_function(finder, fp)) {
			return BROKEN;
		} else if (chain->count < MOST_RUNTIME_FRAMES) {
			chain->links[chain->count++] = *link;
		}
		if (!is_above(outer.fp, fp) || !outer.return_pc)
			return BROKEN;
		*link = outer;
	}
}

/* C++ that JavaScript called may call JavaScript again. */
static void follow_outer_parts(const struct finder *finder, uint64_t entry, struct chain *chain)
{
	for (;;) {
		chain->high = entry + LINK_BYTES;
		struct link link = { .fp = stack_word(finder->sample, entry - SLOT_OUTER_EXIT) };
		if (!is_above(link.fp, entry) || !is_exit(finder, link.fp))
			return;
		size_t count = chain->count;
		enum ending ending = follow(finder, &link, chain);
		if (ending == BROKEN)
			chain->count = count;
		if (ending == CUT_SHORT)
			chain->high = link.fp;
		if (ending != COMPLETE)
			return;
		entry = link.fp;
	}
}

static void begin(const struct finder *finder, uint64_t fp, uint64_t low, struct chain *chain)
{
	chain->count = 0;
	chain->starts_at_exit = is_exit(finder, fp);
	chain->low = chain->starts_at_exit ? stack_word(finder->sample, fp - SLOT_EXIT_SP) : low;
	chain->low = GREATER(chain->low, finder->sp);
}

static void finish(const struct finder *finder, enum ending ending, uint64_t fp,
		   struct chain *chain)
{
	chain->high = fp;
	if (ending == COMPLETE)
		follow_outer_parts(finder, fp, chain);
}

/* V8 and Node keep frame pointers, and many other functions leave that register alone. */
static bool find_by_register(const struct finder *finder, struct chain *chain)
{
	struct link link = { .fp = finder->sample->registers[REGISTER_FRAME] };
	uint64_t low = finder->sp;
	for (int i = 0; i < MOST_NATIVE_LINKS; i++) {
		if (link.fp < low || link.fp > finder->end - LINK_BYTES || link.fp % WORD)
			return false;
		struct link last = link;
		begin(finder, link.fp, low, chain);
		enum ending ending = follow(finder, &last, chain);
		if (ending == COMPLETE ||
		    (ending == CUT_SHORT && (chain->starts_at_exit || chain->count > 1))) {
			finish(finder, ending, last.fp, chain);
			return true;
		}
		low = link.fp + LINK_BYTES;
		link = (struct link){ stack_word(finder->sample, link.fp),
				      stack_word(finder->sample, link.fp + WORD) };
	}
	return false;
}

/* A dead chain may lead into live frames, but only from further in than the live exit frame. */
static bool find_by_search(const struct finder *finder, struct chain *chain)
{
	uint64_t best = 0, limit = finder->end;
	for (uint64_t fp = finder->sp + SLOT_EXIT_SP; fp < limit; fp += WORD) {
		if (!is_exit(finder, fp))
			continue;
		struct link last = { .fp = fp };
		chain->count = 0;
		enum ending ending = follow(finder, &last, chain);
		if (ending == BROKEN ||
		    (ending == CUT_SHORT && finder->end - fp < CONVINCING_BYTES))
			continue;
		best = fp;
		/* One that lies beyond the caller's frame is in a slot that is not in use. */
		limit = LESSER(limit, chain->count ? chain->links[0].fp : last.fp);
	}
	if (!best)
		return false;
	struct link last = { .fp = best };
	begin(finder, best, 0, chain);
	enum ending ending = follow(finder, &last, chain);
	finish(finder, ending, last.fp, chain);
	return ending != BROKEN;
}

bool chain_find(const struct v8_heap *heap, struct known_entries *entries,
		const struct sample *sample, struct chain *chain_out)
{
	uint64_t sp = sample->registers[REGISTER_STACK];
	struct finder finder = { heap, entries, sample, sp, sp + sample->stack.length };
	if (!(sample->known_registers >> REGISTER_STACK & 1) || !is_pointer(sp + 1))
		return false;
	return (sample->known_registers >> REGISTER_FRAME & 1 &&
		find_by_register(&finder, chain_out)) ||
	       find_by_search(&finder, chain_out);
}
