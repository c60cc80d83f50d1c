#include "analyzer/input/naming.h"

static void learn(struct naming *naming, int64_t tid, struct span name)
{
	map_set(&naming->by_tid, tid, names_number(&naming->names, name));
}

static struct span name_of(struct naming *naming, int64_t tid, uint32_t cpu)
{
	if (tid == 0) {
		AUTO(free) char *idle = text_format("swapper/%u", cpu);
		return span_of(names_keep(&naming->names, span_of(idle)));
	}
	uint32_t number = map_get(&naming->by_tid, tid);
	return span_of(number == NO_INDEX ? "" : naming->names.texts.items[number]);
}

void naming_fill(struct naming *naming, struct event *event)
{
	const struct recording *recording = naming->recording;
	if (!recording || recording->backend != BACKEND_BPF)
		return;
	switch (event->type) {
	case EVENT_RESUME:
		VECTOR_EACH(task, &recording->stretches.items[event->number].tasks)
			learn(naming, task->tid, span_of(task->name));
		break;
	case EVENT_BIRTH:
	case EVENT_RENAME:
	case EVENT_THREAD:
		learn(naming, event->subject, event->subject_name);
		break;
	case EVENT_SWITCH:
		event->label = span_of(recording_call_name(recording, event->number) ?: "");
		event->other_name = name_of(naming, event->other, event->cpu);
		event->subject_name = name_of(naming, event->subject, event->cpu);
		break;
	case EVENT_WAKING:
	case EVENT_EXIT:
		event->subject_name = name_of(naming, event->subject, event->cpu);
		break;
	default:
		break;
	}
}

void naming_release(struct naming *naming)
{
	names_release(&naming->names);
	map_release(&naming->by_tid);
}
