#include "analyzer/symbols/store.h"

#include "analyzer/symbols/kernel_frames.h"

struct stacks *stacks_new(const struct recording *recording, const struct samples_file *file,
			  const word_vector *folders)
{
	struct stacks *stacks = NEW(struct stacks);
	VECTOR_RESERVE(&stacks->members, 1);
	stacks->jit =
		(struct jit_maps){ .recording = recording, .file = file, .names = &stacks->names };
	if (file)
		objects_init(&stacks->objects, file, recording ? recording->folder_fd : -1,
			     folders);
	return stacks;
}

static void frames_free(frame_vector *frames)
{
	if (frames)
		free(frames->items);
	free(frames);
}

void stacks_free(struct stacks *stacks)
{
	VECTOR_EACH(stack, &stacks->all) {
		frames_free(stack->outline);
		frames_free(stack->detail);
	}
	VECTOR_EACH(place, &stacks->places)
		free(place->detail.items);
	free(stacks->all.items);
	free(stacks->places.items);
	free(stacks->members.items);
	keys_release(&stacks->stack_keys);
	keys_release(&stacks->place_keys);
	keys_release(&stacks->runtime_frames);
	map_release(&stacks->place_by_frame);
	map_release(&stacks->joined);
	map_release(&stacks->place_by_kernel_name);
	map_release(&stacks->place_by_jit_name);
	names_release(&stacks->names);
	objects_release(&stacks->objects);
	jit_maps_release(&stacks->jit);
	free(stacks);
}

static uint32_t intern_place(struct stacks *stacks, struct place place)
{
	const struct known_place *known =
		KEYED_ITEM(&stacks->place_keys, &stacks->places,
			   KEY(map_pair(place.kind, place.owner), place.offset),
			   (struct known_place){ .place = place });
	return known - stacks->places.items;
}

static uint32_t intern_kernel_place(struct stacks *stacks, const char *function)
{
	uint32_t number = map_get(&stacks->place_by_kernel_name, (uintptr_t)function);
	if (number != NO_INDEX)
		return number;
	const char *name = symbol_plain_name(&stacks->names, function);
	number =
		intern_place(stacks, (struct place){ PLACE_KERNEL, 0,
						     names_number(&stacks->names, span_of(name)) });
	struct known_place *known = &stacks->places.items[number];
	known->frame = (struct frame){ .function = name, .in_kernel = true, .is_named = true };
	known->is_machinery = kernel_is_machinery(name);
	map_set(&stacks->place_by_kernel_name, (uintptr_t)function, number);
	return number;
}

/* Each part of a saved ring lists its frames anew. Equal texts in a file are equal pointers. */
static uint32_t intern_runtime_place(struct stacks *stacks, const struct recorded_frame *frame)
{
	uint32_t number = map_get(&stacks->place_by_frame, frame->number);
	if (number != NO_INDEX)
		return number;
	uint32_t same = keys_number(&stacks->runtime_frames,
				    KEY((uintptr_t)frame->function, (uintptr_t)frame->file,
					map_pair(frame->line, frame->flags),
					map_pair(frame->language, frame->origin)));
	number = intern_place(stacks, (struct place){ PLACE_RUNTIME, 0, same });
	stacks->places.items[number].frame = (struct frame){
		.function = names_keep(&stacks->names, span_of(frame->function)),
		.file = frame->file ? names_keep(&stacks->names, span_of(frame->file)) : NULL,
		.line = frame->line,
		.is_inlined = frame->flags & FRAME_IS_INLINED,
		.is_named = true,
		.in_runtime = frame->origin == ORIGIN_STANDARD,
		.in_dependency = frame->origin == ORIGIN_DEPENDENCY,
		.is_entry = frame->flags & FRAME_IS_ENTRY,
		.language = frame->language,
	};
	map_set(&stacks->place_by_frame, frame->number, number);
	return number;
}

static uint32_t intern_given_place(struct stacks *stacks, const struct recorded_frame *frame)
{
	if (frame->language)
		return intern_runtime_place(stacks, frame);
	uint32_t number = intern_place(
		stacks, (struct place){ PLACE_GIVEN, frame->is_generated, frame->number });
	struct known_place *known = &stacks->places.items[number];
	if (!known->frame.function)
		known->frame = (struct frame){
			.function = symbol_plain_name(&stacks->names, frame->function),
			.object = *frame->object
					  ? names_keep(&stacks->names, span_of(frame->object))
					  : NULL,
			.is_named = frame->is_named,
			.in_runtime = object_name_is_runtime(frame->object)
		};
	return number;
}

static void read_kernel_part(struct stacks *stacks, struct stack *stack)
{
	const uint32_t *places = stacks->members.items + stack->first;
	const char *functions[MAX_KERNEL_DEPTH];
	for (uint32_t i = 0; i < stack->kernel_depth; i++)
		functions[i] = stacks->places.items[places[i]].frame.function;
	stack->in_interrupt = kernel_in_interrupt(functions, stack->kernel_depth);
	struct span call = kernel_call(functions, stack->kernel_depth);
	/* The two share their kernel function, so only the caller tells them apart. */
	if (span_equals(call, "fsync") && stack->depth > stack->kernel_depth &&
	    strcasestr(stacks_place_frame(stacks, places[stack->kernel_depth])->function,
		       "fdatasync"))
		call = span_of("fdatasync");
	stack->call = call.length ? names_keep(&stacks->names, call) : NULL;
}

static uint32_t intern_stack(struct stacks *stacks, const uint32_t *places, uint32_t depth,
			     uint32_t kernel_depth, uint32_t user_part)
{
	uint32_t number =
		keys_number(&stacks->stack_keys, (struct key){ places, depth * sizeof(*places) });
	if (number < stacks->all.count)
		return number;
	struct stack stack = { .first = stacks->members.count,
			       .depth = depth,
			       .kernel_depth = kernel_depth,
			       .user_part = depth && !kernel_depth ? number : user_part };
	for (uint32_t i = 0; i < depth; i++) {
		VECTOR_PUSH(&stacks->members, places[i]);
		stack.language = stack.language ?: stacks->places.items[places[i]].frame.language;
	}
	read_kernel_part(stacks, &stack);
	VECTOR_PUSH(&stacks->all, stack);
	return number;
}

/* Generated code moves whenever it is compiled anew, so only its name can tell sites apart. */
static uint32_t intern_user_part(struct stacks *stacks, const uint32_t *places, uint32_t depth)
{
	uint32_t lasting[MAX_USER_DEPTH], count = 0;
	for (uint32_t i = 0; i < depth; i++) {
		if (!place_is_generated(stacks->places.items[places[i]].place)) {
			lasting[count++] = places[i];
			continue;
		}
		const struct frame *frame = stacks_place_frame(stacks, places[i]);
		if (frame->is_named)
			lasting[count++] = map_intern(&stacks->place_by_jit_name,
						      (uintptr_t)frame->function, places[i]);
	}
	return intern_stack(stacks, count ? lasting : places, count ?: depth, 0, NO_INDEX);
}

uint32_t stacks_intern_places(struct stacks *stacks, const uint32_t *places, uint32_t kernel_depth,
			      uint32_t user_depth)
{
	uint32_t user_part =
		user_depth ? intern_user_part(stacks, places + kernel_depth, user_depth) : NO_INDEX;
	return intern_stack(stacks, places, kernel_depth + user_depth, kernel_depth, user_part);
}

/* Returns how many there are. Generated code that the runtime did not name is its own plumbing. */
static uint32_t intern_user_places(struct stacks *stacks, const struct recorded_sample *sample,
				   const struct place *user, const uint64_t *heights,
				   size_t user_depth, uint32_t *places_out)
{
	size_t depth = 0, at = 0;
	bool hides = sample->frame_count && sample->high;
	for (; at < user_depth && (!sample->frame_count || heights[at] < sample->low); at++)
		if (!hides || user[at].kind != PLACE_JIT)
			places_out[depth++] = intern_place(stacks, user[at]);
	for (size_t i = 0; i < sample->frame_count && depth < MAX_USER_DEPTH; i++)
		places_out[depth++] = intern_given_place(stacks, sample->frames[i]);
	for (; at < user_depth && depth < MAX_USER_DEPTH; at++)
		if (!hides || (heights[at] >= sample->high && user[at].kind != PLACE_JIT))
			places_out[depth++] = intern_place(stacks, user[at]);
	return depth;
}

uint32_t stacks_intern(struct stacks *stacks, const struct recorded_sample *sample,
		       const struct place *user, const uint64_t *heights, size_t user_depth)
{
	uint32_t places[MAX_KERNEL_DEPTH + MAX_USER_DEPTH], kernel_depth = 0;
	for (size_t i = 0; i < sample->kernel_depth && kernel_depth < MAX_KERNEL_DEPTH; i++) {
		uint32_t place = intern_kernel_place(stacks, sample->kernel_functions[i]);
		/* Time on a CPU counts wherever it is spent. */
		if (kernel_depth || sample->kind == SAMPLE_CPU ||
		    !stacks->places.items[place].is_machinery)
			places[kernel_depth++] = place;
	}
	return stacks_intern_places(stacks, places, kernel_depth,
				    intern_user_places(stacks, sample, user, heights, user_depth,
						       places + kernel_depth));
}
