#include "analyzer/symbols/unwind.h"

#include "analyzer/symbols/instructions_arm64.h"
#include "analyzer/symbols/instructions_x86.h"
#include "analyzer/symbols/unwind_walk.h"

/* How to read a machine's code. */
static const struct code_reader {
	bool (*follows_call)(const struct binary *binary, uint64_t address, uint64_t *target_out);
	uint64_t (*locals_size)(const struct binary *binary, uint64_t function);
	uint64_t slack; /* What a prologue pushes besides its locals, with room for alignment. */
} x86_reader = { x86_follows_call, x86_locals_size, 64 },
  arm64_reader = { arm64_follows_call, arm64_locals_size, 0 };

static bool is_arm64(const struct stack_walk *walk)
{
	return walk->architecture == ARCHITECTURE_ARM64;
}

static uint64_t stack_pointer(const struct stack_walk *walk)
{
	return walk->machine.registers[walk->roles->stack];
}

/*
 * /proc gives no frame pointer, so look for the return address that lies above where it points.
 * Old return addresses litter a function's locals, so begin past those and prefer a call of this
 * very function. Any other call counts only where the prologue says that it should be.
 */
static void guess_frame_pointer(struct stack_walk *walk, const struct code *code)
{
	const struct code_reader *reader = is_arm64(walk) ? &arm64_reader : &x86_reader;
	const struct binary *binary = object_binary(code->object);
	uint64_t function = function_start(code->object, code->address), pc;
	uint64_t least = stack_pointer(walk) + reader->locals_size(binary, function);
	for (uint64_t at = least; machine_read(&walk->machine, at + WORD, &pc); at += WORD) {
		struct code caller = resolve(walk, unsigned_address(walk->architecture, pc));
		uint64_t target;
		if (!caller.object ||
		    !reader->follows_call(object_binary(caller.object), caller.address, &target))
			continue;
		bool is_exact = caller.object == code->object && target == function;
		if (is_exact || (at - least <= reader->slack &&
				 !machine_knows(&walk->machine, walk->roles->frame)))
			machine_set(&walk->machine, walk->roles->frame, at);
		if (is_exact)
			return;
	}
}

static bool step_by_frame_pointer(struct stack_walk *walk)
{
	struct machine *machine = &walk->machine;
	uint64_t frame = machine->registers[walk->roles->frame], outer, pc;
	if (!machine_knows(machine, walk->roles->frame) || frame < stack_pointer(walk) ||
	    !machine_read(machine, frame, &outer) || !machine_read(machine, frame + WORD, &pc))
		return false;
	machine->known = 0;
	machine_set(machine, walk->roles->frame, outer);
	machine_set(machine, walk->roles->stack, frame + WORD + WORD);
	machine_set(machine, walk->roles->pc, unsigned_address(walk->architecture, pc));
	walk->stack_is_unsure = is_arm64(walk);
	return true;
}

static bool step_by_rule(struct stack_walk *walk, const struct code *code, const struct rule *rule,
			 bool has_called)
{
	struct rules *rules = &walk->unwinder->rules;
	struct machine *machine = &walk->machine;
	if (walk->stack_is_unsure && !arm64_settle_stack(walk, rule))
		return false;
	walk->stack_is_unsure = false;
	/* A function that has made a call has its own return address on the stack. */
	uint64_t least = stack_pointer(walk) + has_called, callers_stack;
	if (!machine_knows(machine, walk->roles->frame) && rules_need_frame_pointer(rules, rule))
		guess_frame_pointer(walk, code);
	if (rule->is_leaf && !has_called && !machine_knows(machine, ARM64_LINK) &&
	    rules_frame_address(rules, rule, machine, &callers_stack)) {
		arm64_guess_link(walk, code, callers_stack);
		/* That has looked up other rules, and so may have moved this one. */
		rule = rules_find(rules, code->object, code->address);
	}
	return rules_step(rules, rule, machine) &&
	       (rule->is_signal_frame || stack_pointer(walk) >= least);
}

static bool step(struct stack_walk *walk, struct code *code)
{
	/* Without the binary, nothing says that it keeps a frame pointer. */
	if (!code->object && code->place.kind != PLACE_JIT)
		return false;
	const struct rule *rule =
		code->object ? rules_find(&walk->unwinder->rules, code->object, code->address)
			     : NULL;
	bool is_trampoline = is_arm64(walk) && (!rule || rule->is_signal_frame) &&
			     arm64_is_at_signal_return(walk);
	bool is_signal_frame = is_trampoline || (rule && rule->is_signal_frame);
	bool has_called = walk->is_after_call;
	/* A signal handler returns to the first byte of its trampoline. */
	if (is_signal_frame && has_called)
		code->place.offset++;
	walk->is_after_call = !is_signal_frame;
	if (is_trampoline)
		return !walk->stack_is_unsure && arm64_step_out_of_signal(&walk->machine);
	/* Go makes up such return addresses, and moves the stack pointer as it does so. */
	uint64_t target;
	if (is_arm64(walk) && has_called && !is_signal_frame && code->object &&
	    !arm64_follows_call(object_binary(code->object), code->address + 1, &target))
		return false;
	if (rule)
		return step_by_rule(walk, code, rule, has_called);
	return (is_arm64(walk) && arm64_step_by_link(walk, code)) || step_by_frame_pointer(walk);
}

/* The start of its function has no line and no inlined frame that could be wrong. */
static void keep_only_function(struct code *code)
{
	if (code->object)
		code->place.offset -= code->address - function_start(code->object, code->address);
}

/* The kernel has followed the frame pointers already. Where code keeps none, it has gone astray. */
static size_t follow_chain(const struct stack_walk *walk, const struct recorded_sample *sample,
			   struct place *places_out)
{
	size_t depth = 0;
	for (; depth < LESSER(sample->chain_depth, MAX_USER_DEPTH); depth++) {
		uint64_t pc = unsigned_address(walk->architecture, sample->chain[depth]);
		places_out[depth] = resolve(walk, pc - (depth > 0)).place;
		if (depth && places_out[depth].kind == PLACE_UNMAPPED)
			break;
	}
	return depth;
}

size_t unwind(struct unwinder *unwinder, const struct recorded_sample *sample,
	      struct place places_out[MAX_USER_DEPTH])
{
	const struct register_roles *roles = register_roles(sample->architecture);
	unwinder->rules.architecture = sample->architecture;
	struct stack_walk walk = {
		.unwinder = unwinder,
		.view = spaces_view(&unwinder->spaces, sample->pid, sample->time_ns),
		.pid = sample->pid,
		.architecture = sample->architecture,
		.roles = roles,
		.machine = { .known = sample->known_registers,
			     .stack_start = sample->registers[roles->stack],
			     .stack = sample->stack },
	};
	if (!sample->known_registers)
		return follow_chain(&walk, sample, places_out);
	memcpy(walk.machine.registers, sample->registers, sizeof(sample->registers));
	size_t depth = 0;
	for (bool more = machine_knows(&walk.machine, roles->pc); more && depth < MAX_USER_DEPTH;) {
		struct code code =
			resolve(&walk, walk.machine.registers[roles->pc] - walk.is_after_call);
		if (depth && code.place.kind == PLACE_UNMAPPED)
			break;
		if (walk.call_is_unsure)
			keep_only_function(&code);
		walk.call_is_unsure = false;
		unwinder->heights[depth] = stack_pointer(&walk) - walk.machine.stack_start;
		more = step(&walk, &code);
		places_out[depth++] = code.place;
	}
	return depth;
}

void unwinder_release(struct unwinder *unwinder)
{
	spaces_release(&unwinder->spaces);
	rules_release(&unwinder->rules);
}
