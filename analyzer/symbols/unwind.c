#include "analyzer/symbols/unwind.h"

#include "analyzer/symbols/instructions.h"

enum {
	WORD = 8,
	/* What a prologue pushes besides its locals, with room for alignment. */
	PROLOGUE_SLACK = 8 * WORD,
};

/* An address of a process, resolved. */
struct code {
	struct place place;
	struct object *object; /* NULL unless its binary is at hand. */
	uint64_t address;      /* The linker's. */
};

struct walk {
	struct unwinder *unwinder;
	struct view view;
	int32_t pid;
	struct machine machine;
	bool is_after_call; /* The pc is a return address, which may be past its function's end. */
};

static struct code resolve(const struct walk *walk, uint64_t pc)
{
	const struct recorded_change *mapping = view_mapping(walk->view, pc);
	if (!mapping)
		return (struct code){ .place.kind = PLACE_UNMAPPED };
	struct object *object = objects_find(walk->unwinder->objects, mapping->object);
	if (!object)
		return (struct code){ .place = { PLACE_JIT, walk->pid, pc } };
	struct code code = {
		.place = { PLACE_OBJECT, object->number, pc - mapping->start + mapping->offset },
		.object = object,
	};
	if (!object_address(code.object, code.place.offset, &code.address))
		code.object = NULL;
	return code;
}

/*
 * /proc gives no frame pointer, so look for the return address that lies above where it points.
 * Old return addresses litter a function's locals, so begin past those and prefer a call of this
 * very function. Any other call counts only where the prologue says that it should be.
 */
static void guess_frame_pointer(struct walk *walk, const struct code *code)
{
	const struct binary *binary = object_binary(code->object);
	uint64_t function = binary_function_start(binary, code->address), pc;
	uint64_t least = walk->machine.registers[X86_64_STACK] + locals_size(binary, function);
	for (uint64_t at = least; machine_read(&walk->machine, at + WORD, &pc); at += WORD) {
		struct code caller = resolve(walk, pc);
		uint64_t target;
		if (!caller.object ||
		    !follows_call(object_binary(caller.object), caller.address, &target))
			continue;
		bool is_exact = caller.object == code->object && target == function;
		if (is_exact ||
		    (at - least <= PROLOGUE_SLACK && !machine_knows(&walk->machine, X86_64_FRAME)))
			machine_set(&walk->machine, X86_64_FRAME, at);
		if (is_exact)
			return;
	}
}

static bool step_by_frame_pointer(struct machine *machine)
{
	uint64_t frame = machine->registers[X86_64_FRAME], outer, pc;
	if (!machine_knows(machine, X86_64_FRAME) || frame < machine->registers[X86_64_STACK] ||
	    !machine_read(machine, frame, &outer) || !machine_read(machine, frame + WORD, &pc))
		return false;
	machine->known = 0;
	machine_set(machine, X86_64_FRAME, outer);
	machine_set(machine, X86_64_STACK, frame + WORD + WORD);
	machine_set(machine, X86_64_PC, pc);
	return true;
}

static bool step(struct walk *walk, struct code *code)
{
	/* Without the binary, nothing says that it keeps a frame pointer. */
	if (!code->object && code->place.kind != PLACE_JIT)
		return false;
	struct rules *rules = &walk->unwinder->rules;
	const struct rule *rule =
		code->object ? rules_find(rules, code->object, code->address) : NULL;
	/* A signal handler returns to the first byte of its trampoline. */
	if (rule && rule->is_signal_frame && walk->is_after_call)
		code->place.offset++;
	/* Each call has pushed its return address; only a function that makes none may pop its own.
	 */
	uint64_t least = walk->machine.registers[X86_64_STACK] + walk->is_after_call;
	walk->is_after_call = !rule || !rule->is_signal_frame;
	if (!rule)
		return step_by_frame_pointer(&walk->machine);
	if (!machine_knows(&walk->machine, X86_64_FRAME) && rules_need_frame_pointer(rules, rule))
		guess_frame_pointer(walk, code);

	return rules_step(rules, rule, &walk->machine) &&
	       (rule->is_signal_frame || walk->machine.registers[X86_64_STACK] >= least);
}

/* The kernel has followed the frame pointers already. Where code keeps none, it has gone astray. */
static size_t follow_chain(const struct walk *walk, const struct recorded_sample *sample,
			   struct place *places_out)
{
	size_t depth = 0;
	for (; depth < LESSER(sample->chain_depth, MAX_USER_DEPTH); depth++) {
		places_out[depth] = resolve(walk, sample->chain[depth] - (depth > 0)).place;
		if (depth && places_out[depth].kind == PLACE_UNMAPPED)
			break;
	}
	return depth;
}

size_t unwind(struct unwinder *unwinder, const struct recorded_sample *sample,
	      struct place places_out[MAX_USER_DEPTH])
{
	struct walk walk = {
		.unwinder = unwinder,
		.view = spaces_view(&unwinder->spaces, sample->pid, sample->time_ns),
		.pid = sample->pid,
		.machine = { .known = sample->known_registers,
			     .stack_start = sample->registers[X86_64_STACK],
			     .stack = sample->stack },
	};
	if (!sample->known_registers)
		return follow_chain(&walk, sample, places_out);
	memcpy(walk.machine.registers, sample->registers, sizeof(sample->registers));
	size_t depth = 0;
	for (bool more = machine_knows(&walk.machine, X86_64_PC); more && depth < MAX_USER_DEPTH;) {
		struct code code =
			resolve(&walk, walk.machine.registers[X86_64_PC] - walk.is_after_call);
		if (depth && code.place.kind == PLACE_UNMAPPED)
			break;
		unwinder->heights[depth] =
			walk.machine.registers[X86_64_STACK] - walk.machine.stack_start;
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
