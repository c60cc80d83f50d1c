#include "analyzer/symbols/rules.h"

#include <dwarf.h>

enum {
	/* rbx, rbp and r12 to r15: a function that does not say otherwise leaves them alone. */
	PRESERVED_REGISTERS = 1 << 3 | 1 << X86_64_FRAME | 0xf << 12,
	ADDRESS_BITS = 40,
};

static struct op_range keep_ops(struct rules *rules, const Dwarf_Op *ops, size_t count)
{
	struct op_range range = { rules->ops.count, count };
	VECTOR_RESERVE(&rules->ops, count);
	for (size_t i = 0; i < count; i++)
		VECTOR_PUSH(&rules->ops, ops[i]);
	return range;
}

static struct rule read_rule(struct rules *rules, struct object *object, uint64_t address)
{
	struct rule rule = { 0 };
	AUTO(free) Dwarf_Frame *frame = object_frame(object, address);
	Dwarf_Op room[3], *ops;
	size_t count;
	if (!frame || dwarf_frame_info(frame, NULL, NULL, &rule.is_signal_frame) != X86_64_PC ||
	    dwarf_frame_cfa(frame, &ops, &count) != 0)
		return rule;
	rule.exists = true;
	rule.frame_address = keep_ops(rules, ops, count);
	for (int number = 0; number < X86_64_REGISTERS; number++)
		if (dwarf_frame_register(frame, number, room, &ops, &count) == 0)
			rule.saved[number] = keep_ops(rules, ops, count);
	return rule;
}

const struct rule *rules_find(struct rules *rules, struct object *object, uint64_t address)
{
	if (address >> ADDRESS_BITS)
		return NULL;
	uint64_t key = (uint64_t)object->number << ADDRESS_BITS | address;
	const struct rule *rule =
		MAP_ITEM(&rules->by_place, &rules->all, key, read_rule(rules, object, address));
	return rule->exists ? rule : NULL;
}

bool rules_need_frame_pointer(const struct rules *rules, const struct rule *rule)
{
	const Dwarf_Op *op = rules->ops.items + rule->frame_address.first;
	return rule->frame_address.count == 1 && op->atom == DW_OP_bregx &&
	       op->number == X86_64_FRAME;
}

bool rules_step(const struct rules *rules, const struct rule *rule, struct machine *machine)
{
	uint64_t frame_address, value;
	if (!expression_frame_address(rules->ops.items + rule->frame_address.first,
				      rule->frame_address.count, machine, &frame_address))
		return false;
	struct machine caller = *machine;
	caller.known &= PRESERVED_REGISTERS;
	machine_set(&caller, X86_64_STACK, frame_address);
	for (unsigned number = 0; number < X86_64_REGISTERS; number++) {
		struct op_range saved = rule->saved[number];
		if (!saved.count)
			continue;
		if (expression_saved_value(rules->ops.items + saved.first, saved.count, machine,
					   frame_address, &value))
			machine_set(&caller, number, value);
		else
			caller.known &= ~(1U << number);
	}
	if (!machine_knows(&caller, X86_64_PC) || !machine_knows(&caller, X86_64_STACK))
		return false;
	*machine = caller;
	return true;
}

void rules_release(struct rules *rules)
{
	free(rules->all.items);
	free(rules->ops.items);
	map_release(&rules->by_place);
}
