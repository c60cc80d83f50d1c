#include "analyzer/symbols/stacks.h"

#include <inttypes.h>

#include "analyzer/symbols/kernel_frames.h"
#include "analyzer/symbols/rust.h"
#include "analyzer/symbols/source.h"
#include "analyzer/symbols/store.h"

static const char *name_by_offset(struct stacks *stacks, const char *object, uint64_t offset)
{
	AUTO(free) char *name = text_format("%s+0x%" PRIx64, object, offset);
	return names_keep(&stacks->names, span_of(name));
}

static struct frame object_place_frame(struct stacks *stacks, struct object *object,
				       uint64_t offset)
{
	struct frame frame = { .object = object->name, .in_runtime = object->is_runtime };
	uint64_t address;
	if (object_address(object, offset, &address)) {
		const struct symbol *symbol = object_function(object, address);
		if (symbol) {
			frame.function = symbol_plain_name(&stacks->names, symbol->name);
			frame.is_named = true;
			return frame;
		}
		/* One function gets one name, wherever in it the thread was. */
		AUTO(free) Dwarf_Frame *rules = object_frame(object, address);
		uint64_t start = rules ? binary_function_start(object_binary(object), address) : 0;
		offset = start ?: address;
	}
	frame.function = name_by_offset(stacks, object->name, offset);
	return frame;
}

static struct frame jit_place_frame(struct stacks *stacks, struct place place)
{
	const char *name = jit_name(&stacks->jit, (int32_t)place.owner, place.offset);
	return (struct frame){ .function = name ?: name_by_offset(stacks, "[jit]", place.offset),
			       .is_named = name != NULL };
}

static const struct frame *own_frame_of(struct stacks *stacks, uint32_t number)
{
	struct known_place *known = &stacks->places.items[number];
	struct place place = known->place;
	if (known->frame.function)
		return &known->frame;
	if (place.kind == PLACE_OBJECT)
		known->frame = object_place_frame(stacks, &stacks->objects.all.items[place.owner],
						  place.offset);
	else if (place.kind == PLACE_JIT)
		known->frame = jit_place_frame(stacks, place);
	else
		known->frame.function = names_keep(&stacks->names, span_of("[unknown]"));
	return &known->frame;
}

const struct frame *stacks_place_frame(struct stacks *stacks, uint32_t number)
{
	struct known_place *known = &stacks->places.items[number];
	if (known->lender && !known->frame.function)
		known->frame = stacks_keep_frame(stacks, own_frame_of(known->lender, known->lent));
	return own_frame_of(stacks, number);
}

static const frame_vector *own_detail_of(struct stacks *stacks, uint32_t number)
{
	struct known_place *known = &stacks->places.items[number];
	if (known->detail.count)
		return &known->detail;
	const struct frame *frame = own_frame_of(stacks, number);
	Dwarf *dwarf = NULL;
	uint64_t address = 0;
	/* Unpacking the C library's debug information can take longer than the rest of a report. */
	if (known->place.kind == PLACE_OBJECT && !frame->in_runtime) {
		struct object *object = &stacks->objects.all.items[known->place.owner];
		if (object_address(object, known->place.offset, &address))
			dwarf = object_dwarf(object);
	}
	source_add_frames(dwarf, address, *frame, &stacks->names, &known->detail);
	return &known->detail;
}

static const frame_vector *place_detail(struct stacks *stacks, uint32_t number)
{
	struct known_place *known = &stacks->places.items[number];
	if (!known->lender || known->detail.count)
		return own_detail_of(stacks, number);
	const frame_vector *lent = own_detail_of(known->lender, known->lent);
	VECTOR_EACH(part, lent)
		VECTOR_PUSH(&known->detail, stacks_keep_frame(stacks, part));
	return &known->detail;
}

/* A program that is installed as a package has only a script that starts it outside. */
static void settle_origins(frame_vector *frames)
{
	bool has_own = false;
	VECTOR_EACH(frame, frames)
		has_own |= frame->language && !frame->in_runtime && !frame->in_dependency &&
			   strcmp(frame->function, "<module>") != 0;
	VECTOR_EACH(frame, frames) {
		frame->is_stand_in = frame->in_dependency && !has_own;
		frame->in_dependency = frame->language ? frame->in_dependency && has_own
						       : !frame->in_kernel && !frame->in_runtime;
	}
}

static frame_vector *make_frames(struct stacks *stacks, const struct stack *stack, bool in_detail)
{
	frame_vector *frames = NEW(frame_vector);
	for (uint32_t i = 0; i < stack->depth; i++) {
		uint32_t place = stacks->members.items[stack->first + i];
		const struct frame *frame = stacks_place_frame(stacks, place);
		/* As the innermost frame, even glue is where the time went. */
		if (i && frame->in_kernel && kernel_is_entry_glue(frame->function))
			continue;
		/* The JVM makes these classes up to call lambdas, which have frames of their own.
		 */
		if (frame->language == LANGUAGE_JAVA && !frame->line &&
		    strstr(frame->function, "$$Lambda"))
			continue;
		if (!in_detail) {
			VECTOR_PUSH(frames, *frame);
			continue;
		}
		const frame_vector *detail = place_detail(stacks, place);
		VECTOR_EACH(part, detail)
			VECTOR_PUSH(frames, *part);
	}
	rust_mark_dependencies(frames);
	if (stack->language)
		settle_origins(frames);
	return frames;
}

const frame_vector *stacks_outline(struct stacks *stacks, uint32_t stack)
{
	struct stack *known = &stacks->all.items[stack];
	if (!known->outline)
		known->outline = make_frames(stacks, known, false);
	return known->outline;
}

const frame_vector *stacks_detail(struct stacks *stacks, uint32_t stack)
{
	struct stack *known = &stacks->all.items[stack];
	if (!known->detail)
		known->detail = make_frames(stacks, known, true);
	return known->detail;
}

const char *stacks_call(struct stacks *stacks, uint32_t stack)
{
	return stacks->all.items[stack].call;
}

uint32_t stacks_user_part(struct stacks *stacks, uint32_t stack)
{
	return stacks->all.items[stack].user_part;
}

enum language stacks_language(struct stacks *stacks, uint32_t stack)
{
	return stacks->all.items[stack].language;
}

bool stacks_in_interrupt(struct stacks *stacks, uint32_t stack)
{
	return stacks->all.items[stack].in_interrupt;
}

const uint32_t *stacks_places(struct stacks *stacks, uint32_t stack, size_t *depth_out,
			      size_t *kernel_depth_out)
{
	const struct stack *known = &stacks->all.items[stack];
	*depth_out = known->depth;
	*kernel_depth_out = known->kernel_depth;
	return stacks->members.items + known->first;
}

bool stacks_place_is_generated(struct stacks *stacks, uint32_t place)
{
	return place_is_generated(stacks->places.items[place].place);
}
