/* The Perfetto export: tracks for the answer, above those of the threads. */
#include "analyzer/report/formats.h"
#include "analyzer/report/perfetto_threads.h"
#include "analyzer/report/words/tails.h"
#include "common/units.h"

static void write_span(struct packets *packets, uint32_t track, struct interval span, uint32_t name)
{
	packets_slice(packets, track, (struct slice){ span.start_ns, span.end_ns, .name = name });
}

/* The steps are latest first. */
static void write_steps(struct packets *packets, const struct graph *graph, uint32_t track,
			const struct step *steps, size_t count)
{
	for (size_t i = count; i--;) {
		AUTO(free) char *words = profile_words_of(graph, steps[i].resource, steps[i].on);
		write_span(packets, track, steps[i].time,
			   packets_name(packets, "%s %s",
					graph_vertex(graph, steps[i].vertex)->label, words));
	}
}

static void write_path(struct packets *packets, const struct result *result)
{
	uint32_t track = packets_track(packets, 0, "Critical path");
	size_t count;
	const struct finding *findings = profile_path_findings(result, &count);
	for (uint32_t phase = 1; phase <= count; phase++)
		for (size_t i = 0; i < count; i++)
			if (findings[i].phase == phase)
				write_steps(packets, result->graph, track,
					    findings[i].route.steps.items,
					    findings[i].route.steps.count);
}

/* Under one parent, so that the viewer can fold them away. */
static void write_requests(struct packets *packets, const struct graph *graph,
			   const struct slowest *slowest)
{
	if (!slowest->examples.count)
		return;
	uint32_t parent = packets_track(packets, 0, "Slowest requests");
	VECTOR_EACH(example, &slowest->examples) {
		uint32_t number = example - slowest->examples.items + 1;
		AUTO(free) char *service = words_service(example->service);
		AUTO(free)
		char *name = text_format("Request %02u: %s, %s", number,
					 show_duration(request_ns(example->journey.request)).text,
					 service);
		write_steps(packets, graph, packets_track(packets, parent, name),
			    example->journey.steps.items, example->journey.steps.count);
	}
}

struct lane {
	uint32_t track;
	int64_t end_ns;
};

/* Slices of one track may not overlap, so each holder has its own. */
static void write_stalls(struct packets *packets, const struct result *result)
{
	const struct graph *graph = result->graph;
	SCOPED(map_release) struct map lane_by_holder = { 0 };
	SCOPED(vector_release) VECTOR(struct lane) lanes = { 0 };
	VECTOR_EACH(listed, &result->services->stalls) {
		const struct stall *stall = listed->stall;
		struct lane *lane = MAP_ITEM(&lane_by_holder, &lanes, holder_key(stall->holder),
					     (struct lane){ 0 });
		lane->track = lane->track ?: packets_track(packets, 0, "Stalls");
		if (stall->time.start_ns < lane->end_ns)
			continue;
		lane->end_ns = stall->time.end_ns;
		AUTO(free) char *words = words_stall(graph, listed);
		write_span(packets, lane->track, stall->time, packets_name(packets, "%s", words));
	}
}

/* Numbered as in the report. They may overlap, so each has a track. */
static void write_findings(struct packets *packets, const struct result *result)
{
	for (size_t i = 0; i < result->findings.count; i++) {
		const struct finding *finding = &result->findings.items[i];
		AUTO(free) char *summary = words_summary(result, finding);
		uint32_t name = packets_name(packets, "%zu. %s", i + 1, summary);
		write_span(packets, packets_track(packets, 0, "Findings"), finding->span, name);
	}
}

static void write_warnings(struct packets *packets, const struct result *result)
{
	const struct timeline *timeline = result->graph->timeline;
	SCOPED(warnings_release) warning_vector warnings = words_warnings(result, NULL);
	VECTOR_EACH(warning, &warnings) {
		uint32_t name = packets_name(packets, "%s", warning->message);
		write_span(packets, packets_track(packets, 0, "Warning"),
			   (struct interval){ timeline->from_ns, timeline->to_ns }, name);
	}
}

/* The viewer counts time from the first event. Without this it would differ from the report's. */
static void write_window(struct packets *packets, const struct timeline *timeline)
{
	uint32_t name = packets_name(packets, "%.3f s to %.3f s of the recording",
				     to_seconds(timeline->from_ns), to_seconds(timeline->to_ns));
	write_span(packets, packets_track(packets, 0, "Analysed"),
		   (struct interval){ timeline->from_ns, timeline->to_ns }, name);
}

struct error *write_perfetto(const struct report *report, FILE *out)
{
	const struct result *result = report->result;
	SCOPED(packets_release) struct packets packets;
	packets_start(&packets, out);
	write_window(&packets, result->graph->timeline);
	write_findings(&packets, result);
	write_warnings(&packets, result);
	write_path(&packets, result);
	write_requests(&packets, result->graph, report->slowest);
	write_stalls(&packets, result);
	perfetto_write_threads(&packets, result);
	return NULL;
}
