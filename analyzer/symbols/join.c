/*
 * CPython keeps its frames off the native stack, so they are read apart from it. This puts each run
 * of them in the place of the native call of the interpreter that runs it.
 */
#include "analyzer/symbols/store.h"

struct joining {
	struct stacks *stacks;
	uint32_t places[MAX_KERNEL_DEPTH + MAX_USER_DEPTH];
	uint32_t depth, most;
};

static void add(struct joining *joining, uint32_t place)
{
	if (joining->depth < joining->most)
		joining->places[joining->depth++] = place;
}

static bool is_interpreter(struct stacks *stacks, uint32_t place)
{
	return text_starts_with(stacks_place_frame(stacks, place)->function, "_PyEval_EvalFrame");
}

/* Returns where the next run begins. */
static size_t add_run(struct joining *joining, const uint32_t *places, size_t at, size_t depth,
		      bool takes_all)
{
	while (at < depth) {
		add(joining, places[at]);
		if (stacks_place_frame(joining->stacks, places[at++])->is_entry && !takes_all)
			break;
	}
	return at;
}

static uint32_t join(struct stacks *stacks, uint32_t native, uint32_t interpreted)
{
	size_t depth, kernel_depth, inner_depth, at, calls = 0, runs = 0;
	const uint32_t *places = stacks_places(stacks, native, &depth, &kernel_depth),
		       *inner = stacks_places(stacks, interpreted, &inner_depth, &at);
	for (size_t i = kernel_depth; i < depth; i++)
		calls += is_interpreter(stacks, places[i]);
	for (size_t i = 0; i < inner_depth; i++)
		runs += stacks_place_frame(stacks, inner[i])->is_entry;
	struct joining joining = { stacks, .most = kernel_depth + MAX_USER_DEPTH };
	const char *interpreter = NULL;
	bool is_between = false;
	for (size_t i = 0; i < depth; i++) {
		const struct frame *frame = stacks_place_frame(stacks, places[i]);
		if (i >= kernel_depth && is_interpreter(stacks, places[i])) {
			interpreter = frame->object;
			/* Either stack may have been cut short. They are then not interleaved. */
			at = add_run(&joining, inner, at, inner_depth, calls != runs);
			is_between = true;
		} else if (!is_between ||
			   (calls == runs && at < inner_depth && frame->object != interpreter)) {
			add(&joining, places[i]);
		}
	}
	add_run(&joining, inner, at, inner_depth, true);
	return stacks_intern_places(stacks, joining.places, kernel_depth,
				    joining.depth - kernel_depth);
}

uint32_t stacks_join(struct stacks *stacks, uint32_t native, uint32_t interpreted)
{
	if (native == NO_INDEX)
		return interpreted;
	uint32_t joined = map_get(&stacks->joined, map_pair(native, interpreted));
	if (joined == NO_INDEX) {
		joined = join(stacks, native, interpreted);
		map_set(&stacks->joined, map_pair(native, interpreted), joined);
	}
	return joined;
}
