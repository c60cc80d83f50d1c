#include "analyzer/symbols/rules.h"

#include <dwarf.h>

#include "analyzer/symbols/go_symbols.h"

enum {
	ADDRESS_BITS = 40
};

static struct op_range keep_ops(struct rules *rules, const Dwarf_Op *ops, size_t count)
{
	struct op_range range = { rules->ops.count, count };
	VECTOR_RESERVE(&rules->ops, count);
	for (size_t i = 0; i < count; i++)
		VECTOR_PUSH(&rules->ops, ops[i]);
	return range;
}

/* One without functions if the object is not from Go. */
static struct go_table go_table_of(struct object *object)
{
	struct go_table table;
	const struct binary *binary = object_binary(object);
	return binary && go_symbols_table(binary, &table) ? table : (struct go_table){ 0 };
}

/*
 * On arm64, Go saves its frame pointer below the stack pointer, where no sample has it. But even a
 * stripped program has the size of each frame, whose first word is the return address.
 */
static struct rule read_go_rule(struct rules *rules, struct object *object, uint64_t address)
{
	const struct go_table *table = MAP_ITEM(&rules->go_tables_by_object, &rules->go_tables,
						object->number, go_table_of(object));
	struct go_function function;
	if (!go_table_function_at(table, address, &function))
		return (struct rule){ 0 };
	int64_t size = go_table_value(table, &function, function.frame_sizes, address);
	struct rule rule = { .exists = true, .is_leaf = size == 0 };
	/* A rule that finds no frame ends the stack. */
	bool is_outermost =
		size < 0 || function.flags & (GO_FUNCTION_IS_TOP | GO_FUNCTION_MOVES_SP);
	const Dwarf_Op frame = { DW_OP_bregx, .number = ARM64_STACK, .number2 = size };
	const Dwarf_Op link[] = { { .atom = DW_OP_call_frame_cfa },
				  { DW_OP_plus_uconst, .number = -size } };
	rule.frame_address = keep_ops(rules, &frame, !is_outermost);
	rule.saved[ARM64_LINK] = keep_ops(rules, link, rule.is_leaf ? 0 : ARRAY_SIZE(link));
	return rule;
}

static struct rule read_dwarf_rule(struct rules *rules, struct object *object, uint64_t address)
{
	const struct register_roles *roles = register_roles(rules->architecture);
	struct rule rule = { 0 };
	AUTO(free) Dwarf_Frame *frame = object_frame(object, address);
	Dwarf_Op room[3], *ops;
	size_t count;
	if (!frame ||
	    dwarf_frame_info(frame, NULL, NULL, &rule.is_signal_frame) !=
		    (int)roles->return_address ||
	    dwarf_frame_cfa(frame, &ops, &count) != 0)
		return rule;
	rule.exists = true;
	rule.frame_address = keep_ops(rules, ops, count);
	for (unsigned number = 0; number < roles->count; number++) {
		if (dwarf_frame_register(frame, (int)number, room, &ops, &count) != 0)
			continue;
		rule.saved[number] = keep_ops(rules, ops, count);
		/* That is libdw's "same value". The outermost function has "undefined". */
		rule.is_leaf |= number == ARM64_LINK && !ops;
	}
	return rule;
}

static struct rule read_rule(struct rules *rules, struct object *object, uint64_t address)
{
	struct rule rule = { 0 };
	if (rules->architecture == ARCHITECTURE_ARM64)
		rule = read_go_rule(rules, object, address);
	return rule.exists ? rule : read_dwarf_rule(rules, object, address);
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

/* The one operation that finds the frame from this register, or NULL. */
static const Dwarf_Op *frame_from(const struct rules *rules, const struct rule *rule,
				  unsigned number)
{
	const Dwarf_Op *op = rules->ops.items + rule->frame_address.first;
	return rule->frame_address.count == 1 && op->atom == DW_OP_bregx && op->number == number
		       ? op
		       : NULL;
}

bool rules_need_frame_pointer(const struct rules *rules, const struct rule *rule)
{
	return frame_from(rules, rule, register_roles(rules->architecture)->frame);
}

bool rules_slot(const struct rules *rules, const struct rule *rule, unsigned number,
		uint64_t *height_out)
{
	const Dwarf_Op *frame = frame_from(rules, rule, register_roles(rules->architecture)->stack);
	const Dwarf_Op *saved = rules->ops.items + rule->saved[number].first;
	if (!frame || rule->saved[number].count != 2 || saved[0].atom != DW_OP_call_frame_cfa ||
	    saved[1].atom != DW_OP_plus_uconst)
		return false;
	*height_out = frame->number2 + saved[1].number;
	return true;
}

bool rules_frame_address(const struct rules *rules, const struct rule *rule,
			 const struct machine *machine, uint64_t *address_out)
{
	return expression_frame_address(rules->ops.items + rule->frame_address.first,
					rule->frame_address.count, machine, address_out);
}

bool rules_step(const struct rules *rules, const struct rule *rule, struct machine *machine)
{
	const struct register_roles *roles = register_roles(rules->architecture);
	uint64_t frame_address, value;
	if (!rules_frame_address(rules, rule, machine, &frame_address))
		return false;
	struct machine caller = *machine;
	caller.known &= roles->preserved | (rule->is_leaf ? REGISTER_BIT(ARM64_LINK) : 0);
	machine_set(&caller, roles->stack, frame_address);
	for (unsigned number = 0; number < roles->count; number++) {
		struct op_range saved = rule->saved[number];
		if (!saved.count)
			continue;
		if (expression_saved_value(rules->ops.items + saved.first, saved.count, machine,
					   frame_address, &value))
			machine_set(&caller, number, value);
		else
			caller.known &= ~REGISTER_BIT(number);
	}
	if (!machine_knows(&caller, roles->return_address) || !machine_knows(&caller, roles->stack))
		return false;
	/* The call has overwritten whatever the caller had in its link register. */
	caller.known &= ~REGISTER_BIT(roles->return_address);
	machine_set(&caller, roles->pc,
		    unsigned_address(rules->architecture, caller.registers[roles->return_address]));
	*machine = caller;
	return true;
}

void rules_release(struct rules *rules)
{
	free(rules->all.items);
	free(rules->ops.items);
	free(rules->go_tables.items);
	map_release(&rules->by_place);
	map_release(&rules->go_tables_by_object);
}
