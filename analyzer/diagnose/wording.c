#include "analyzer/diagnose/wording.h"

#include "analyzer/diagnose/devices.h"
#include "common/units.h"

#define NOTABLE_SHARE 0.10
#define STANDS_OUT_SHARE 0.20
#define RUNNER_UP_SHARE 0.25
#define CPUS_FULL 0.90

static const char *label_of(const struct graph *graph, uint32_t vertex)
{
	return vertex == NO_INDEX ? "" : graph_vertex(graph, vertex)->label;
}

static const struct source *device_of(const struct graph *graph, const struct limit *limit)
{
	bool is_io = limit->resource == RESOURCE_DISK || limit->resource == RESOURCE_NETWORK;
	return is_io ? graph_vertex(graph, limit->on)->source : NULL;
}

char *wording_list(const struct graph *graph, const index_vector *vertices, size_t most)
{
	char *text = text_copy("");
	size_t named = LESSER(vertices->count, most);
	for (size_t i = 0; i < named; i++)
		text_append(&text, "%s%s",
			    !i                         ? ""
			    : i + 1 == vertices->count ? " and "
						       : ", ",
			    label_of(graph, vertices->items[i]));
	if (named < vertices->count)
		text_append(&text, " and %zu more", vertices->count - named);
	return text;
}

static char *words_for_resource(const struct graph *graph, const struct limit *limit)
{
	const char *on = label_of(graph, limit->on);
	switch (limit->resource) {
	case RESOURCE_CPU:
		return text_copy(limit->is_interrupts ? "interrupted by the kernel" : "on the CPU");
	case RESOURCE_RUNQUEUE:
		return text_format("waiting for a CPU%s%s", *on ? " held by " : "", on);
	case RESOURCE_THROTTLED:
		return text_copy("held back by a CPU quota");
	case RESOURCE_WAKEUP:
		return text_copy("waking up");
	case RESOURCE_DISK:
		return text_format("waiting for disk %s", on);
	case RESOURCE_NETWORK:
		return text_format("waiting for network interface %s", on);
	case RESOURCE_TIMER:
		return text_copy("sleeping on a timer");
	case RESOURCE_UNKNOWN:
		break;
	}
	return text_format("waiting for %s", *on ? on : "something that the trace does not show");
}

static char *words_for(const struct graph *graph, const struct limit *limit)
{
	char *words = words_for_resource(graph, limit);
	if (limit->where.call && limit->resource != RESOURCE_CPU)
		text_append(&words, " in %s", limit->where.call);
	return words;
}

/* Names the members that do nothing but wait for the rest: the victims. */
static void mention_victims(const struct flows *flows, struct finding *finding)
{
	const struct graph *graph = flows->graph;
	SCOPED(map_release) struct map culprits = { 0 };
	VECTOR_EACH(limit, &finding->limits)
		if (limit->share >= NOTABLE_SHARE)
			map_set(&culprits, limit->vertex, 0);
	SCOPED(vector_release) index_vector victims = { 0 };
	VECTOR_EACH(member, &finding->members) {
		const struct edge *edge =
			graph_find_edge(graph, *member, finding->limits.items[0].vertex);
		if (edge && map_get(&culprits, *member) == NO_INDEX &&
		    flows->links->of[*member].is_active &&
		    RATIO(edge->wait_ns - edge->idle_ns, graph_vertex(graph, *member)->life_ns) >=
			    0.5)
			VECTOR_PUSH(&victims, *member);
	}
	AUTO(free) char *names = wording_list(graph, &victims, 3);
	if (victims.count)
		text_append(&finding->summary, "; %s %s only waiting for it", names,
			    victims.count == 1 ? "is" : "are");
}

static void summarise_limited(const struct flows *flows, struct finding *finding)
{
	const struct graph *graph = flows->graph;
	const struct limit *top = &finding->limits.items[0];
	const struct source *device = device_of(graph, top);
	if (top->share < STANDS_OUT_SHARE)
		finding->summary = text_format("No one thing limits it; the largest is %s %s",
					       label_of(graph, top->vertex), top->words);
	else if (device && device_is_saturated(graph->timeline, device))
		finding->summary = text_format("%s is saturated; %s waits for it", device->name,
					       label_of(graph, top->vertex));
	else
		finding->summary =
			text_format("%s limits it, %s", label_of(graph, top->vertex), top->words);
	text_append(&finding->summary, " (%.0f%% of the critical path)", 100 * top->share);
	if (finding->limits.count > 1 && top[1].share >= RUNNER_UP_SHARE) {
		bool same = top[1].vertex == top->vertex;
		text_append(&finding->summary, ", then %s%s%s (%.0f%%)",
			    same ? "" : label_of(graph, top[1].vertex), same ? "" : " ",
			    top[1].words, 100 * top[1].share);
	}
	mention_victims(flows, finding);
	text_append(&finding->summary, ".");
}

static char *summarise_serialised(const struct graph *graph, const struct judgement *judgement,
				  const struct limit *top)
{
	const struct vertex *group = graph_vertex(graph, judgement->contended);
	bool is_own = top->vertex == judgement->contended;
	return text_format(
		"%s threads take turns; on average %.1f of %.0f wait for another, which is "
		"%s%s%s%s (%.0f%% of the critical path).",
		group->label, judgement->peers_waiting, group->size, is_own ? "" : "held up by ",
		is_own ? "" : label_of(graph, top->vertex), is_own ? "" : ", ", top->words,
		100 * top->share);
}

static void summarise(const struct flows *flows, const struct judgement *judgement,
		      struct finding *finding)
{
	const struct limit *top = &finding->limits.items[0];
	AUTO(free)
	char *fact = text_format("%s is %s (%.0f%% of the critical path)",
				 label_of(flows->graph, top->vertex), top->words, 100 * top->share);
	switch (judgement->verdict) {
	case VERDICT_LIMITED:
		summarise_limited(flows, finding);
		break;
	case VERDICT_SERIALISED:
		finding->summary = summarise_serialised(flows->graph, judgement, top);
		break;
	case VERDICT_OUTSIDE:
		finding->summary = text_format(
			"%s. If the other side is a client, the program is waiting for load; "
			"if it is a backend, that is the limit.",
			fact);
		break;
	case VERDICT_UNSATURATED:
		finding->summary =
			text_format("Nothing queues, and hardly anything runs: %s.", fact);
		break;
	case VERDICT_UNDECIDED:
		finding->summary =
			text_format("The trace cannot tell what ends the waits: %s.", fact);
	}
}

static void add_notes(const struct graph *graph, const struct judgement *judgement,
		      struct finding *finding)
{
	const struct timeline *timeline = graph->timeline;
	SCOPED(map_release) struct map described = { 0 };
	VECTOR_EACH(limit, &finding->limits) {
		const struct source *device = device_of(graph, limit);
		if (!device || limit->share < NOTABLE_SHARE ||
		    map_get(&described, limit->on) != NO_INDEX)
			continue;
		map_set(&described, limit->on, 0);
		VECTOR_PUSH(&finding->notes, device_describe(timeline, device));
	}
	if (finding->limits.items[0].resource == RESOURCE_TIMER &&
	    judgement->verdict == VERDICT_LIMITED)
		VECTOR_PUSH(
			&finding->notes,
			text_copy(
				"A trace cannot tell a sleep that holds work up from one that sets "
				"the pace. If this one is a rate limit, nothing here is "
				"saturated."));
	if (!graph->sightings->samples->all.count && timeline->facts->recording)
		VECTOR_PUSH(&finding->notes,
			    text_copy("The recording has no stacks, so it cannot name the code."));
	if (RATIO(timeline->cpu_busy_ns, timeline->observed_ns) >=
		    CPUS_FULL * timeline->facts->cpus &&
	    timeline->facts->cpus > 1)
		VECTOR_PUSH(&finding->notes,
			    text_copy("Every CPU is busy, so more threads will not help."));
}

static char *advice_for_limit(const struct graph *graph, const struct limit *top)
{
	const struct vertex *group = graph_vertex(graph, top->vertex);
	switch (top->resource) {
	case RESOURCE_CPU:
		return text_format("Make %s do less, or spread its work over more CPUs.",
				   group->label);
	case RESOURCE_RUNQUEUE:
		return text_format("Give %s a CPU of its own, or lower its rival's priority.",
				   group->label);
	case RESOURCE_THROTTLED:
		return text_copy("Raise the cgroup's CPU quota; nr_throttled in its cpu.stat "
				 "confirms this.");
	case RESOURCE_WAKEUP:
		return text_copy(
			"Hand work over in larger batches, so that threads wake less often.");
	case RESOURCE_DISK:
		return text_copy(
			"Make fewer or larger requests, overlap them, or use a faster disk.");
	case RESOURCE_NETWORK:
		return text_copy("Send less, or raise the link's speed or rate limit.");
	case RESOURCE_TIMER:
		return text_format("Shorten the sleep in %s, or let others work meanwhile.",
				   group->label);
	case RESOURCE_UNKNOWN:
		break;
	}
	return NULL;
}

static char *advice_for(const struct graph *graph, enum verdict verdict, const struct limit *top)
{
	switch (verdict) {
	case VERDICT_LIMITED:
		break;
	case VERDICT_SERIALISED:
		return text_copy(
			"Move that out from under the lock or queue that they share, or split it.");
	case VERDICT_OUTSIDE:
		return text_copy("Record the other side, or put more load on this one.");
	case VERDICT_UNSATURATED:
		return text_copy(
			"If it is not meant to wait like this, that is the limit; otherwise record "
			"it under load.");
	case VERDICT_UNDECIDED:
		return text_copy(
			"Record with 'whywait record', which also captures timers and devices; "
			"'whywait check' shows what a kernel lacks.");
	}
	return advice_for_limit(graph, top);
}

void wording_describe(const struct flows *flows, const struct judgement *judgement,
		      struct finding *finding)
{
	if (!finding->limits.count) {
		finding->summary =
			text_copy("These threads never ran while the recorder could see.");
		return;
	}
	VECTOR_EACH(limit, &finding->limits)
		limit->words = words_for(flows->graph, limit);
	summarise(flows, judgement, finding);
	add_notes(flows->graph, judgement, finding);
	if (finding->limits.items[0].share >= STANDS_OUT_SHARE ||
	    judgement->verdict != VERDICT_LIMITED)
		finding->advice =
			advice_for(flows->graph, judgement->verdict, &finding->limits.items[0]);
}
