/*
 * CPython 3.11 to 3.15, with a GIL. Its frames are on the heap, and have changed by the time that a
 * sample arrives, so they come from dumps alone.
 */
#include <pthread.h>

#include "recorder/runtimes/python/threads.h"

enum {
	GIL_QUEUE = 1,
	GIL_LOCK_BYTES = 2 * (sizeof(pthread_cond_t) + sizeof(pthread_mutex_t)),
};

struct python {
	struct heap heap;
	struct codes codes;
	struct threads threads;
	uint32_t gil_frame, collector_frame;
};

static bool is_in(const struct image *image)
{
	/* A program that links to the library can have a copy of its data, but not of its code. */
	return image_symbol(image, "_PyEval_EvalFrameDefault");
}

static enum opening open_python(struct subject *subject, const struct image *image,
				void **state_out)
{
	struct heap heap = { .remote = subject->remote };
	if (!python_layout_find(subject, image, &heap.layout))
		return OPEN_NEVER;
	const struct offsets *at = &heap.layout.at;
	/* The main interpreter comes just after the head of the list. */
	uint64_t interpreter =
			 remote_word(heap.remote, heap.layout.runtime + at->runtime_interpreters +
							  sizeof(uint64_t)),
		 sys = remote_word(heap.remote, interpreter + at->interp_sysdict),
		 folder = python_dict_get(&heap, sys, "_stdlib_dir"),
		 gil = python_gil_address(&heap, interpreter);
	if (!folder || !python_gil_read(&heap, gil).last_holder)
		return OPEN_LATER;
	struct python *python = NEW(struct python);
	python->heap = heap;
	python->codes = (struct codes){ &python->heap, .frames = subject->frames };
	python->threads = (struct threads){ subject, &python->codes, .gil_address = gil };
	python->gil_frame = python_marker(subject->frames, FRAME_GIL);
	python->collector_frame = python_marker(subject->frames, FRAME_COLLECTOR);
	/* It is None if a program that embeds Python has set the path itself. */
	python_text(&heap, folder, python->codes.standard_library,
		    sizeof(python->codes.standard_library));
	*state_out = python;
	return OPENED;
}

static void close_python(void *state)
{
	struct python *python = state;
	python_threads_release(&python->threads);
	python_codes_release(&python->codes);
	free(python);
}

/* The first argument's register holds that address at other times too, as in a wake-up. */
static bool may_be_futex_wait(const struct sample *sample)
{
	bool is_futex = !sample->kernel_depth;
	for (size_t i = 0; i < sample->kernel_depth; i++) {
		if (strstr(sample->kernel_functions[i], "futex_wake"))
			return false;
		is_futex |= strstr(sample->kernel_functions[i], "futex") != NULL;
	}
	return is_futex;
}

static void name_sample(void *state, const struct sample *sample, struct naming *naming)
{
	struct python *python = state;
	uint64_t locks = python->threads.gil_address + sizeof(struct gil);
	if ((sample->kind != SAMPLE_SWITCH && sample->kind != SAMPLE_POLLED) ||
	    sample->first_argument - locks >= GIL_LOCK_BYTES || !may_be_futex_wait(sample))
		return;
	runtime_stack_push(&naming->stack, python->gil_frame);
	int32_t holder = sample->kind == SAMPLE_POLLED ? python_gil_holder(&python->threads) : 0;
	naming->holder = holder == sample->tid ? 0 : holder;
}

static bool has_frame(const struct thread *thread, uint64_t address)
{
	VECTOR_EACH(link, &thread->stack.links)
		if (link->address == address)
			return true;
	return false;
}

/* The flag stays set while a finalizer lets other threads run, so the GIL alone does not tell. */
static bool is_collecting(const struct python *python, const struct thread *holder)
{
	const struct heap *heap = &python->heap;
	const struct offsets *at = &heap->layout.at;
	uint64_t gc = holder->interpreter + at->interp_gc;
	if (remote_number(heap->remote, gc + at->gc_collecting, sizeof(int32_t)) != 1)
		return false;
	if (at->gc_frame)
		return has_frame(holder, remote_word(heap->remote, gc + at->gc_frame));
	VECTOR_EACH(thread, &python->threads.all)
		if (thread != holder && thread->stack.has_finalizer)
			return false;
	struct thread_state state;
	return holder->stack.has_finalizer ||
	       (python_thread_state(heap, holder->address, &state) &&
		python_walk_holds(heap, &state, &holder->stack.links));
}

/* Makes one task of the states that belong to one thread. */
static void add_task(const struct python *python, const struct thread *states, size_t count,
		     struct dump *dump)
{
	const struct gil *gil = &python->threads.gil;
	struct dumped_task task = { states->tid, .state = TASK_ON_THREAD };
	struct runtime_stack stack;
	stack.depth = 0;
	for (const struct thread *thread = states; thread < states + count; thread++) {
		if (!gil_is_held_by(gil, thread->address))
			continue;
		task.holds = GIL_QUEUE;
		if (thread->stack.frames.count && is_collecting(python, thread))
			runtime_stack_push(&stack, python->collector_frame);
	}
	for (const struct thread *thread = states; thread < states + count; thread++) {
		if (!thread->stack.is_whole && !thread->stack.frames.count) {
			stack.depth = 0;
			break;
		}
		VECTOR_EACH(frame, &thread->stack.frames)
			runtime_stack_push(&stack, *frame);
	}
	dump_add(dump, task, &stack);
}

static void dump_threads(void *state, struct dump *dump)
{
	struct python *python = state;
	python_threads_update(&python->threads);
	const thread_vector *all = &python->threads.all;
	for (size_t first = 0, end = 0; first < all->count; first = end) {
		while (end < all->count && all->items[end].tid == all->items[first].tid)
			end++;
		if (all->items[first].tid)
			add_task(python, all->items + first, end - first, dump);
	}
	dump->is_partial |= python->threads.is_partial;
}

const struct runtime_reader python_reader = {
	LANGUAGE_PYTHON,      "libpython3*",         .is_in = is_in,
	.open = open_python,  .close = close_python, .name_sample = name_sample,
	.dump = dump_threads,
};
