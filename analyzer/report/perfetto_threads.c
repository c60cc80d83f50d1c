#include "analyzer/report/perfetto_threads.h"

#include "analyzer/report/pictures/profile.h"

enum {
	FIRST_SPARE_ID = 5000000 /* The kernel's ids end below this. */
};

struct exporter {
	const struct graph *graph;
	struct packets *packets;
	struct map track_by_actor, pid_by_process;
	struct map shown_ids; /* The value is 1 for a pid whose main thread is yet to come. */
	int32_t spare_id;
	struct slice *by_activity; /* The name and the detail of its slices, once needed. */
	uint32_t waking_name;
	uint64_t arrows;
};

/* Innermost first. The kernel's frames would push the program's out of sight. */
static struct detail write_stack(struct packets *packets, struct stacks *stacks,
				 const struct placement *place)
{
	const frame_vector *frames =
		place->stack == NO_INDEX ? NULL : stacks_outline(stacks, place->stack);
	if (!frames || !frames->count)
		return (struct detail){ 0 };
	AUTO(free) char *text = text_copy("");
	VECTOR_EACH(frame, frames)
		if (!frame->in_kernel || VECTOR_LAST(frames)->in_kernel)
			text_append(&text, "%s%s", *text ? " < " : "", frame->function);
	return packets_detail(packets, place->is_sampled ? "stack" : "inferred_stack", text);
}

/* The viewer goes by ids, and would mix up the threads that had one on two hosts, or in turn. */
static int32_t claim_id(struct exporter *exporter, int32_t id, bool is_pid)
{
	while (map_get(&exporter->shown_ids, (uint32_t)id) != NO_INDEX)
		id = exporter->spare_id++;
	map_set(&exporter->shown_ids, (uint32_t)id, is_pid);
	return id;
}

/* Returns the pid that the viewer shows. Where that is a spare one, the name has the true one. */
static int32_t describe_process(struct exporter *exporter, const struct thread *thread, int32_t pid)
{
	const struct timeline *timeline = exporter->graph->timeline;
	uint32_t known = map_get(&exporter->pid_by_process, thread->process);
	if (known != NO_INDEX)
		return (int32_t)known;
	int32_t shown = claim_id(exporter, pid, true);
	const char *program = timeline_program_of(timeline, thread) ?: thread->name;
	AUTO(free) char *name = timeline_name_on(timeline, thread->host, program);
	if (shown != pid)
		text_append(&name, " (pid %d)", pid);
	packets_process(exporter->packets, shown, name);
	if (thread->process != NO_INDEX)
		map_set(&exporter->pid_by_process, thread->process, shown);
	return shown;
}

static uint32_t describe_thread(struct exporter *exporter, const struct thread *thread)
{
	const struct timeline *timeline = exporter->graph->timeline;
	int32_t pid = thread->process == NO_INDEX ? thread->tid : timeline_pid_of(timeline, thread);
	int32_t shown_pid = describe_process(exporter, thread, pid), shown_tid = shown_pid;
	if (thread->tid == pid && map_get(&exporter->shown_ids, (uint32_t)shown_pid))
		map_set(&exporter->shown_ids, (uint32_t)shown_pid, false);
	else
		shown_tid = claim_id(exporter, thread->tid, false);
	AUTO(free) char *name = text_copy(thread->name);
	if (shown_tid != thread->tid)
		text_append(&name, " (tid %d)", thread->tid);
	return packets_thread(exporter->packets, shown_pid, shown_tid, name);
}

static uint32_t track_of(struct exporter *exporter, uint32_t actor)
{
	const struct timeline *timeline = exporter->graph->timeline;
	uint32_t *track = &map_claim(&exporter->track_by_actor, actor, 0)->value;
	if (!*track && actor_is_thread(actor))
		*track = describe_thread(exporter, &timeline->threads.items[actor_index(actor)]);
	else if (!*track)
		*track = packets_track(exporter->packets, 0,
				       timeline->sources.items[actor_index(actor)].label);
	return *track;
}

static uint32_t name_activity(struct exporter *exporter, const struct activity *activity)
{
	static const char *const states[STATE_COUNT] = { [STATE_RUNNING] = "running",
							 [STATE_RUNNABLE] = "runnable",
							 [STATE_UNKNOWN] = "unknown" };
	const struct graph *graph = exporter->graph;
	if (activity->state != STATE_BLOCKED)
		return packets_name(exporter->packets, "%s", states[activity->state]);
	AUTO(free)
	char *words = profile_words_of(graph, RESOURCE_UNKNOWN,
				       graph_vertex_of_waker(graph, activity->logged_waker));
	const char *call = waits_site(graph->waits, activity)->call;
	return packets_name(exporter->packets, "%s%s%s", words, call ? " in " : "", call ?: "");
}

static struct slice slice_of(struct exporter *exporter, const struct activity *activity)
{
	const struct waits *waits = exporter->graph->waits;
	struct slice *slice = &exporter->by_activity[activity - waits->activities.items];
	if (slice->name)
		return *slice;
	slice->name = name_activity(exporter, activity);
	if (activity->state == STATE_BLOCKED)
		slice->detail = write_stack(exporter->packets, waits->stacks, &activity->place);
	return *slice;
}

/* Returns the arrow from whoever ended the wait, or 0. */
static uint64_t write_waking(struct exporter *exporter, uint32_t thread,
			     const struct cursor *cursor)
{
	const struct timeline *timeline = exporter->graph->timeline;
	const struct segment *wait = &cursor->segment;
	if (wait->state != STATE_BLOCKED || timeline_kind_of(timeline, wait->other) > KIND_NETWORK)
		return 0;
	const struct flight *flight = thread_flight(&timeline->threads.items[thread], cursor);
	packets_instant(exporter->packets, track_of(exporter, wait->other),
			flight ? GREATER(flight->sent_ns, timeline->from_ns) : wait->end_ns,
			exporter->waking_name, ++exporter->arrows);
	return exporter->arrows;
}

static void write_thread(struct exporter *exporter, uint32_t thread)
{
	const struct graph *graph = exporter->graph;
	uint32_t track = track_of(exporter, actor_of_thread(thread));
	struct cursor previous = { 0 };
	for (struct cursor cursor = { 0 };
	     track_next(&graph->timeline->threads.items[thread].track, &cursor);
	     previous = cursor) {
		const struct activity *activity = waits_activity(graph->waits, thread, &cursor);
		struct slice slice = slice_of(exporter, activity);
		slice.start_ns = cursor.segment.start_ns;
		slice.end_ns = cursor.segment.end_ns;
		slice.arrow = write_waking(exporter, thread, &previous);
		packets_slice(exporter->packets, track, slice);
	}
}

/* On the disk's own track, the marks of its wakings would cover these slices. */
static void write_disk(struct exporter *exporter, const struct source *disk)
{
	const struct timeline *timeline = exporter->graph->timeline;
	AUTO(free) char *label = text_format("%s busy", disk->label);
	uint32_t track = packets_track(exporter->packets, 0, label);
	uint32_t name = packets_name(exporter->packets, "busy");
	VECTOR_EACH(busy, &disk->busy) {
		struct slice slice = { GREATER(busy->start_ns, timeline->from_ns),
				       LESSER(busy->end_ns, timeline->to_ns), .name = name };
		if (slice.start_ns < slice.end_ns)
			packets_slice(exporter->packets, track, slice);
	}
}

void perfetto_write_threads(struct packets *packets, const struct result *result)
{
	const struct graph *graph = result->graph;
	AUTO(free) struct slice *slices = NEW_ARRAY(struct slice, graph->waits->activities.count);
	struct exporter exporter = { graph, packets, .spare_id = FIRST_SPARE_ID,
				     .by_activity = slices,
				     .waking_name = packets_name(packets, "wakes") };
	for (uint32_t i = 0; i < graph->timeline->threads.count; i++)
		if (graph->vertex_of_thread[i] != NO_INDEX &&
		    result->in_scope[graph->vertex_of_thread[i]])
			write_thread(&exporter, i);
	for (uint32_t i = 0; i < graph->vertices.count; i++)
		if (result->in_scope[i] && graph_vertex(graph, i)->kind == KIND_DISK)
			write_disk(&exporter, graph_vertex(graph, i)->source);
	map_release(&exporter.track_by_actor);
	map_release(&exporter.pid_by_process);
	map_release(&exporter.shown_ids);
}
