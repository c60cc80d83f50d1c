#include "recorder/runtimes/node/naming.h"

#include "common/units.h"
#include "recorder/runtimes/node/blocked.h"
#include "recorder/runtimes/node/chain.h"
#include "recorder/runtimes/node/code.h"

/* Code must fall out of use and be swept by a full collection before its address is reused. */
#define SITE_TRUST_NS (50 * MILLISECOND)
#define PAGE_TRUST_NS SECOND
/* One heap keeps all of its generated code within this distance. */
#define CODE_RANGE_BYTES (UINT64_C(512) << 20)

enum {
	SITES = 4096,
	NATIVE_PAGES = 256,
	FINGERPRINT_WORDS = 5,
	FEEDBACK_HEADER_WORDS = 6,
	MOST_WORDS_PUSHED = 12,
	ENOUGH_FRAMES = 32,
};

/* The frames that one place in the code stands for. */
struct site {
	uint64_t key[2];
	uint64_t owner, fingerprint; /* An address, and a hash of what was there. */
	int64_t checked_ns;
	uint64_t shared; /* Of the outermost function; 0 if the code is no function's. */
	uint32_t count, frames[MOST_INLINED];
};

struct native_page {
	uint64_t number;
	int64_t checked_ns;
};

struct namer {
	struct functions *functions;
	const struct v8_heap *heap;
	struct known_entries entries;
	struct blocked_stacks blocked;
	uint64_t recent_code;
	struct site sites[SITES];
	struct native_page native_pages[NATIVE_PAGES];

	const struct sample *sample;
	int64_t now_ns;
};

struct namer *namer_new(struct functions *functions)
{
	struct namer *namer = NEW(struct namer);
	namer->functions = functions;
	namer->heap = &functions->heap;
	return namer;
}

void namer_free(struct namer *namer)
{
	free(namer);
}

static uint64_t slot(const struct namer *namer, uint64_t fp, enum frame_slot which)
{
	return stack_word(namer->sample, fp - which);
}

static uint64_t fingerprint(const struct namer *namer, uint64_t address)
{
	uint64_t words[FINGERPRINT_WORDS];
	remote_read(namer->heap->remote, address, words, sizeof(words));
	return key_hash(KEY_OF(words));
}

static struct site *site_for(struct namer *namer, uint64_t first, uint64_t second)
{
	return &namer->sites[hash_mix(hash_mix(1, first), second) % SITES];
}

static const struct site *recall(struct namer *namer, uint64_t first, uint64_t second)
{
	struct site *site = site_for(namer, first, second);
	if (!site->owner || site->key[0] != first || site->key[1] != second)
		return NULL;
	if (namer->now_ns - site->checked_ns > SITE_TRUST_NS) {
		if (fingerprint(namer, site->owner) != site->fingerprint)
			return NULL;
		site->checked_ns = namer->now_ns;
	}
	return site;
}

static const struct site *remember(struct namer *namer, struct site site,
				   const struct place *places, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		struct function function;
		if (!function_read(namer->heap, places[i].shared, &function))
			return NULL;
		site.shared = places[i].shared;
		if (function.script || *function.name)
			site.frames[site.count++] =
				function_frame(namer->functions, &function, places[i].position,
					       i + 1 < count ? FRAME_IS_INLINED : 0);
	}
	site.fingerprint = fingerprint(namer, site.owner);
	site.checked_ns = namer->now_ns;
	if (remote_is_spent(namer->heap->remote))
		return NULL;
	struct site *kept = site_for(namer, site.key[0], site.key[1]);
	*kept = site;
	return kept;
}

static uint64_t shared_in_feedback(const struct v8_heap *heap, uint64_t vector, uint64_t bytecode)
{
	if (!heap_is(heap, vector, heap->layout.types.feedback_vector))
		return 0;
	for (uint64_t i = 1; i < FEEDBACK_HEADER_WORDS; i++) {
		uint64_t shared = heap_field(heap, vector, i * WORD);
		if (heap_is(heap, shared, heap->layout.types.shared) &&
		    function_bytecode(heap, shared) == bytecode)
			return shared;
	}
	return 0;
}

/* Bytecode does not say whose it is. If the closure is gone, the frame's feedback is older. */
static uint64_t owner_of_bytecode(const struct namer *namer, uint64_t fp, uint64_t bytecode)
{
	const struct v8_heap *heap = namer->heap;
	uint64_t shared = function_shared(heap, slot(namer, fp, SLOT_FUNCTION));
	if (shared && function_bytecode(heap, shared) == bytecode)
		return shared;
	return shared_in_feedback(heap, slot(namer, fp, SLOT_FEEDBACK), bytecode)
		       ?: shared_in_feedback(heap, slot(namer, fp, SLOT_BYTECODE_OFFSET), bytecode);
}

/* V8 may keep a second copy of its builtins near the generated code. */
static bool find_code(struct namer *namer, uint64_t pc, struct code *code_out)
{
	uint64_t number = pc / CODE_PAGE_BYTES;
	struct native_page *page = &namer->native_pages[hash_mix(1, number) % NATIVE_PAGES];
	if (page->number == number && namer->now_ns - page->checked_ns < PAGE_TRUST_NS)
		return false;
	enum code_search result = code_find(namer->heap, pc, code_out);
	if (result == CODE_NOT_GENERATED)
		*page = (struct native_page){ number, namer->now_ns };
	if (result == CODE_FOUND)
		namer->recent_code = pc;
	return result == CODE_FOUND;
}

static const struct site *generated_site(struct namer *namer, uint64_t fp, uint64_t pc)
{
	const struct layout *layout = &namer->heap->layout;
	if (pc < CODE_PAGE_BYTES || pc - layout->text.address < layout->text.size)
		return NULL;
	const struct site *known = recall(namer, pc, 0);
	struct code code;
	if (known || !find_code(namer, pc, &code))
		return known;
	struct place places[MOST_INLINED];
	size_t count = 0;
	if (code.shared)
		count = code_optimized_places(namer->heap, &code, pc, places);
	else if (code.bytecode)
		places[count++] = (struct place){ owner_of_bytecode(namer, fp, code.bytecode),
						  code_baseline_position(namer->heap, &code, pc) };
	struct site site = { { pc, 0 }, .owner = code.start - layout->release.code_header };
	return remember(namer, site, places, count);
}

static const struct site *interpreted_site(struct namer *namer, uint64_t fp)
{
	const struct v8_heap *heap = namer->heap;
	uint64_t bytecode = slot(namer, fp, SLOT_BYTECODE),
		 saved = slot(namer, fp, SLOT_BYTECODE_OFFSET);
	if (!is_pointer(bytecode) || !is_smi(saved) || !saved)
		return NULL;
	const struct site *known = recall(namer, bytecode, saved);
	if (known || !heap_is(heap, bytecode, heap->layout.types.bytecode))
		return known;
	struct place place = { owner_of_bytecode(namer, fp, bytecode),
			       code_saved_position(heap, bytecode, saved) };
	return remember(namer, (struct site){ { bytecode, saved }, .owner = bytecode - 1 }, &place,
			1);
}

/*
 * Only a builtin is named from its closure alone. The address of a young one is soon another's,
 * and in a loop that allocates the same things each time, so is the address of its context.
 */
static const struct site *builtin_site(struct namer *namer, uint64_t fp)
{
	const struct v8_heap *heap = namer->heap;
	uint64_t closure = slot(namer, fp, SLOT_FUNCTION), context = slot(namer, fp, SLOT_CONTEXT);
	const struct site *known = recall(namer, closure, context);
	if (known || heap_field(heap, closure, heap->layout.function_context) != context)
		return known;
	struct place place = { function_shared(heap, closure), NO_POSITION };
	struct function function;
	if (!function_read(heap, place.shared, &function) || function.script)
		return NULL;
	return remember(namer, (struct site){ { closure, context }, .owner = closure - 1 }, &place,
			1);
}

/* False only if the frame is clearly another function's. */
static bool may_be_in(const struct namer *namer, const struct site *site, uint64_t fp)
{
	uint64_t shared = function_shared(namer->heap, slot(namer, fp, SLOT_FUNCTION));
	return !shared || shared == site->shared;
}

static void push_site(const struct site *site, struct runtime_stack *stack)
{
	for (size_t i = 0; i < site->count; i++)
		runtime_stack_push(stack, site->frames[i]);
}

static const struct site *frame_site(struct namer *namer, struct link link)
{
	const struct site *site =
		link.return_pc ? generated_site(namer, link.fp, link.return_pc - 1) : NULL;
	if (site && site->shared)
		return site;
	site = interpreted_site(namer, link.fp);
	/* If it is optimized after all, those slots may be left over from an earlier frame. */
	if (site && (link.return_pc || may_be_in(namer, site, link.fp)))
		return site;
	return builtin_site(namer, link.fp);
}

static void push_frame(struct namer *namer, struct link link, struct runtime_stack *stack)
{
	const struct site *site = frame_site(namer, link);
	if (site)
		push_site(site, stack);
	else if (slot(namer, link.fp, SLOT_ARGUMENT_COUNT))
		runtime_stack_push(stack, frame_table_add(namer->functions->frames,
							  (struct runtime_frame){
								  UNKNOWN_FUNCTION,
								  .language = LANGUAGE_JAVASCRIPT,
								  .origin = ORIGIN_STANDARD }));
}

/* Code that has made no frame has its return address at or near the top of the stack. */
static uint64_t return_into(struct namer *namer, uint64_t fp)
{
	uint64_t sp = namer->sample->registers[REGISTER_STACK];
	for (uint64_t at = sp; at < LESSER(fp, sp + MOST_WORDS_PUSHED * (uint64_t)WORD);
	     at += WORD) {
		uint64_t pc = stack_word(namer->sample, at);
		if (at > sp && pc - namer->recent_code + CODE_RANGE_BYTES > 2 * CODE_RANGE_BYTES)
			continue;
		const struct site *site = pc ? generated_site(namer, fp, pc - 1) : NULL;
		if (site && site->shared)
			return may_be_in(namer, site, fp) ? pc : 0;
	}
	return 0;
}

/* The thread is in generated code or a builtin. Returns how many of the links that accounts for. */
static size_t push_running(struct namer *namer, struct chain *chain, struct runtime_stack *stack)
{
	const uint64_t *registers = namer->sample->registers;
	uint64_t fp = registers[REGISTER_FRAME];
	const struct site *site = generated_site(namer, fp, registers[REGISTER_PC]);
	if (site)
		push_site(site, stack);
	else
		chain->low++; /* Native code that keeps no frame pointer stays inside. */
	if (!chain->count || chain->links[0].fp != fp)
		return 0;
	uint64_t running = site ? site->shared : 0;
	if (running && may_be_in(namer, site, fp))
		return 1;
	/* Either the frame is still its caller's, or the closure's address has been reused. */
	chain->links[0].return_pc = return_into(namer, fp);
	const struct site *caller = frame_site(namer, chain->links[0]);
	return running && (!caller || caller->shared == running);
}

/* Returns the sample that the chain is in, or NULL. */
static const struct sample *find_chain(struct namer *namer, const struct sample *sample,
				       struct chain *chain)
{
	bool is_found = chain_find(namer->heap, &namer->entries, sample, chain);
	if (is_found && (chain->count >= ENOUGH_FRAMES ||
			 chain->high < sample->registers[REGISTER_STACK] + sample->stack.length))
		return sample;
	const struct sample *longer = blocked_extend(&namer->blocked, namer->heap->remote, sample);
	if (!longer)
		return is_found ? sample : NULL;
	if (chain_find(namer->heap, &namer->entries, longer, chain))
		return longer;
	blocked_note_bare(&namer->blocked, sample);
	return NULL;
}

void namer_name(struct namer *namer, const struct sample *sample, struct naming *naming)
{
	struct chain chain;
	namer->sample = find_chain(namer, sample, &chain);
	if (!namer->sample)
		return;
	namer->now_ns = monotonic_ns();
	uint64_t sp = sample->registers[REGISTER_STACK];
	size_t next = 0;
	if (!chain.starts_at_exit && chain.low == sp)
		next = push_running(namer, &chain, &naming->stack);
	for (; next < chain.count && naming->stack.depth < MOST_RUNTIME_FRAMES; next++)
		push_frame(namer, chain.links[next], &naming->stack);
	if (naming->stack.depth) {
		naming->low = chain.low - sp;
		naming->high = chain.high - sp;
	}
}
