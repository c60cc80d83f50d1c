#include "recorder/runtimes/go/unwind.h"

static bool is_copied(const struct go_stack *stack, uint64_t address)
{
	return stack->bytes.length >= GO_WORD &&
	       address - stack->address <= stack->bytes.length - GO_WORD;
}

uint64_t go_stack_word(const struct go_stack *stack, uint64_t address)
{
	if (!is_copied(stack, address))
		return stack->remote ? remote_word(stack->remote, address) : 0;
	uint64_t word;
	memcpy(&word, stack->bytes.data + (address - stack->address), sizeof(word));
	return word;
}

void go_unwind(struct go_code *code, const struct go_stack *stack, uint64_t pc, uint64_t sp,
	       struct go_walk *walk)
{
	walk->end = WALK_CUT;
	for (walk->depth = 0; walk->depth < GO_MOST_FRAMES;) {
		struct go_frame *frame = &walk->frames[walk->depth];
		if (!go_code_site(code, pc, &frame->site)) {
			walk->end = WALK_LOST;
			return;
		}
		frame->sp = sp;
		walk->depth++;
		if (frame->site.flags & (GO_FUNCTION_IS_TOP | GO_FUNCTION_MOVES_SP)) {
			walk->end = frame->site.flags & GO_FUNCTION_IS_TOP ? WALK_TOP : WALK_SWITCH;
			return;
		}
		uint64_t slot = go_frame_return_slot(frame);
		if (!stack->remote && !is_copied(stack, slot))
			return;
		pc = go_stack_word(stack, slot) - !(frame->site.own_roles & ROLE(INTERRUPT));
		sp = slot + GO_WORD;
	}
}

void go_walk_name(const struct go_code *code, const struct go_walk *walk,
		  struct runtime_stack *stack)
{
	for (size_t i = 0; i < walk->depth; i++) {
		const struct go_site *site = &walk->frames[i].site;
		for (uint32_t j = 0; j < site->depth; j++)
			runtime_stack_push(stack, code->frames.items[site->first_frame + j]);
	}
}

go_roles go_walk_roles(const struct go_walk *walk)
{
	go_roles roles = 0;
	for (size_t i = 0; i < walk->depth; i++)
		roles |= walk->frames[i].site.own_roles | walk->frames[i].site.inlined_roles;
	return roles;
}
