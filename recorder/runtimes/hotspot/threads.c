#include "recorder/runtimes/hotspot/threads.h"

#define SEARCH_INTERVAL_NS (100 * MILLISECOND)

enum {
	TID_LIMIT = 4 << 20,
	MOST_THREADS = 32 << 10,
	/* These leave reads for the rest of the call. */
	MOST_FOUND_AT_ONCE = 256,
	MOST_NAMED_AT_ONCE = 384,
};

void java_threads_list(struct java_threads *threads)
{
	const struct vm *vm = threads->oops->vm;
	uint64_t list = vm_word(vm, vm->at.thread_list);
	size_t count = vm_u32(vm, list + vm->at.threads_length);
	count = LESSER(count, MOST_THREADS);
	threads->all.count = 0;
	VECTOR_RESERVE(&threads->all, count);
	if (remote_read(vm->remote, vm_word(vm, list + vm->at.threads_items), threads->all.items,
			count * WORD))
		threads->all.count = count;
}

void java_threads_release(struct java_threads *threads)
{
	free(threads->all.items);
	map_release(&threads->by_tid);
}

int32_t java_threads_tid(const struct java_threads *threads, uint64_t thread)
{
	const struct vm *vm = threads->oops->vm;
	uint64_t os_thread = thread ? vm_word(vm, thread + vm->at.thread_os) : 0;
	uint32_t inner = os_thread ? vm_u32(vm, os_thread + vm->at.os_thread_id) : 0;
	return inner < TID_LIMIT ? subject_thread(vm->subject, (int32_t)inner) : 0;
}

/* Returns the tid of the thread at that index. */
static int32_t note(struct java_threads *threads, size_t index)
{
	if (threads->by_tid.count > 2 * (size_t)MOST_THREADS)
		map_release(&threads->by_tid);
	int32_t tid = java_threads_tid(threads, threads->all.items[index]);
	map_set(&threads->by_tid, tid, index);
	return tid;
}

static uint64_t recall(const struct java_threads *threads, int32_t tid)
{
	uint32_t index = map_get(&threads->by_tid, tid);
	uint64_t thread = index < threads->all.count ? threads->all.items[index] : 0;
	return java_threads_tid(threads, thread) == tid ? thread : 0;
}

uint64_t java_threads_find(struct java_threads *threads, int32_t tid)
{
	uint64_t thread = recall(threads, tid);
	int64_t now_ns = threads->oops->vm->now_ns;
	/* The collector's threads are never found. */
	if (thread || now_ns < threads->searched_ns + SEARCH_INTERVAL_NS)
		return thread;
	threads->searched_ns = now_ns;
	java_threads_list(threads);
	for (size_t i = 0; i < LESSER(threads->all.count, MOST_FOUND_AT_ONCE); i++)
		note(threads, threads->next_found++ % threads->all.count);
	return recall(threads, tid);
}

struct frame java_threads_anchor(const struct java_threads *threads, uint64_t thread)
{
	const struct vm *vm = threads->oops->vm;
	uint64_t anchor = thread + vm->at.thread_anchor,
		 sp = thread ? vm_word(vm, anchor + vm->at.anchor_sp) : 0;
	if (!sp)
		return (struct frame){ 0 };
	return (struct frame){ vm_word(vm, anchor + vm->at.anchor_pc) ?: vm_word(vm, sp - WORD), sp,
			       vm_word(vm, anchor + vm->at.anchor_fp) };
}

void java_threads_name(struct java_threads *threads, thread_namer *take, void *context)
{
	struct oops *oops = threads->oops;
	java_threads_list(threads);
	for (size_t i = 0; i < LESSER(threads->all.count, MOST_NAMED_AT_ONCE); i++) {
		size_t index = threads->next_named++ % threads->all.count;
		uint64_t thread = threads->all.items[index];
		int32_t tid = note(threads, index);
		uint64_t object = oops_from_handle(oops, thread + oops->vm->at.thread_object);
		char name[LONGEST_RUNTIME_NAME];
		if (vm_word(oops->vm, oops_field(oops, object, FIELD_THREAD_IN_VM)) == thread &&
		    oops_string(oops, oops_follow(oops, object, FIELD_THREAD_NAME), name,
				sizeof(name)))
			take(context, tid, name);
	}
}
