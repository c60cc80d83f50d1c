#include "analyzer/timeline/full_names.h"

#include "common/thread_name.h"

/* A name that does not go on from the kernel's is that of another time, or of another thread. */
void full_names_apply(struct timeline *timeline, const struct samples_file *file)
{
	if (!file || !file->thread_names.count)
		return;
	SCOPED(keys_release) struct keys keys = { 0 };
	SCOPED(vector_release) VECTOR(const char *) names = { 0 };
	VECTOR_EACH(given, &file->thread_names) {
		if (strlen(given->name) <= THREAD_NAME_BYTES)
			continue;
		const char *cut = names_keep(&timeline->names,
					     (struct span){ given->name, THREAD_NAME_BYTES });
		uint32_t number = keys_number(&keys, KEY(given->tid, (uintptr_t)cut));
		if (number < names.count)
			names.items[number] = given->name;
		else
			VECTOR_PUSH(&names, given->name);
	}
	VECTOR_EACH(thread, &timeline->threads) {
		const char *cut = names_keep(&timeline->names, span_of(thread->name));
		uint32_t number = keys_find(&keys, KEY(thread->tid, (uintptr_t)cut));
		if (number < names.count && timeline_pid_of(timeline, thread) != thread->tid)
			thread->name = names_keep(&timeline->names, span_of(names.items[number]));
	}
}
