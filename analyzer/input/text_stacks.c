#include "analyzer/input/text_stacks.h"

#include <inttypes.h>
#include <stdlib.h>

#include "analyzer/input/catalog.h"

enum {
	MOST_FRAMES = 256
};

struct text_sample {
	int64_t time_ns;
	enum sample_kind kind;
	int32_t pid, tid, wakee;
	uint32_t depth;
	size_t first; /* Of its members. */
};

struct text_stacks {
	VECTOR(struct text_sample) latest; /* For each CPU. A tid of 0 marks one of no use. */
	VECTOR(struct text_sample) samples;
	uint32_t cpu;
	index_vector members;
	VECTOR(struct recorded_frame) frames; /* The kernel's have no object. */
	struct keys frame_keys;
	struct names names;
	size_t next;
	const char *kernel_functions[MOST_FRAMES];
	const struct recorded_frame *user_frames[MOST_FRAMES];
};

struct text_stacks *text_stacks_new(void)
{
	return NEW(struct text_stacks);
}

void text_stacks_free(struct text_stacks *stacks)
{
	free(stacks->latest.items);
	free(stacks->samples.items);
	free(stacks->members.items);
	free(stacks->frames.items);
	keys_release(&stacks->frame_keys);
	names_release(&stacks->names);
	free(stacks);
}

void text_stacks_note_event(struct text_stacks *stacks, const struct event *event, int64_t time_ns)
{
	while (stacks->latest.count <= event->cpu)
		VECTOR_PUSH(&stacks->latest, (struct text_sample){ 0 });
	stacks->cpu = event->cpu;
	bool is_other = event->type == EVENT_OTHER;
	if (is_other &&
	    (strcmp(event->name, "<stack") == 0 || strcmp(event->name, "kernel_stack") == 0))
		return;
	struct text_sample *sample = &stacks->latest.items[event->cpu];
	*sample = (struct text_sample){ .time_ns = time_ns,
					.pid = event->pid,
					.wakee = (int32_t)event->subject };
	if (event_sample_kind(event, &sample->kind))
		sample->tid = event->type == EVENT_SWITCH ? (int32_t)event->subject : event->tid;
}

static struct recorded_frame frame_of(struct text_stacks *stacks, const struct line_frame *frame)
{
	AUTO(free) char *object = span_copy(frame->object);
	AUTO(free) char *offset = text_format("%s+0x%" PRIx64, object, frame->address);
	return (struct recorded_frame){
		.function = names_keep(&stacks->names,
				       frame->function.length ? frame->function : span_of(offset)),
		.object = frame->in_kernel ? NULL : names_keep(&stacks->names, frame->object),
		.number = stacks->frames.count,
		.is_named = frame->function.length,
		.is_generated = text_starts_with(object, "perf-") && strstr(object, ".map")
	};
}

void text_stacks_add_frame(struct text_stacks *stacks, const struct line_frame *frame)
{
	struct text_sample *latest =
		stacks->latest.count ? &stacks->latest.items[stacks->cpu] : NULL;
	if (!latest || latest->tid <= 0 || latest->depth == MOST_FRAMES ||
	    (frame->in_kernel && !frame->function.length))
		return;
	if (!latest->depth) {
		latest->first = stacks->members.count;
		VECTOR_PUSH(&stacks->samples, *latest);
	}
	if (VECTOR_LAST(&stacks->samples)->first != latest->first)
		return;
	struct key key = KEY(frame->address, names_number(&stacks->names, frame->function),
			     names_number(&stacks->names, frame->object));
	uint32_t number =
		KEYED_ITEM(&stacks->frame_keys, &stacks->frames, key, frame_of(stacks, frame))
			->number;
	VECTOR_PUSH(&stacks->members, number);
	VECTOR_LAST(&stacks->samples)->depth = ++latest->depth;
}

static bool next_sample(void *state, struct recorded_sample *sample_out)
{
	struct text_stacks *stacks = state;
	if (stacks->next == stacks->samples.count)
		return false;
	const struct text_sample *sample = &stacks->samples.items[stacks->next++];
	*sample_out = (struct recorded_sample){ .time_ns = sample->time_ns,
						.kind = sample->kind,
						.pid = sample->pid,
						.tid = sample->tid,
						.wakee = sample->wakee,
						.kernel_functions = stacks->kernel_functions,
						.frames = stacks->user_frames };
	for (size_t i = 0; i < sample->depth; i++) {
		const struct recorded_frame *frame =
			&stacks->frames.items[stacks->members.items[sample->first + i]];
		if (frame->object)
			stacks->user_frames[sample_out->frame_count++] = frame;
		else
			stacks->kernel_functions[sample_out->kernel_depth++] = frame->function;
	}
	return true;
}

struct samples_file *text_stacks_open(struct text_stacks *stacks)
{
	if (!stacks->samples.count)
		return NULL;
	struct samples_file *file = NEW(struct samples_file);
	file->source = (struct sample_source){ .next = next_sample, .state = stacks };
	return file;
}
