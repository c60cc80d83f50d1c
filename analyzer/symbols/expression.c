#include "analyzer/symbols/expression.h"

#include <dwarf.h>

struct evaluation {
	const struct machine *machine;
	uint64_t frame_address;
	uint64_t values[16];
	size_t depth;
	bool is_value; /* The result is the thing itself, not its address. */
	bool failed;
};

bool machine_read(const struct machine *machine, uint64_t address, uint64_t *value_out)
{
	uint64_t at = address - machine->stack_start;
	if (at >= machine->stack.length || machine->stack.length - at < sizeof(*value_out))
		return false;
	memcpy(value_out, machine->stack.data + at, sizeof(*value_out));
	return true;
}

static void push(struct evaluation *state, uint64_t value)
{
	if (state->depth < ARRAY_SIZE(state->values))
		state->values[state->depth++] = value;
	else
		state->failed = true;
}

static uint64_t pop(struct evaluation *state)
{
	state->failed |= !state->depth;
	return state->depth ? state->values[--state->depth] : 0;
}

static void push_register(struct evaluation *state, uint64_t number, uint64_t offset)
{
	if (machine_knows(state->machine, number))
		push(state, state->machine->registers[number] + offset);
	else
		state->failed = true;
}

static uint64_t combine(struct evaluation *state, uint8_t operation)
{
	uint64_t b = pop(state), a = pop(state);
	switch (operation) {
	case DW_OP_plus:
		return a + b;
	case DW_OP_minus:
		return a - b;
	case DW_OP_mul:
		return a * b;
	case DW_OP_and:
		return a & b;
	case DW_OP_or:
		return a | b;
	case DW_OP_xor:
		return a ^ b;
	case DW_OP_shl:
		return b < 64 ? a << b : 0;
	case DW_OP_shr:
		return b < 64 ? a >> b : 0;
	case DW_OP_eq:
		return a == b;
	case DW_OP_ne:
		return a != b;
	case DW_OP_ge:
		return (int64_t)a >= (int64_t)b;
	case DW_OP_gt:
		return (int64_t)a > (int64_t)b;
	case DW_OP_le:
		return (int64_t)a <= (int64_t)b;
	case DW_OP_lt:
		return (int64_t)a < (int64_t)b;
	default:
		state->failed = true;
		return 0;
	}
}

static void apply(struct evaluation *state, const Dwarf_Op *op)
{
	uint64_t value = 0;
	switch (op->atom) {
	case DW_OP_lit0 ... DW_OP_lit31:
		push(state, op->atom - DW_OP_lit0);
		break;
	case DW_OP_const1u ... DW_OP_consts:
		push(state, op->number);
		break;
	case DW_OP_breg0 ... DW_OP_breg31:
		push_register(state, op->atom - DW_OP_breg0, op->number);
		break;
	case DW_OP_bregx:
		push_register(state, op->number, op->number2);
		break;
	case DW_OP_regx:
		push_register(state, op->number, 0);
		state->is_value = true;
		break;
	case DW_OP_call_frame_cfa:
		push(state, state->frame_address);
		break;
	case DW_OP_plus_uconst:
		push(state, pop(state) + op->number);
		break;
	case DW_OP_deref:
		state->failed |= !machine_read(state->machine, pop(state), &value);
		push(state, value);
		break;
	case DW_OP_dup:
		value = pop(state);
		push(state, value);
		push(state, value);
		break;
	case DW_OP_drop:
		pop(state);
		break;
	case DW_OP_stack_value:
		state->is_value = true;
		break;
	case DW_OP_nop:
		break;
	default:
		push(state, combine(state, op->atom));
	}
}

static bool evaluate(struct evaluation *state, const Dwarf_Op *ops, size_t count, uint64_t *out)
{
	for (size_t i = 0; i < count; i++)
		apply(state, &ops[i]);
	*out = pop(state);
	return !state->failed;
}

bool expression_frame_address(const Dwarf_Op *ops, size_t count, const struct machine *machine,
			      uint64_t *address_out)
{
	return evaluate(&(struct evaluation){ .machine = machine }, ops, count, address_out);
}

bool expression_saved_value(const Dwarf_Op *ops, size_t count, const struct machine *machine,
			    uint64_t frame_address, uint64_t *value_out)
{
	struct evaluation state = { .machine = machine, .frame_address = frame_address };
	return evaluate(&state, ops, count, value_out) &&
	       (state.is_value || machine_read(machine, *value_out, value_out));
}
