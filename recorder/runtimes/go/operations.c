#include "recorder/runtimes/go/operations.h"

#include "recorder/runtimes/go/x86.h"

enum {
	LARGEST_FUNCTION = 64 << 10,
	MOST_BRANCHES = 32,
	WATCHED_SLOTS = 1024,
	CASE_BYTES = 16,
	RESULT_STEPS = 16,
	READER_COUNT = 16, /* In an RWMutex. */
};

struct registers {
	struct go_value of[X86_REGISTERS];
};

/* One pass in the order of addresses. It ignores loops: a wrong value matches nothing. */
struct tracer {
	struct go_code *code;
	struct go_listing *listing;
	uint64_t entry, next_pc;
	uint32_t last_id;
	bool is_overfull, has_frame;
	uint32_t stored_at[WATCHED_SLOTS];
	struct go_value atomic_address;
	size_t atomic_until; /* The last step that may tell whose that instruction was. */
	struct go_value first_objects[GO_MOST_OPERATIONS]; /* As they were at their operations. */
	struct registers registers;
	struct {
		uint32_t target;
		struct registers registers;
	} branches[MOST_BRANCHES];
	size_t branch_count;
};

static struct go_value unknown(struct tracer *tracer)
{
	return (struct go_value){ BASE_UNKNOWN, .id = ++tracer->last_id };
}

static struct go_value constant(uint64_t number)
{
	return (struct go_value){ BASE_ZERO, .offsets = { number } };
}

static struct go_value plus(struct go_value value, uint64_t offset)
{
	value.offsets[value.loads] += offset;
	return value;
}

static struct go_value loaded(struct tracer *tracer, struct go_value address)
{
	if (address.base == BASE_UNKNOWN || address.loads == GO_MOST_LOADS)
		return unknown(tracer);
	address.offsets[++address.loads] = 0;
	return address;
}

static struct go_value address_in(struct tracer *tracer, const struct x86_instruction *instruction)
{
	if (instruction->base == X86_NONE)
		return unknown(tracer);
	struct go_value base = instruction->base == X86_PC ? constant(tracer->next_pc)
			       : instruction->base == X86_SP
				       ? (struct go_value){ .base = BASE_SP }
				       : tracer->registers.of[instruction->base];
	return plus(base, instruction->displacement);
}

static void forget_registers(struct tracer *tracer)
{
	ARRAY_EACH(value, tracer->registers.of)
		*value = unknown(tracer);
}

static void rebase(struct go_value *value, struct go_value saved, struct go_value slot)
{
	if (value->base == BASE_UNKNOWN && value->id == saved.id)
		*value = plus(slot, value->offsets[0] - saved.offsets[0]);
}

/* Once an unknown value is saved in the frame, it and those that came from it are known. */
static void save(struct tracer *tracer, struct go_value saved, struct go_value address)
{
	if (address.base != BASE_SP || address.loads)
		return;
	if (address.offsets[0] / GO_WORD < WATCHED_SLOTS)
		tracer->stored_at[address.offsets[0] / GO_WORD] =
			VECTOR_LAST(&tracer->listing->steps)->offset;
	if (saved.base != BASE_UNKNOWN)
		return;
	struct go_value slot = loaded(tracer, address);
	ARRAY_EACH(value, tracer->registers.of)
		rebase(value, saved, slot);
	/* An earlier save may have been on a slow path only. */
	for (size_t i = 0; i < tracer->listing->operations.count; i++) {
		struct go_value object = tracer->first_objects[i];
		rebase(&object, saved, slot);
		if (object.base != tracer->first_objects[i].base)
			tracer->listing->operations.items[i].object = object;
	}
}

static bool follow_registers(struct go_value *of, const struct x86_instruction *in)
{
	if (in->opcode == 0x89)
		of[in->base] = of[in->reg];
	else if ((in->opcode == 0x81 || in->opcode == 0x83) && (!in->reg || in->reg == 5))
		of[in->base] = plus(of[in->base], in->reg ? -in->immediate : in->immediate);
	else if (in->opcode == 0x05)
		of[X86_AX] = plus(of[X86_AX], in->immediate);
	else if ((in->opcode & ~7U) == 0xb8 || in->opcode == 0xc7 ||
		 (in->opcode == 0x31 && in->reg == in->base))
		of[in->base] = constant(in->immediate);
	else
		return false;
	return true;
}

/* Returns false unless it is a move or a sum that can be followed. */
static bool follow(struct tracer *tracer, const struct x86_instruction *in)
{
	struct go_value *of = tracer->registers.of;
	if (in->opcode == 0x8d && in->is_wide)
		of[in->reg] = address_in(tracer, in);
	else if (in->opcode == 0x8b && in->is_wide)
		of[in->reg] = in->is_memory ? loaded(tracer, address_in(tracer, in)) : of[in->base];
	else if (in->opcode == 0x89 && in->is_memory && in->is_wide)
		save(tracer, of[in->reg], address_in(tracer, in));
	else
		return !in->is_memory && follow_registers(of, in);
	return true;
}

static void clobber(struct tracer *tracer, const struct x86_instruction *in)
{
	uint32_t opcode = in->opcode, second = opcode - X86_TWO_BYTES;
	bool is_group = (opcode >= 0x80 && opcode <= 0x83) ||
			(opcode >= 0xc0 && opcode < X86_TWO_BYTES) || second >> 4 == 9;
	bool is_test = (opcode >= 0x38 && opcode <= 0x3d) || opcode == 0x84 || opcode == 0x85 ||
		       (opcode >= 0x80 && opcode <= 0x83 && in->reg == 7) ||
		       ((opcode == 0xf6 || opcode == 0xf7) && !in->reg);
	bool is_vector = second >> 4 == 1 || second == 0x57 || second == 0xd6;
	bool writes_base = is_group || opcode == 0x88 || opcode == 0x89 || second == 0x7e ||
			   (opcode < 0x40 && !(opcode & 2));
	struct go_value *of = tracer->registers.of;
	if (is_test || is_vector)
		return;
	if (!in->has_operands) {
		if (opcode < 0x40 || (opcode > 0x90 && opcode <= 0x99))
			of[X86_AX] = unknown(tracer);
		if (opcode > 0x90 && opcode < 0x98)
			of[in->base] = unknown(tracer);
		return;
	}
	if (!in->is_memory && (writes_base || opcode == 0x87))
		of[in->base] = unknown(tracer);
	if (!writes_base && second != 0xb1)
		of[in->reg] = unknown(tracer);
	if (second == 0xb1 || (opcode == 0xf7 && in->reg >= 4))
		of[X86_AX] = unknown(tracer);
	if (opcode == 0xf7 && in->reg >= 4)
		of[X86_DX] = unknown(tracer);
}

static void add(struct tracer *tracer, struct go_operation operation)
{
	struct go_listing *listing = tracer->listing;
	tracer->is_overfull |= listing->operations.count == GO_MOST_OPERATIONS;
	if (tracer->is_overfull)
		return;
	VECTOR_LAST(&listing->steps)->operations |= UINT64_C(1) << listing->operations.count;
	uint64_t slot = operation.object.offsets[0] / GO_WORD;
	operation.offset = VECTOR_LAST(&listing->steps)->offset;
	if (operation.object.base == BASE_SP && slot < WATCHED_SLOTS)
		operation.stored_at = tracer->stored_at[slot];
	tracer->first_objects[listing->operations.count] = operation.object;
	VECTOR_PUSH(&listing->operations, operation);
}

/* selectgo gets an array of channels and elements, and how many of them send and receive. */
static void add_cases(struct tracer *tracer)
{
	const struct go_value *of = tracer->registers.of, *sends = &of[X86_DI],
			      *receives = &of[X86_SI];
	if (sends->base != BASE_ZERO || receives->base != BASE_ZERO || sends->loads ||
	    receives->loads)
		return;
	uint64_t count = sends->offsets[0] + receives->offsets[0];
	for (uint64_t i = 0; i < count && !tracer->is_overfull; i++) {
		struct go_value at = plus(of[X86_AX], i * CASE_BYTES);
		add(tracer, (struct go_operation){
				    i < sends->offsets[0] ? OPERATION_SEND : OPERATION_RECEIVE,
				    loaded(tracer, at), loaded(tracer, plus(at, GO_WORD)),
				    .is_case = true });
	}
}

static void add_by_role(struct tracer *tracer, go_roles roles, struct go_value object)
{
	static const go_roles kinds[OPERATION_KINDS] = {
		[OPERATION_LOCK] = ROLE(LOCK) | ROLE(WRITE_LOCK),
		[OPERATION_READ_LOCK] = ROLE(READ_LOCK),
		[OPERATION_UNLOCK] = ROLE(UNLOCK) | ROLE(READ_UNLOCK),
		[OPERATION_SEND] = ROLE(SEND),
		[OPERATION_CLOSE] = ROLE(CLOSE),
		[OPERATION_RECEIVE] = ROLE(RECEIVE) | ROLE(TRY_RECEIVE),
		[OPERATION_BEGIN] = ROLE(SQL_BEGIN),
		[OPERATION_END] = ROLE(SQL_END),
		[OPERATION_QUERY] = ROLE(SQL_QUERY),
		[OPERATION_NEXT] = ROLE(SQL_NEXT),
	};
	for (int kind = 0; kind < OPERATION_KINDS; kind++)
		if (roles & kinds[kind])
			add(tracer,
			    (struct go_operation){ kind, object,
						   .element = tracer->registers.of[X86_BX] });
}

static void add_receiver(struct tracer *tracer)
{
	struct go_site site;
	if (go_code_site(tracer->code, tracer->entry, &site) && site.own_roles & POOL_ROLES)
		add(tracer, (struct go_operation){ OPERATION_ENTER,
						   .object = tracer->registers.of[X86_AX] });
}

static void take_call(struct tracer *tracer, uint64_t target)
{
	struct go_site callee;
	go_roles roles = go_code_site(tracer->code, target, &callee) ? callee.own_roles : 0;
	if (roles & ROLE(SELECT))
		add_cases(tracer);
	add_by_role(tracer, roles,
		    tracer->registers.of[roles & ROLE(TRY_RECEIVE) ? X86_BX : X86_AX]);
	VECTOR_LAST(&tracer->listing->steps)->goes_on = !(roles & ROLE(NO_RETURN));
	forget_registers(tracer);
}

static bool is_branch(const struct x86_instruction *in)
{
	return in->opcode >> 4 == 7 || (in->opcode & ~15U) == X86_TWO_BYTES + 0x80;
}

/*
 * An inlined Lock or Unlock has one atomic instruction, which every path passes. If that doubles as
 * the caller's check for nil it counts as the caller's code, but the use of its result does not.
 */
static void take_atomic(struct tracer *tracer, const struct x86_instruction *in)
{
	bool uses_result = is_branch(in) || in->opcode == 0x84 || in->opcode == 0x85;
	if (in->is_locked && in->is_memory) {
		tracer->atomic_address = address_in(tracer, in);
		tracer->atomic_until = tracer->listing->steps.count + RESULT_STEPS;
	} else if (!uses_result || tracer->listing->steps.count > tracer->atomic_until) {
		return;
	}
	struct go_site site;
	if (!go_code_site(tracer->code, tracer->next_pc - 1, &site))
		return;
	go_roles readers = site.inlined_roles & (ROLE(READ_LOCK) | ROLE(READ_UNLOCK)),
		 roles = readers | (site.inlined_roles & (ROLE(LOCK) | ROLE(UNLOCK)));
	add_by_role(tracer, roles, plus(tracer->atomic_address, readers ? -READER_COUNT : 0));
	if (roles || is_branch(in))
		tracer->atomic_until = 0;
}

static void take_jump(struct tracer *tracer, struct go_step *step, uint64_t target, uint64_t size)
{
	/* After its stack has grown, a function begins again. That is no loop. */
	if (!target || target >= size)
		return;
	step->target = target;
	/* What it saves in order to grow its stack is in no frame. */
	if (!tracer->has_frame)
		return;
	size_t slot = tracer->branch_count++ % MOST_BRANCHES;
	tracer->branches[slot].target = target;
	tracer->branches[slot].registers = tracer->registers;
}

/* A branch mostly skips a slow path, whose saves cannot be relied on. */
static void join_branches(struct tracer *tracer, uint32_t offset)
{
	ARRAY_EACH(branch, tracer->branches)
		if (offset && branch->target == offset)
			tracer->registers = branch->registers;
}

static void take(struct tracer *tracer, const struct x86_instruction *in, uint64_t size)
{
	struct go_step *step = VECTOR_LAST(&tracer->listing->steps);
	uint32_t opcode = in->opcode;
	bool is_jump = opcode == 0xe9 || opcode == 0xeb;
	step->is_switch = opcode == 0xff && in->reg == 4;
	step->goes_on = !is_jump && !step->is_switch && opcode != 0xc3 && opcode != 0xcc &&
			opcode != X86_TWO_BYTES + 0x0b;
	tracer->has_frame |=
		(opcode == 0x81 || opcode == 0x83) && !in->is_memory && in->base == X86_SP;
	take_atomic(tracer, in);
	if (is_jump || is_branch(in))
		take_jump(tracer, step, tracer->next_pc + in->immediate - tracer->entry, size);
	else if (opcode == X86_CALL)
		take_call(tracer, tracer->next_pc + in->immediate);
	else if (opcode == 0xff && in->reg == 2)
		forget_registers(tracer);
	else if (!follow(tracer, in))
		clobber(tracer, in);
	if (!step->goes_on)
		forget_registers(tracer);
}

bool go_listing_read(struct go_code *code, const struct go_function *function,
		     struct go_listing *listing)
{
	uint64_t size = function->end - function->entry;
	if (size > LARGEST_FUNCTION)
		return false;
	AUTO(free) uint8_t *bytes = NEW_ARRAY(uint8_t, size);
	if (!remote_read(code->subject->remote, function->entry, bytes, size))
		return false;
	AUTO(free) struct tracer *tracer = NEW(struct tracer);
	tracer->code = code;
	tracer->listing = listing;
	tracer->entry = function->entry;
	forget_registers(tracer);
	struct x86_instruction instruction;
	for (uint32_t offset = 0; offset < size; offset += instruction.length) {
		if (!x86_decode(bytes + offset, size - offset, &instruction))
			return false;
		tracer->next_pc = function->entry + offset + instruction.length;
		VECTOR_PUSH(&listing->steps, (struct go_step){ offset, .target = NO_INDEX });
		if (!offset)
			add_receiver(tracer);
		join_branches(tracer, offset);
		take(tracer, &instruction, size);
	}
	return !tracer->is_overfull;
}

void go_listing_release(struct go_listing *listing)
{
	free(listing->steps.items);
	free(listing->operations.items);
}

uint64_t go_value_in(const struct go_value *value, const struct go_stack *stack, uint64_t sp)
{
	if (value->base == BASE_UNKNOWN)
		return 0;
	uint64_t result = (value->base == BASE_SP ? sp : 0) + value->offsets[0];
	for (uint32_t i = 1; i <= value->loads; i++) {
		uint64_t word = go_stack_word(stack, result);
		if (!word)
			return 0;
		result = word + value->offsets[i];
	}
	return result;
}
