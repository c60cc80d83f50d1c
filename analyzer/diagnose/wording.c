#include "analyzer/diagnose/wording.h"

#include "analyzer/diagnose/devices.h"
#include "analyzer/diagnose/notes.h"
#include "common/units.h"

#define RUNNER_UP_SHARE 0.25

static const char *label_of(const struct graph *graph, uint32_t vertex)
{
	return vertex == NO_INDEX ? "" : graph_vertex(graph, vertex)->label;
}

const struct source *wording_device_of(const struct graph *graph, const struct limit *limit)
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
		return text_format("waiting for %s%s", *on ? "disk " : "the disk", on);
	case RESOURCE_NETWORK:
		return text_format("waiting for %s%s", *on ? "network interface " : "the network",
				   on);
	case RESOURCE_TIMER:
		return text_copy(limit->where.call ? "sleeping" : "sleeping on a timer");
	case RESOURCE_UNKNOWN:
		break;
	}
	return text_format("waiting for %s", *on ? on : "something that the trace does not show");
}

char *wording_of_limit(const struct graph *graph, const struct limit *limit)
{
	char *words = words_for_resource(graph, limit);
	if (limit->where.call && limit->resource != RESOURCE_CPU)
		text_append(&words, " in %s", limit->where.call);
	if (limit->scope)
		text_append(&words, " within '%s'", limit->scope);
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

static void mention_share(struct finding *finding)
{
	const struct limit *top = &finding->limits.items[0];
	double others = 0;
	VECTOR_EACH(limit, &finding->limits)
		if (limit != top && top->resource == RESOURCE_DISK &&
		    limit->vertex == top->vertex && limit->on == top->on)
			others += limit->share;
	text_append(&finding->summary, " (%.0f%% of the critical path", 100 * top->share);
	if (others >= NOTABLE_SHARE)
		text_append(&finding->summary, ", %.0f%% with its other calls",
			    100 * (top->share + others));
	text_append(&finding->summary, ")");
}

static void summarise_limited(const struct flows *flows, struct finding *finding)
{
	const struct graph *graph = flows->graph;
	const struct limit *top = &finding->limits.items[0];
	const struct source *device = wording_device_of(graph, top);
	if (top->share < STANDS_OUT_SHARE)
		finding->summary = text_format("No one thing limits it; the largest is %s %s",
					       label_of(graph, top->vertex), top->words);
	else if (device && device_is_saturated(graph->timeline, device))
		finding->summary =
			text_format("%s is saturated; %s waits for it%s%s", device->name,
				    label_of(graph, top->vertex), top->where.call ? " in " : "",
				    top->where.call ?: "");
	else
		finding->summary =
			text_format("%s limits it, %s", label_of(graph, top->vertex), top->words);
	mention_share(finding);
	if (finding->limits.count > 1 && top[1].share >= RUNNER_UP_SHARE) {
		bool same = top[1].vertex == top->vertex;
		text_append(&finding->summary, ", then %s%s%s (%.0f%%)",
			    same ? "" : label_of(graph, top[1].vertex), same ? "" : " ",
			    top[1].words, 100 * top[1].share);
	}
	double hogged = 0;
	uint32_t neighbour = notes_find_neighbour(flows, top, &hogged);
	if (neighbour != NO_INDEX)
		text_append(&finding->summary,
			    "; %s, which is no part of it, gives %s %.0f%% of its load",
			    label_of(graph, neighbour), label_of(graph, top->on), 100 * hogged);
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
	const struct limit *cited =
		top + (judgement->verdict == VERDICT_UNSATURATED && judgement->pace
			       ? judgement->pace - top
			       : 0);
	AUTO(free)
	char *fact = text_format("%s is %s (%.0f%% of the critical path)",
				 label_of(flows->graph, cited->vertex), cited->words,
				 100 * cited->share);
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
		finding->summary = text_format(
			"Nothing queues, and %s: %s.",
			judgement->pace ? "a timer sets the pace" : "hardly anything runs", fact);
		break;
	case VERDICT_STOPPED:
	case VERDICT_UNDECIDED:
		finding->summary =
			text_format("The trace cannot tell what ends the waits: %s.", fact);
	}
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
		limit->words = wording_of_limit(flows->graph, limit);
	summarise(flows, judgement, finding);
	if (finding->phases > 1) {
		AUTO(free) char *summary = finding->summary;
		finding->summary = text_format(
			"In phase %u of %u (%.2f to %.2f s): %s", finding->phase, finding->phases,
			to_seconds(finding->from_ns), to_seconds(finding->to_ns), summary);
	}
	notes_add(flows, judgement, finding);
}
