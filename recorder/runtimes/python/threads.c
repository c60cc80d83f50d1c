#include "recorder/runtimes/python/threads.h"

enum {
	MOST_INTERPRETERS = 64,
	MOST_THREADS = 1024,
	/* A thread can come or go without a switch of the GIL. */
	UPDATES_BETWEEN_LISTS = 32,
	EAGER_LOOKUPS = 8,
};

/* Where glibc and musl keep a thread's id, from the address that pthread_self gives. */
#if defined(__x86_64__)
static const uint32_t tid_offsets[] = { 0x2d0, 0x30 };
#else
static const uint32_t tid_offsets[] = { 0xd0, 0x20 };
#endif

static int32_t find_tid(struct subject *subject, const struct thread_state *state)
{
	int32_t tid = subject_thread(subject, (int32_t)state->native_id);
	char path[64];
	snprintf(path, sizeof(path), "/proc/%d/task/%d", subject->pid, tid);
	if (tid && access(path, F_OK) == 0)
		return tid;
	/*
	 * After a fork, early releases of 3.11 keep the parent's id, and all do if native code
	 * forked without telling them. The C library knows which thread lives on.
	 */
	ARRAY_EACH(offset, tid_offsets) {
		uint64_t inner =
			remote_number(subject->remote, state->pthread + *offset, sizeof(tid));
		if (subject_thread(subject, (int32_t)inner) == subject->pid)
			return subject->pid;
	}
	return 0;
}

static void identify(struct subject *subject, struct thread *thread,
		     const struct thread_state *state)
{
	if (thread->pthread != state->pthread || thread->native_id != state->native_id) {
		thread->pthread = state->pthread;
		thread->native_id = state->native_id;
		thread->tid = 0;
		thread->failed_lookups = 0;
	}
	if (thread->tid)
		return;
	uint32_t failed = thread->failed_lookups++;
	if (failed < EAGER_LOOKUPS || failed % UPDATES_BETWEEN_LISTS == 0)
		thread->tid = find_tid(subject, state);
}

static void read_thread(struct threads *threads, struct thread *thread,
			const struct thread_state *state, uint64_t gil_address)
{
	identify(threads->subject, thread, state);
	if (!thread->tid)
		return;
	python_stack_update(&thread->stack, threads->codes, thread->address, *state, gil_address);
	thread->native_stack = state->cframe;
	VECTOR_EACH(link, &thread->stack.links)
		if (!thread->native_stack && link_is_shim(link))
			thread->native_stack = link->address;
}

/* What was known before the threads are listed anew. */
struct listing {
	thread_vector old;
	struct map old_by_address, seen;
};

static void list_interpreter(struct threads *threads, struct listing *listing, uint64_t interpreter)
{
	const struct heap *heap = threads->codes->heap;
	uint64_t address = remote_word(heap->remote, interpreter + heap->layout.at.interp_threads),
		 gil_address = python_gil_address(heap, interpreter);
	threads->has_other_gils |= gil_address != threads->gil_address;
	for (struct thread_state state; address; address = state.next) {
		if (threads->all.count == MOST_THREADS ||
		    map_get(&listing->seen, address) != NO_INDEX ||
		    !python_thread_state(heap, address, &state) ||
		    state.interpreter != interpreter) {
			threads->is_partial = true;
			return;
		}
		map_set(&listing->seen, address, 0);
		struct thread thread = { .address = address };
		uint32_t known = map_get(&listing->old_by_address, address);
		if (known != NO_INDEX) {
			thread = listing->old.items[known];
			listing->old.items[known].stack = (struct python_stack){ 0 };
		}
		thread.interpreter = interpreter;
		read_thread(threads, &thread, &state, gil_address);
		VECTOR_PUSH(&threads->all, thread);
	}
}

static int compare_threads(const void *left, const void *right)
{
	const struct thread *a = left, *b = right;
	return COMPARE(a->tid, b->tid) ?: COMPARE(a->native_stack, b->native_stack);
}

static void release_all(thread_vector *all)
{
	VECTOR_EACH(thread, all)
		python_stack_release(&thread->stack);
	free(all->items);
	*all = (thread_vector){ 0 };
}

static void list_threads(struct threads *threads)
{
	const struct heap *heap = threads->codes->heap;
	const struct layout *layout = &heap->layout;
	struct listing listing = { .old = threads->all };
	for (size_t i = 0; i < listing.old.count; i++)
		map_set(&listing.old_by_address, listing.old.items[i].address, i);
	threads->all = (thread_vector){ 0 };
	threads->is_partial = threads->has_other_gils = false;
	uint64_t interpreter =
		remote_word(heap->remote, layout->runtime + layout->at.runtime_interpreters);
	for (int i = 0; interpreter && i < MOST_INTERPRETERS; i++) {
		list_interpreter(threads, &listing, interpreter);
		interpreter = remote_word(heap->remote, interpreter + layout->at.interp_next);
	}
	threads->is_partial |= interpreter || remote_is_spent(heap->remote);
	VECTOR_SORT(&threads->all, compare_threads);
	release_all(&listing.old);
	map_release(&listing.old_by_address);
	map_release(&listing.seen);
}

static struct thread *thread_at(const struct threads *threads, uint64_t address)
{
	VECTOR_EACH(thread, &threads->all)
		if (thread->address == address)
			return thread;
	return NULL;
}

/* Frames change only under the GIL. Reads the threads that have had it, if those are known. */
static bool read_holders(struct threads *threads, const struct gil *before)
{
	const struct thread *first = thread_at(threads, before->last_holder),
			    *last = thread_at(threads, threads->gil.last_holder);
	if (threads->is_partial || threads->has_other_gils || !first || !last ||
	    threads->gil.switches - before->switches > 1)
		return false;
	int32_t first_tid = first->tid, last_tid = last->tid;
	VECTOR_EACH(thread, &threads->all) {
		int32_t tid = thread->tid;
		struct thread_state state;
		if (tid != first_tid && tid != last_tid && (!tid || thread->stack.is_whole))
			continue;
		if (!python_thread_state(threads->codes->heap, thread->address, &state) ||
		    state.interpreter != thread->interpreter)
			return false;
		read_thread(threads, thread, &state, threads->gil_address);
		if (thread->tid != tid)
			return false;
	}
	return true;
}

void python_threads_update(struct threads *threads)
{
	struct gil before = threads->gil;
	threads->gil = python_gil_read(threads->codes->heap, threads->gil_address);
	python_codes_begin_round(threads->codes);
	if (threads->updates++ % UPDATES_BETWEEN_LISTS == 0 || !read_holders(threads, &before))
		list_threads(threads);
}

void python_threads_release(struct threads *threads)
{
	release_all(&threads->all);
}

int32_t python_gil_holder(struct threads *threads)
{
	const struct heap *heap = threads->codes->heap;
	struct gil gil = python_gil_read(heap, threads->gil_address);
	struct thread_state state;
	return gil.locked == 1 && python_thread_state(heap, gil.last_holder, &state)
		       ? find_tid(threads->subject, &state)
		       : 0;
}
