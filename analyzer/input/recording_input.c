#include "analyzer/input/recording_input.h"

#include <errno.h>

#include "analyzer/formats/cpu_file.h"
#include "analyzer/formats/marks_file.h"
#include "analyzer/input/catalog.h"
#include "analyzer/input/decoder.h"
#include "analyzer/input/packed_decoder.h"
#include "common/facts.h"
#include "common/heap.h"
#include "common/units.h"
#include "common/whywait.h"

/* A few are usual on a busy machine. One in this many is worth a warning. */
enum {
	NOTABLE_MISSES = 1000
};

struct lane {
	struct cpu_file file;
	struct raw_record record; /* The next to deliver. */
	uint32_t part;            /* Of that, if it stands for several events. */
	int64_t previous_ns;      /* Of the record before it. */
};

struct merge {
	struct input input;
	struct recording *recording;
	struct decoder *decoder; /* NULL for what BPF recorded. */
	ZSTD_DCtx *decompressor;
	bool salvage;

	VECTOR(struct lane) lanes;
	heap queue;
	struct marks_file marks;
	const struct recorded_mark *mark; /* The next to deliver, or NULL. */
	bool mark_is_spent;
	bool top_is_spent;    /* Its record was delivered, and is still borrowed. */
	size_t next_boundary; /* Stretch n resumes at 2n, and pauses at 2n + 1. */
	int64_t now_ns, end_ns;
};

static struct error *meet_damage(struct merge *merge, struct error *err)
{
	return input_meet_damage(&merge->input, merge->salvage, err);
}

/* Past the point where one CPU's file ends, any wait might have been ended unseen. */
static void end_lane(struct merge *merge, struct lane *lane, bool at_damage)
{
	int64_t reach_ns = GREATER(lane->previous_ns, at_damage ? 0 : lane->file.complete_ns);
	merge->end_ns = LESSER(merge->end_ns, reach_ns);
	lane->record.data = NULL;
}

static struct error *advance(struct merge *merge, struct lane *lane)
{
	lane->previous_ns = lane->record.time_ns;
	struct error *err = cpu_file_next(&lane->file, &lane->record);
	if (err || !lane->record.data)
		end_lane(merge, lane, err);
	return err ? meet_damage(merge, err) : NULL;
}

/* A loss is due when it began, which is just after the record before it. */
static int64_t due_ns(const struct lane *lane)
{
	return lane->file.losses.happened ? lane->previous_ns : lane->record.time_ns;
}

static struct error *refill_top(struct merge *merge)
{
	struct lane *lane = &merge->lanes.items[merge->queue.items[0].index];
	merge->top_is_spent = false;
	TRY(advance(merge, lane));
	if (lane->record.data)
		heap_rekey_top(&merge->queue, due_ns(lane));
	else
		heap_pop(&merge->queue);
	return NULL;
}

static int64_t next_boundary_ns(const struct merge *merge)
{
	size_t index = merge->next_boundary / 2;
	if (index == merge->recording->stretches.count)
		return INT64_MAX;
	const struct recorded_stretch *stretch = &merge->recording->stretches.items[index];
	return merge->next_boundary % 2 ? stretch->to_ns : stretch->from_ns;
}

static void deliver_boundary(struct merge *merge, struct event *event)
{
	bool is_pause = merge->next_boundary % 2;
	event_make_note(event, is_pause ? EVENT_PAUSE : EVENT_RESUME,
			is_pause ? "pause" : "resume");
	event->number = (int64_t)(merge->next_boundary++ / 2);
}

static struct error *refill_mark(struct merge *merge)
{
	merge->mark_is_spent = false;
	struct error *err;
	do
		err = marks_file_next(&merge->marks, &merge->mark);
	while (!err && merge->mark && merge->mark->kind > WHYWAIT_KIND_REQUEST_END);
	merge->input.facts.marks_cut_short = err || merge->marks.is_cut_short;
	return err ? meet_damage(merge, err) : NULL;
}

static void deliver_mark(struct merge *merge, struct event *event)
{
	const struct recorded_mark *mark = merge->mark;
	enum event_type type = mark->kind == MARK_LOSS
				       ? EVENT_MARKS_LOST
				       : EVENT_SPIN_BEGIN + mark->kind - WHYWAIT_KIND_SPIN_BEGIN;
	event_make_note(event, type, catalog_find_type(type)->name);
	event->tid = mark->tid ?: -1;
	event->pid = mark->pid;
	event->label = mark->name;
	event->address = (int64_t)mark->number;
	event->size = (int64_t)LESSER(mark->number, INT64_MAX);
	merge->mark_is_spent = true;
}

static struct error *deliver_top(struct merge *merge, struct event *event)
{
	struct lane *lane = &merge->lanes.items[merge->queue.items[0].index];
	if (lane->file.losses.happened) {
		event_make_loss(event, lane->file.losses.count,
				lane->record.time_ns - merge->input.facts.origin_ns);
		lane->file.losses = (struct page_losses){ 0 };
		/* BPF gives a loss a record of its own. */
		merge->top_is_spent = !merge->decoder;
		if (!merge->top_is_spent)
			heap_rekey_top(&merge->queue, due_ns(lane));
	} else if (!merge->decoder) {
		merge->top_is_spent = !packed_decode(&lane->record, lane->part, event);
		lane->part = merge->top_is_spent ? 0 : lane->part + 1;
	} else {
		struct error *err = decoder_decode(merge->decoder, &lane->record, event);
		if (err)
			return cpu_file_locate(&lane->file, err);
		merge->top_is_spent = true;
	}
	event->cpu = lane->file.cpu->number;
	return NULL;
}

/* The kernel's own count also covers losses that no page tells of. */
static void settle_losses(struct merge *merge)
{
	struct input_facts *facts = &merge->input.facts;
	VECTOR_EACH(cpu, &merge->recording->cpus) {
		input_count_lost(facts, cpu->number, 0);
		uint64_t seen = facts->lost_by_cpu.items[cpu->number];
		if (cpu->lost > seen && merge->recording->end_reason == END_REQUESTED)
			input_count_lost(facts, cpu->number, cpu->lost - seen);
	}
}

static void conclude(struct merge *merge)
{
	struct input_facts *facts = &merge->input.facts;
	const struct recording *recording = merge->recording;
	if (recording->stretches.count)
		facts->duration_ns = GREATER(merge->end_ns, merge->now_ns) - facts->origin_ns;
	settle_losses(merge);
	if (!recording->complete)
		warnings_add(
			&facts->warnings, "incomplete",
			"the recording is incomplete: the recorder was killed or is still running");
	if (end_reason_text(recording->end_reason))
		warnings_add(&facts->warnings, "stopped_early",
			     "recording stopped early because %s",
			     end_reason_text(recording->end_reason));
	if (recording->dropped_events > facts->events / NOTABLE_MISSES)
		warnings_add(
			&facts->warnings, "missed_events",
			"%s event%s came while their like was being recorded, and went unseen; "
			"some waits may lack a waker",
			show_count(recording->dropped_events).text,
			plural(recording->dropped_events));
	if (recording->dropped_stacks)
		warnings_add(&facts->warnings, "dropped_stacks",
			     "%s wait%s came from new places faster than stacks may be copied, and "
			     "got none of their own",
			     show_count(recording->dropped_stacks).text,
			     plural(recording->dropped_stacks));
	if (merge->marks.is_cut_short)
		warnings_add(&facts->warnings, "lost_marks",
			     "later marks are missing: they outgrew their quarter of --max-size");
	VECTOR_EACH(warning, &recording->warnings)
		warnings_add(&facts->warnings, warning->code, "%s", warning->message);
}

static struct error *next(struct input *input, struct event *event, bool *more_out)
{
	struct merge *merge = (struct merge *)input;
	if (merge->top_is_spent)
		TRY(refill_top(merge));
	if (merge->mark_is_spent)
		TRY(refill_mark(merge));
	int64_t mark_ns = merge->mark ? merge->mark->time_ns : INT64_MAX;
	int64_t record_ns = merge->queue.count ? merge->queue.items[0].key : INT64_MAX;
	int64_t boundary_ns = next_boundary_ns(merge);
	int64_t time_ns = LESSER(LESSER(record_ns, mark_ns), boundary_ns);
	*more_out = time_ns <= merge->end_ns && merge->recording->stretches.count;
	if (!*more_out) {
		conclude(merge);
		return NULL;
	}
	if (boundary_ns == time_ns)
		deliver_boundary(merge, event);
	else if (mark_ns < record_ns)
		deliver_mark(merge, event);
	else
		TRY(deliver_top(merge, event));
	merge->now_ns = GREATER(merge->now_ns, time_ns);
	event->time_ns = merge->now_ns - input->facts.origin_ns;
	return NULL;
}

static struct error *open_lane(struct merge *merge, const struct recorded_cpu *cpu)
{
	VECTOR_PUSH(&merge->lanes, (struct lane){ 0 });
	struct lane *lane = VECTOR_LAST(&merge->lanes);
	struct error *err = cpu_file_open(&lane->file, merge->recording, cpu, merge->decompressor);
	if (err) {
		end_lane(merge, lane, true);
		return meet_damage(merge, err);
	}
	TRY(advance(merge, lane));
	if (lane->record.data)
		heap_push(&merge->queue, due_ns(lane), merge->lanes.count - 1);
	return NULL;
}

static struct error *prepare_decoder(struct merge *merge)
{
	merge->decoder = decoder_new(&merge->recording->layout);
	VECTOR_EACH(format, &merge->recording->formats)
		TRY(decoder_add_format(merge->decoder, format->system, format->text));
	return NULL;
}

static struct error *start(struct merge *merge)
{
	struct recording *recording = merge->recording;
	struct input_facts *facts = &merge->input.facts;
	facts->recording = facts->metadata = recording;
	facts->capabilities = CAN_LIST_THREADS | CAN_MARK_PAUSES | CAN_NAME_MISSING_EVENTS;
	facts->capabilities |= recording->facts * CAN_TELL_FIRST_FACT;
	facts->backend = backend_name(recording->backend);
	facts->kernel = recording->kernel;
	facts->cpus = recording->online_cpus;
	facts->complete = recording->complete && recording->end_reason != END_IO_ERROR;
	merge->end_ns = recording->complete ? recording->end_ns : INT64_MAX - 1;
	if (recording->damage)
		TRY(meet_damage(merge, TAKE(recording->damage)));
	if (!recording->stretches.count)
		return NULL;
	merge->now_ns = facts->origin_ns = recording->stretches.items[0].from_ns;
	merge->decompressor = memory_require(ZSTD_createDCtx());
	if (recording->backend == BACKEND_TRACEFS)
		TRY(prepare_decoder(merge));
	VECTOR_EACH(cpu, &recording->cpus)
		TRY(open_lane(merge, cpu));
	struct error *err = marks_file_open(&merge->marks, recording);
	return err ? meet_damage(merge, err) : refill_mark(merge);
}

static void release(struct input *input)
{
	struct merge *merge = (struct merge *)input;
	VECTOR_EACH(lane, &merge->lanes)
		cpu_file_close(&lane->file);
	marks_file_close(&merge->marks);
	free(merge->lanes.items);
	free(merge->queue.items);
	ZSTD_freeDCtx(merge->decompressor);
	decoder_free(merge->decoder);
	recording_close(merge->recording);
}

struct error *recording_input_open(const char *path, bool salvage, struct input **input_out)
{
	struct merge *merge = NEW(struct merge);
	AUTO(input_close) struct input *input = &merge->input;
	input->next = next;
	input->release = release;
	merge->marks.reader.fd = -1;
	merge->salvage = salvage;
	TRY(recording_open(path, salvage, &merge->recording));
	TRY(start(merge));
	*input_out = TAKE(input);
	return NULL;
}
