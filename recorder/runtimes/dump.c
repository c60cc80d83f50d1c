#include "recorder/runtimes/dump.h"

enum {
	MOST_KINDS_OF_TASK = 1024,
	HEAD_WORDS = 5,
};

void dump_add(struct dump *dump, struct dumped_task task, const struct runtime_stack *stack)
{
	uint32_t words[HEAD_WORDS + MOST_RUNTIME_FRAMES] = { task.tid, task.state, task.queue,
							     task.holds, task.flags };
	memcpy(words + HEAD_WORDS, stack->frames, stack->depth * sizeof(*words));
	struct key key = { words, (HEAD_WORDS + stack->depth) * sizeof(*words) };
	uint32_t known = keys_find(&dump->keys, key);
	if (known != NO_INDEX) {
		dump->tasks.items[known].count += dump->tasks.items[known].count < UINT16_MAX;
		return;
	}
	if (dump->tasks.count == MOST_KINDS_OF_TASK) {
		dump->is_partial = true;
		return;
	}
	keys_add(&dump->keys, key);
	task.count = 1;
	task.first_frame = dump->frames.count;
	task.depth = stack->depth;
	for (size_t i = 0; i < stack->depth; i++)
		VECTOR_PUSH(&dump->frames, stack->frames[i]);
	VECTOR_PUSH(&dump->tasks, task);
}

void dump_release(struct dump *dump)
{
	free(dump->tasks.items);
	free(dump->frames.items);
	keys_release(&dump->keys);
	*dump = (struct dump){ 0 };
}
