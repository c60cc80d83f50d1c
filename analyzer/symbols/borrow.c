#include "analyzer/symbols/borrow.h"

#include "analyzer/symbols/store.h"

struct stacks *stacks_for_borrowing(void)
{
	return stacks_new(NULL, NULL, NULL);
}

static const char *keep_text(struct stacks *stacks, const char *text)
{
	return text ? names_keep(&stacks->names, span_of(text)) : NULL;
}

struct frame stacks_keep_frame(struct stacks *stacks, const struct frame *frame)
{
	struct frame kept = *frame;
	kept.function = keep_text(stacks, frame->function);
	kept.object = keep_text(stacks, frame->object);
	kept.file = keep_text(stacks, frame->file);
	return kept;
}

static const char *identity_of(struct stacks *stacks, const struct recorded_object *object)
{
	AUTO(free)
	char *text = *object->build_id ? text_copy(object->build_id)
				       : text_format("%s %llu", object->path,
						     (unsigned long long)object->size);
	return keep_text(stacks, text);
}

static uint32_t borrow_place(struct stacks *stacks, struct stacks *lender, uint32_t number,
			     uint32_t tier)
{
	const struct known_place *lent = &lender->places.items[number];
	struct known_place own = { lent->place, stacks_keep_frame(stacks, &lent->frame),
				   .lender = lender, .lent = number };
	uint64_t key[] = { map_pair(tier, lent->place.kind), (uintptr_t)lender, number, 0 };
	if (tier != NO_INDEX && lent->place.kind == PLACE_OBJECT) {
		key[1] = (uintptr_t)identity_of(
			stacks, lender->objects.all.items[lent->place.owner].recorded);
		key[2] = lent->place.offset;
	} else if (tier != NO_INDEX && lent->place.kind != PLACE_JIT) {
		key[1] = (uintptr_t)own.frame.function;
		key[2] = (uintptr_t)own.frame.file;
		key[3] = map_pair(own.frame.line, own.frame.is_entry);
	}
	return KEYED_ITEM(&stacks->place_keys, &stacks->places, KEY_OF(key), own) -
	       stacks->places.items;
}

index_vector stacks_borrow(struct stacks *stacks, struct stacks *lender, uint32_t tier)
{
	AUTO(free) uint32_t *borrowed = NEW_ARRAY(uint32_t, lender->places.count);
	for (uint32_t i = 0; i < lender->places.count; i++)
		borrowed[i] = borrow_place(stacks, lender, i, tier);
	index_vector numbers = { 0 };
	VECTOR_EACH(stack, &lender->all) {
		uint32_t places[MAX_KERNEL_DEPTH + MAX_USER_DEPTH];
		for (uint32_t i = 0; i < stack->depth; i++)
			places[i] = borrowed[lender->members.items[stack->first + i]];
		VECTOR_PUSH(&numbers, stacks_intern_places(stacks, places, stack->kernel_depth,
							   stack->depth - stack->kernel_depth));
	}
	return numbers;
}
