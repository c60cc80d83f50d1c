#include "recorder/runtimes/hotspot/scopes.h"

#include "recorder/runtimes/hotspot/x86.h"

static uint64_t described_pc(const struct vm *vm, const struct blob *blob, size_t index)
{
	uint64_t desc = blob->pc_descs + index * vm->at.pc_desc_size;
	return blob->code + (uint64_t)(int32_t)vm_u32(vm, desc + vm->at.pc_desc_offset);
}

static size_t first_from(const struct vm *vm, const struct blob *blob, uint64_t pc)
{
	return FIRST_WHERE(i, 0, blob->pc_desc_count, described_pc(vm, blob, i) >= pc);
}

static bool decode(const struct vm *vm, const struct blob *blob, size_t index,
		   struct scopes *scopes)
{
	scopes->count = 0;
	if (index >= blob->pc_desc_count)
		return false;
	uint32_t offset =
		vm_u32(vm, blob->pc_descs + index * vm->at.pc_desc_size + vm->at.pc_desc_scope);
	while (offset && scopes->count < MOST_SCOPES) {
		uint64_t next = blob->scopes + offset;
		offset = vm_next_number(vm, &next);
		/* Both count from 1. A bci of 0 is the entry of a synchronized method. */
		uint32_t method = vm_next_number(vm, &next) - 1, bci = vm_next_number(vm, &next);
		scopes->all[scopes->count++] =
			(struct scope){ vm_word(vm, blob->metadata + method * WORD),
					bci - (bci > 0) };
	}
	return !offset && scopes->count && scopes->all[scopes->count - 1].method == blob->method;
}

bool scopes_at(const struct vm *vm, const struct blob *blob, uint64_t pc, struct scopes *scopes)
{
	size_t index = first_from(vm, blob, pc);
	return described_pc(vm, blob, index) == pc && decode(vm, blob, index, scopes);
}

static bool are_on_one_line(struct methods *methods, struct scope one, struct scope other)
{
	const struct method *method = methods_find(methods, one.method);
	return method &&
	       methods_line(methods, method, one.bci) == methods_line(methods, method, other.bci);
}

/* Keeps the outer scopes that both have. They have at least the outermost method in common. */
static void keep_common(struct methods *methods, struct scopes *scopes, const struct scopes *other)
{
	size_t kept = 0;
	while (kept < LESSER(scopes->count, other->count)) {
		struct scope *ours = &scopes->all[scopes->count - 1 - kept],
			     theirs = other->all[other->count - 1 - kept];
		if (ours->method != theirs.method)
			break;
		kept++;
		if (ours->bci != theirs.bci && !are_on_one_line(methods, *ours, theirs)) {
			ours->bci = NO_BCI;
			break;
		}
	}
	memmove(scopes->all, scopes->all + scopes->count - kept, kept * sizeof(*scopes->all));
	scopes->count = kept;
}

/*
 * Taking the next described place, as a thread dump does, would blame a call for whatever was
 * inlined before it. But the safepoint that ends a loop does speak for the loop's body.
 */
void scopes_near(struct methods *methods, const struct blob *blob, uint64_t pc,
		 struct scopes *scopes)
{
	const struct vm *vm = methods->vm;
	size_t next = first_from(vm, blob, pc);
	bool has_next = pc >= blob->frame_complete && decode(vm, blob, next, scopes);
	if (has_next && x86_is_poll(vm, described_pc(vm, blob, next)))
		return;
	struct scopes before;
	if (has_next && decode(vm, blob, next - 1, &before)) {
		keep_common(methods, scopes, &before);
		return;
	}
	scopes->all[0] = (struct scope){ blob->method, NO_BCI };
	scopes->count = 1;
}
