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

index_vector stacks_borrow(struct stacks *stacks, struct stacks *lender)
{
	uint32_t first = stacks->places.count;
	VECTOR_EACH(known, &lender->places)
		VECTOR_PUSH(&stacks->places,
			    (struct known_place){
				    known->place, stacks_keep_frame(stacks, &known->frame),
				    .lender = lender, .lent = known - lender->places.items });
	index_vector numbers = { 0 };
	VECTOR_EACH(stack, &lender->all) {
		uint32_t places[MAX_KERNEL_DEPTH + MAX_USER_DEPTH];
		for (uint32_t i = 0; i < stack->depth; i++)
			places[i] = first + lender->members.items[stack->first + i];
		VECTOR_PUSH(&numbers, stacks_intern_places(stacks, places, stack->kernel_depth,
							   stack->depth - stack->kernel_depth));
	}
	return numbers;
}
