/*
 * On arm64 a call leaves its return address in the link register, and a leaf function never saves
 * it. Any other saves it beside the frame pointer, in a record that may lie anywhere in its frame.
 */
#include "analyzer/symbols/instructions_arm64.h"
#include "analyzer/symbols/unwind_walk.h"

enum {
	/* In the kernel's rt_sigframe: past siginfo, the head of ucontext and the fault address. */
	SIGNAL_REGISTERS_OFFSET = 128 + 176 + 8,
	/* Bounds on the search for a leaf function's caller. */
	LARGEST_FRAME = 4096,
	MOST_CANDIDATES = 16,
	LARGEST_FUNCTION = 16 << 10,
};

bool arm64_is_at_signal_return(const struct stack_walk *walk)
{
	struct code code = resolve(walk, walk->machine.registers[ARM64_PC]);
	return code.object && arm64_is_signal_return(object_binary(code.object), code.address);
}

/* The kernel saves the registers in the order of their DWARF numbers. */
bool arm64_step_out_of_signal(struct machine *machine)
{
	uint64_t saved = machine->registers[ARM64_STACK] + SIGNAL_REGISTERS_OFFSET, value;
	for (unsigned number = 0; number < ARM64_REGISTERS; number++, saved += WORD) {
		if (!machine_read(machine, saved, &value))
			return false;
		machine_set(machine, number, value);
	}
	return true;
}

static bool read_return_address(const struct machine *machine, uint64_t slot, uint64_t *pc_out)
{
	if (!machine_read(machine, slot, pc_out))
		return false;
	*pc_out &= ARM64_ADDRESS_MASK;
	return true;
}

/* A function that has made a call finds an address of its own in the link register. */
bool arm64_step_by_link(struct stack_walk *walk, const struct code *code)
{
	struct machine *machine = &walk->machine;
	if (!machine_knows(machine, ARM64_LINK))
		return false;
	uint64_t link = machine->registers[ARM64_LINK] & ARM64_ADDRESS_MASK, saved;
	struct place caller = resolve(walk, link).place;
	bool is_stub = code->object && arm64_is_in_stub(object_binary(code->object), code->address);
	bool is_own = caller.kind == code->place.kind && caller.owner == code->place.owner;
	bool is_saved =
		read_return_address(machine, machine->registers[ARM64_FRAME] + WORD, &saved) &&
		saved == link;
	if (!is_stub && (is_own || is_saved))
		return false;
	machine->known &= ~REGISTER_BIT(ARM64_LINK);
	machine_set(machine, ARM64_PC, link);
	walk->stack_is_unsure = !is_stub;
	return true;
}

static bool holds_return_address(const struct stack_walk *walk, uint64_t slot)
{
	uint64_t pc, target;
	if (!read_return_address(&walk->machine, slot, &pc))
		return false;
	struct code caller = resolve(walk, pc);
	if (!caller.object)
		return caller.place.kind != PLACE_UNMAPPED;
	const struct binary *binary = object_binary(caller.object);
	return arm64_follows_call(binary, caller.address, &target) ||
	       arm64_is_signal_return(binary, caller.address);
}

bool arm64_settle_stack(struct stack_walk *walk, const struct rule *rule)
{
	const struct rules *rules = &walk->unwinder->rules;
	struct machine *machine = &walk->machine;
	uint64_t frame = machine->registers[ARM64_FRAME], frame_slot, link_slot;
	/* Such a rule has no use for the stack pointer. */
	if (!rules_slot(rules, rule, ARM64_LINK, &link_slot))
		return true;
	if (rules_slot(rules, rule, ARM64_FRAME, &frame_slot) && link_slot == frame_slot + WORD &&
	    machine_knows(machine, ARM64_FRAME) &&
	    frame >= machine->registers[ARM64_STACK] + frame_slot)
		machine_set(machine, ARM64_STACK, frame - frame_slot);
	return holds_return_address(walk, machine->registers[ARM64_STACK] + link_slot);
}

/* A C library gives one function several names, such as __flock and flock. */
static bool is_alias(const char *name, const char *imported)
{
	size_t length = strlen(name), tail = strlen(imported);
	return length >= tail && strcmp(name + length - tail, imported) == 0 &&
	       (length == tail || name[length - tail - 1] == '_');
}

static bool leads_to(struct object *object, uint64_t target, const struct code *leaf)
{
	if (object == leaf->object && target == function_start(object, leaf->address))
		return true;
	const char *imported = arm64_stub_name(object_binary(object), target);
	const struct symbol *symbol =
		imported ? object_function(leaf->object, leaf->address) : NULL;
	return symbol && is_alias(symbol->name, imported);
}

/* Counts the function's calls of the leaf, and gives the address after the last. */
static size_t find_calls(struct object *object, uint64_t function, const struct code *leaf,
			 uint64_t *after_out)
{
	const struct binary *binary = object_binary(object);
	size_t count = 0;
	for (uint64_t size = 0, target; size < LARGEST_FUNCTION; size += ARM64_INSTRUCTION) {
		uint64_t after = function + size + ARM64_INSTRUCTION;
		if (!arm64_follows_call(binary, after, &target))
			continue;
		if (function_start(object, after - 1) != function)
			break;
		if (target && leads_to(object, target, leaf)) {
			*after_out = after;
			count++;
		}
	}
	return count;
}

/* Whether the function, at that call, has its own return address so far above its stack pointer. */
static bool saves_link_at(struct rules *rules, struct object *object, uint64_t function,
			  uint64_t after_call, uint64_t height)
{
	const struct rule *rule = rules_find(rules, object, after_call - 1);
	uint64_t slot;
	if (rule && rules_need_frame_pointer(rules, rule))
		return arm64_locals_size(object_binary(object), function) + WORD == height;
	return rule && rules_slot(rules, rule, ARM64_LINK, &slot) && slot == height;
}

/*
 * /proc gives no link register, but the caller has saved its own, and the call before that address
 * names it. It must call the leaf, and save its return address just where that was found.
 */
void arm64_guess_link(struct stack_walk *walk, const struct code *leaf, uint64_t callers_stack)
{
	int candidates = 0;
	for (uint64_t height = 0, pc, function, after; height < LARGEST_FRAME; height += WORD) {
		if (!read_return_address(&walk->machine, callers_stack + height, &pc))
			return;
		struct code outer = resolve(walk, pc);
		if (!outer.object ||
		    !arm64_follows_call(object_binary(outer.object), outer.address, &function) ||
		    !function)
			continue;
		if (++candidates > MOST_CANDIDATES)
			return;
		size_t calls = find_calls(outer.object, function, leaf, &after);
		if (calls &&
		    saves_link_at(&walk->unwinder->rules, outer.object, function, after, height)) {
			machine_set(&walk->machine, ARM64_LINK, pc - outer.address + after);
			walk->call_is_unsure = calls > 1;
			return;
		}
	}
}
