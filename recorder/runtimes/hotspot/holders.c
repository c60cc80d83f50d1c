#include "recorder/runtimes/hotspot/holders.h"

enum {
	/* A waiter made the monitor, while its owner held the object by a lighter lock. */
	OWNER_ANONYMOUS = 1,
	OWNER_DEFLATING = 2,
	LOCK_STACK_ENTRIES = 8,
};

/* What marks a monitor's owner. Only one of these is set. */
struct claim {
	uint64_t id;      /* Of its java.lang.Thread. */
	uint64_t address; /* Of its JavaThread, or of a lock record on its stack. */
	uint64_t object;  /* In its list of lightweight locks. */
};

static bool has_locked(const struct vm *vm, uint64_t thread, uint64_t object)
{
	uint64_t stack = thread + vm->at.thread_lock_stack, entry = stack + vm->at.lock_stack_base,
		 top = thread + vm_u32(vm, stack + vm->at.lock_stack_top);
	for (int i = 0; i < LOCK_STACK_ENTRIES && entry < top; i++, entry += WORD)
		if (vm_word(vm, entry) == object)
			return true;
	return false;
}

static bool has_claim(const struct vm *vm, uint64_t thread, struct claim claim)
{
	if (claim.id)
		return vm_word(vm, thread + vm->at.thread_owner_id) == claim.id;
	if (claim.object)
		return has_locked(vm, thread, claim.object);
	return vm_word(vm, thread + vm->at.thread_stack_base) - claim.address <
	       vm_word(vm, thread + vm->at.thread_stack_size);
}

static struct claim claim_on(const struct oops *oops, uint64_t monitor)
{
	const struct vm *vm = oops->vm;
	uint64_t owner = vm_word(vm, monitor + vm->at.monitor_owner);
	if (owner > OWNER_DEFLATING)
		return vm->at.thread_owner_id == ABSENT ? (struct claim){ .address = owner }
							: (struct claim){ .id = owner };
	if (owner != OWNER_ANONYMOUS || vm->at.thread_lock_stack == ABSENT)
		return (struct claim){ 0 };
	uint64_t record = vm->at.monitor_stack_locker == ABSENT
				  ? 0
				  : vm_word(vm, monitor + vm->at.monitor_stack_locker);
	if (record)
		return (struct claim){ .address = record };
	return (struct claim){ .object = oops_from_handle(oops, monitor + vm->at.monitor_object) };
}

static bool is_listed(const struct java_threads *threads, uint64_t thread)
{
	VECTOR_EACH(listed, &threads->all)
		if (*listed == thread)
			return true;
	return false;
}

static uint64_t monitor_owner(struct java_threads *threads, uint64_t monitor)
{
	struct claim claim = claim_on(threads->oops, monitor);
	if (!claim.id && !claim.address && !claim.object)
		return 0;
	java_threads_list(threads);
	if (is_listed(threads, claim.address))
		return claim.address;
	/* Many wait for the same owner, so the search begins where the last one ended. */
	for (size_t left = threads->all.count; left; left--, threads->next_holder++) {
		uint64_t thread = threads->all.items[threads->next_holder % threads->all.count];
		if (has_claim(threads->oops->vm, thread, claim))
			return thread;
		if (remote_is_spent(threads->oops->vm->remote))
			break;
	}
	return 0;
}

static uint64_t lock_owner(struct java_threads *threads, uint64_t waiter)
{
	struct oops *oops = threads->oops;
	const struct vm *vm = oops->vm;
	uint64_t object = oops_from_handle(oops, waiter + vm->at.thread_object),
		 lock = oops_follow(oops, object, FIELD_THREAD_BLOCKER),
		 owner = oops_follow(oops, lock, FIELD_LOCK_OWNER),
		 thread = vm_word(vm, oops_field(oops, owner, FIELD_THREAD_IN_VM));
	return thread && oops_from_handle(oops, thread + vm->at.thread_object) == owner ? thread
											: 0;
}

int32_t holder_for(struct java_threads *threads, uint64_t waiter)
{
	const struct vm *vm = threads->oops->vm;
	uint64_t monitor = vm_word(vm, waiter + vm->at.thread_pending_monitor),
		 holder = monitor ? monitor_owner(threads, monitor) : lock_owner(threads, waiter);
	return holder == waiter ? 0 : java_threads_tid(threads, holder);
}
