#include "analyzer/diagnose/notes.h"

#include "analyzer/diagnose/devices.h"
#include "analyzer/diagnose/gaps.h"
#include "analyzer/diagnose/steps.h"
#include "analyzer/diagnose/wording.h"
#include "common/units.h"

#define CPUS_FULL 0.90
#define NEIGHBOUR_SHARE 0.5
/* Below this, the device is not the whole of a call. */
#define DEVICE_SHARE 0.85

#define NOTE(finding, ...) VECTOR_PUSH(&(finding)->notes, text_format(__VA_ARGS__))

uint32_t notes_find_neighbour(const struct flows *flows, const struct limit *limit,
			      double *share_out)
{
	const struct graph *graph = flows->graph;
	if (!wording_device_of(graph, limit))
		return NO_INDEX;
	SCOPED(tally_release) struct tally bytes = { 0 };
	VECTOR_EACH(work, &graph->timeline->work)
		if (graph->vertex_of_source[work->source] == limit->on)
			tally_add(&bytes, graph->vertex_of_thread[work->thread],
				  (int64_t)work->bytes);
	const struct tally_entry *most = tally_heaviest(&bytes);
	/* A kernel thread may be writing back the flow's own data. */
	if (!most || most->key == NO_INDEX || !links_admit(graph_vertex(graph, most->key)) ||
	    flows->flow_of[most->key] == flows->flow_of[limit->vertex])
		return NO_INDEX;
	*share_out = RATIO(most->sum, bytes.total);
	return *share_out >= NEIGHBOUR_SHARE ? most->key : NO_INDEX;
}

static void note_devices(const struct graph *graph, struct finding *finding)
{
	SCOPED(map_release) struct map described = { 0 };
	VECTOR_EACH(limit, &finding->limits) {
		const struct source *device = wording_device_of(graph, limit);
		if (!device || limit->share < NOTABLE_SHARE ||
		    map_get(&described, limit->on) != NO_INDEX)
			continue;
		map_set(&described, limit->on, 0);
		VECTOR_PUSH(&finding->notes, device_describe(graph->timeline, device));
		double waited = RATIO(limit->waited_ns, limit->time_ns);
		if (limit->where.call && waited < DEVICE_SHARE)
			text_append(
				VECTOR_LAST(&finding->notes),
				" It is %.0f%% of %s; the rest is the kernel's work and waking up.",
				100 * waited, limit->where.call);
	}
}

static void note_habits(const struct graph *graph, const struct judgement *judgement,
			struct finding *finding)
{
	if (judgement->poller != NO_INDEX)
		NOTE(finding,
		     "%s is likely polling: %s times a second it wakes on a timer and does next to "
		     "nothing. A trace cannot show what for.",
		     graph_vertex(graph, judgement->poller)->label,
		     show_count((uint64_t)judgement->poll_rate).text);
	else if (finding->limits.items[0].resource == RESOURCE_TIMER &&
		 judgement->verdict == VERDICT_LIMITED)
		NOTE(finding, "A trace cannot tell a sleep that holds work up from one that sets "
			      "the pace. If this one is a rate limit, nothing here is saturated.");
	if (judgement->falsely_woken != NO_INDEX)
		NOTE(finding,
		     "%.0f%% of the wake-ups of %s are likely false: it does next to nothing, and "
		     "waits again.",
		     100 * judgement->false_share,
		     graph_vertex(graph, judgement->falsely_woken)->label);
}

static void note_marks(const struct graph *graph, struct finding *finding)
{
	const struct progress_rate *progress = &finding->progress;
	if (progress->per_second)
		NOTE(finding, "Progress: '%s' %s times a second.", progress->name,
		     show_rate(progress->per_second).text);
	VECTOR_EACH(member, &finding->members) {
		const struct vertex *group = graph_vertex(graph, *member);
		uint64_t false_wakings = 0;
		VECTOR_EACH(thread, &group->threads)
			false_wakings += graph->timeline->threads.items[*thread].false_wakings;
		if (false_wakings)
			NOTE(finding, "%s marked %s wake-up%s as false.", group->label,
			     show_count(false_wakings).text, plural(false_wakings));
	}
}

static char *advice_for_limit(const struct flows *flows, const struct limit *top)
{
	const char *group = graph_vertex(flows->graph, top->vertex)->label;
	double share = 0;
	uint32_t neighbour = notes_find_neighbour(flows, top, &share);
	if (neighbour != NO_INDEX)
		return text_format("Throttle %s, or move one of them to another device.",
				   graph_vertex(flows->graph, neighbour)->label);
	switch (top->resource) {
	case RESOURCE_CPU:
		if (top->is_interrupts)
			return text_format("Steer interrupts away from the CPUs of %s.", group);
		return text_format("Make %s do less, or spread its work over more CPUs.", group);
	case RESOURCE_RUNQUEUE:
		return text_format("Give %s a CPU of its own, or lower its rival's priority.",
				   group);
	case RESOURCE_THROTTLED:
		return text_copy("Raise the cgroup's CPU quota; nr_throttled in its cpu.stat "
				 "confirms this.");
	case RESOURCE_WAKEUP:
		return text_copy(
			"Hand work over in larger batches, so that threads wake less often.");
	case RESOURCE_DISK:
		if (top->where.call && strstr(top->where.call, "sync"))
			return text_format("Call %s less often, by batching, or use a faster disk.",
					   top->where.call);
		return text_copy(
			"Make fewer or larger requests, overlap them, or use a faster disk.");
	case RESOURCE_NETWORK:
		return text_copy("Send less, or raise the link's speed or rate limit.");
	case RESOURCE_TIMER:
		return text_format("Shorten the sleep in %s, or let others work meanwhile.", group);
	case RESOURCE_UNKNOWN:
		break;
	}
	return NULL;
}

static char *advice_for(const struct flows *flows, const struct judgement *judgement,
			const struct limit *top)
{
	switch (judgement->verdict) {
	case VERDICT_LIMITED:
	case VERDICT_STOPPED:
		break;
	case VERDICT_SERIALISED:
		return text_copy(
			"Move that out from under the lock or queue that they share, or split it.");
	case VERDICT_OUTSIDE:
		return text_copy("Record the other side, or put more load on this one.");
	case VERDICT_UNSATURATED:
		return text_copy("If it is not meant to wait like this, that is the limit; "
				 "otherwise record it under more load.");
	case VERDICT_UNDECIDED:
		return gaps_advice(flows->graph->timeline->facts);
	}
	if (top->resource <= RESOURCE_WAKEUP && top->vertex == judgement->falsely_woken)
		return text_copy("Wake only as many threads as there is work for.");
	if (top->resource == RESOURCE_TIMER && top->vertex == judgement->poller)
		return text_copy("Wake it when there is work, instead of letting it poll.");
	return top->share >= STANDS_OUT_SHARE ? advice_for_limit(flows, top) : NULL;
}

static char *words_for_wall(const struct graph *graph, const struct prediction *prediction)
{
	if (prediction->wall == NO_INDEX)
		return prediction->is_cut_short ? text_copy("the number of CPUs") : NULL;
	struct limit wall = { .resource = prediction->wall_resource, .on = NO_INDEX };
	AUTO(free) char *words = wording_of_limit(graph, &wall);
	return text_format("%s %s", graph_vertex(graph, prediction->wall)->label, words);
}

static char *outlook_of(const struct graph *graph, const char *premise,
			const struct finding *finding, const struct prediction *prediction,
			bool wall_is_itself)
{
	if (prediction->withheld)
		return text_format("No gain is predicted: %s.", prediction->withheld);
	char *text = text_format("%s gives x%.2f", premise, prediction->gain);
	if (finding->phases > 1)
		text_append(&text, " over the whole run (x%.2f in this phase)",
			    prediction->phase_gain);
	AUTO(free) char *wall = words_for_wall(graph, prediction);
	if (wall_is_itself)
		text_append(&text, ", and it is still the limit.");
	else
		text_append(&text, "%s%s.", wall ? "; the next wall is " : "", wall ?: "");
	return text;
}

void notes_add_outlook(const struct graph *graph, struct finding *finding)
{
	if (!finding->limits.count)
		return;
	const struct limit *top = &finding->limits.items[0];
	const struct prediction *halved = &top->prediction;
	bool is_itself = !halved->is_cut_short && halved->wall == top->vertex &&
			 halved->wall_resource == top->resource;
	if (finding->is_asked)
		finding->outlook = outlook_of(graph, "The change that you asked about", finding,
					      &finding->asked, false);
	else
		finding->outlook = outlook_of(graph, "Halving it", finding, halved, is_itself);
}

void notes_add(const struct flows *flows, const struct judgement *judgement,
	       struct finding *finding)
{
	const struct graph *graph = flows->graph;
	const struct timeline *timeline = graph->timeline;
	const struct limit *top = &finding->limits.items[0];
	steps_add_notes(graph, finding);
	note_marks(graph, finding);
	note_devices(graph, finding);
	note_habits(graph, judgement, finding);
	if (top->resource == RESOURCE_DISK && top->where.call && strstr(top->where.call, "sync") &&
	    finding->members.count > 1 && !top->prediction.withheld)
		NOTE(finding, "If one sync serves several requests, the gain will differ: a replay "
			      "cannot see batching.");
	if (!graph->sightings->samples->all.count && timeline->facts->recording)
		NOTE(finding, "The recording has no stacks, so it cannot name the code.");
	if (RATIO(timeline->cpu_busy_ns, timeline->observed_ns) >=
		    CPUS_FULL * timeline->facts->cpus &&
	    timeline->facts->cpus > 1)
		NOTE(finding, "Every CPU is busy, so more threads will not help.");
	finding->advice = advice_for(flows, judgement, top);
}
