#include "analyzer/report/formats.h"
#include "analyzer/report/perfetto_packets.h"
#include "analyzer/report/words/tails.h"

/* The high half of a track's number. Actors and processes have their index in the low half. */
enum track_class {
	OF_PATH = 1,
	OF_FINDINGS,
	OF_WARNINGS,
	OF_PROCESS,
	OF_ACTOR,
	OF_REQUESTS,
	OF_STALLS,
};

/* The viewer goes by ids, so each host gets a range. The kernel's end below this. */
enum {
	IDS_OF_HOST = 5000000
};

struct exporter {
	const struct graph *graph;
	struct packets packets;
	struct map described;     /* The tracks that were. */
	uint32_t *activity_names; /* 0 until needed. */
	uint32_t waking_name;
	uint64_t arrows;
};

static bool is_new(struct exporter *exporter, uint64_t track)
{
	uint32_t fresh = exporter->described.count;
	return map_intern(&exporter->described, track, fresh) == fresh;
}

static uint64_t track_of(struct exporter *exporter, uint32_t actor)
{
	const struct timeline *timeline = exporter->graph->timeline;
	uint64_t track = map_pair(OF_ACTOR, actor);
	if (!is_new(exporter, track))
		return track;
	if (!actor_is_thread(actor)) {
		packets_track(&exporter->packets, track,
			      timeline->sources.items[actor_index(actor)].label);
		return track;
	}
	const struct thread *thread = &timeline->threads.items[actor_index(actor)];
	int32_t pid = thread->process == NO_INDEX ? thread->tid : timeline_pid_of(timeline, thread);
	int32_t apart = (int32_t)thread->host * IDS_OF_HOST;
	if (is_new(exporter, map_pair(OF_PROCESS, apart + pid))) {
		AUTO(free)
		char *name =
			timeline_name_on(timeline, thread->host,
					 timeline_program_of(timeline, thread) ?: thread->name);
		packets_process(&exporter->packets, map_pair(OF_PROCESS, apart + pid), apart + pid,
				name);
	}
	packets_thread(&exporter->packets, track, apart + pid, apart + thread->tid, thread->name);
	return track;
}

static uint32_t name_activity(struct exporter *exporter, const struct activity *activity)
{
	static const char *const states[STATE_COUNT] = { [STATE_RUNNING] = "running",
							 [STATE_RUNNABLE] = "runnable",
							 [STATE_UNKNOWN] = "unknown" };
	const struct graph *graph = exporter->graph;
	if (activity->state != STATE_BLOCKED)
		return packets_name(&exporter->packets, "%s", states[activity->state]);
	AUTO(free)
	char *words = profile_words_of(graph, RESOURCE_UNKNOWN,
				       graph_vertex_of_waker(graph, activity->logged_waker));
	const char *call = waits_site(graph->waits, activity)->call;
	return packets_name(&exporter->packets, "%s%s%s", words, call ? " in " : "", call ?: "");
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
	packets_instant(&exporter->packets, track_of(exporter, wait->other),
			flight ? GREATER(flight->sent_ns, timeline->from_ns) : wait->end_ns,
			exporter->waking_name, ++exporter->arrows);
	return exporter->arrows;
}

static void write_thread(struct exporter *exporter, uint32_t thread)
{
	const struct graph *graph = exporter->graph;
	uint64_t track = track_of(exporter, actor_of_thread(thread));
	struct cursor previous = { 0 };
	for (struct cursor cursor = { 0 };
	     track_next(&graph->timeline->threads.items[thread].track, &cursor);
	     previous = cursor) {
		const struct activity *activity = waits_activity(graph->waits, thread, &cursor);
		uint32_t *name =
			&exporter->activity_names[activity - graph->waits->activities.items];
		*name = *name ?: name_activity(exporter, activity);
		packets_slice(&exporter->packets, track, cursor.segment.start_ns,
			      cursor.segment.end_ns, *name,
			      write_waking(exporter, thread, &previous));
	}
}

static void write_disk(struct exporter *exporter, const struct source *disk)
{
	const struct timeline *timeline = exporter->graph->timeline;
	uint32_t name = packets_name(&exporter->packets, "busy");
	VECTOR_EACH(busy, &disk->busy) {
		int64_t start_ns = GREATER(busy->start_ns, timeline->from_ns);
		int64_t end_ns = LESSER(busy->end_ns, timeline->to_ns);
		if (start_ns < end_ns)
			packets_slice(
				&exporter->packets,
				track_of(exporter, actor_of_source(disk - timeline->sources.items)),
				start_ns, end_ns, name, 0);
	}
}

/* The steps are latest first. */
static void write_steps(struct exporter *exporter, uint64_t track, const struct step *steps,
			size_t count)
{
	const struct graph *graph = exporter->graph;
	struct packets *packets = &exporter->packets;
	for (size_t i = count; i--;) {
		AUTO(free) char *words = profile_words_of(graph, steps[i].resource, steps[i].on);
		packets_slice(packets, track, steps[i].time.start_ns, steps[i].time.end_ns,
			      packets_name(packets, "%s %s",
					   graph_vertex(graph, steps[i].vertex)->label, words),
			      0);
	}
}

static void write_requests(struct exporter *exporter, const struct slowest *slowest)
{
	VECTOR_EACH(example, &slowest->examples) {
		uint32_t number = example - slowest->examples.items + 1;
		AUTO(free) char *service = words_service(example->service);
		AUTO(free)
		char *name = text_format("Request %02u: %s, %s", number,
					 show_duration(request_ns(example->journey.request)).text,
					 service);
		packets_track(&exporter->packets, map_pair(OF_REQUESTS, number), name);
		write_steps(exporter, map_pair(OF_REQUESTS, number), example->journey.steps.items,
			    example->journey.steps.count);
	}
}

/* Slices of one track may not overlap, so each holder has its own. */
static void write_stalls(struct exporter *exporter, const struct services *services)
{
	const struct graph *graph = exporter->graph;
	SCOPED(map_release) struct map lanes = { 0 };
	SCOPED(vector_release) VECTOR(int64_t) ends = { 0 };
	VECTOR_EACH(listed, &services->stalls) {
		const struct stall *stall = listed->stall;
		const struct limit *limit = listed->cause->limits.items;
		int64_t *end_ns = MAP_ITEM(&lanes, &ends, holder_key(stall->holder), 0);
		uint64_t track = map_pair(OF_STALLS, end_ns - ends.items);
		if (is_new(exporter, track))
			packets_track(&exporter->packets, track, "Stalls");
		if (stall->time.start_ns < *end_ns)
			continue;
		*end_ns = stall->time.end_ns;
		AUTO(free) char *words = words_limit(graph, limit);
		packets_slice(&exporter->packets, track, stall->time.start_ns, *end_ns,
			      packets_name(&exporter->packets, "%s %s",
					   graph_vertex(graph, limit->item.vertex)->label, words),
			      0);
	}
}

static void write_phase(struct exporter *exporter, const struct result *result,
			const struct finding *finding)
{
	struct packets *packets = &exporter->packets;
	AUTO(free) char *summary = words_summary(result, finding);
	packets_slice(packets, map_pair(OF_FINDINGS, 0), finding->span.start_ns,
		      finding->span.end_ns, packets_name(packets, "%s", summary), 0);
	write_steps(exporter, map_pair(OF_PATH, 0), finding->route.steps.items,
		    finding->route.steps.count);
}

static void write_answer(struct exporter *exporter, const struct result *result)
{
	struct packets *packets = &exporter->packets;
	packets_track(packets, map_pair(OF_PATH, 0), "Critical path");
	packets_track(packets, map_pair(OF_FINDINGS, 0), "Findings");
	size_t count;
	const struct finding *findings = profile_path_findings(result, &count);
	for (uint32_t phase = 1; phase <= count; phase++)
		for (size_t i = 0; i < count; i++)
			if (findings[i].phase == phase)
				write_phase(exporter, result, &findings[i]);
	const struct timeline *timeline = exporter->graph->timeline;
	SCOPED(warnings_release) warning_vector warnings = words_warnings(result, NULL);
	for (uint32_t i = 0; i < warnings.count; i++) {
		packets_track(packets, map_pair(OF_WARNINGS, i), "Warning");
		packets_slice(packets, map_pair(OF_WARNINGS, i), timeline->from_ns, timeline->to_ns,
			      packets_name(packets, "%s", warnings.items[i].message), 0);
	}
}

struct error *write_perfetto(const struct report *report, FILE *out)
{
	const struct result *result = report->result;
	const struct graph *graph = result->graph;
	AUTO(free) uint32_t *activity_names = NEW_ARRAY(uint32_t, graph->waits->activities.count);
	struct exporter exporter = { .graph = graph, .activity_names = activity_names };
	packets_start(&exporter.packets, out);
	exporter.waking_name = packets_name(&exporter.packets, "wakes");
	write_answer(&exporter, result);
	write_requests(&exporter, report->slowest);
	write_stalls(&exporter, result->services);
	for (uint32_t i = 0; i < graph->timeline->threads.count; i++)
		if (graph->vertex_of_thread[i] != NO_INDEX &&
		    result->in_scope[graph->vertex_of_thread[i]])
			write_thread(&exporter, i);
	for (uint32_t i = 0; i < graph->vertices.count; i++)
		if (result->in_scope[i] && graph_vertex(graph, i)->kind == KIND_DISK)
			write_disk(&exporter, graph_vertex(graph, i)->source);
	packets_release(&exporter.packets);
	map_release(&exporter.described);
	return NULL;
}
