/* A finding's answer, in a sentence or two. */
#include "analyzer/findings/services.h"
#include "analyzer/report/words/fixes.h"
#include "analyzer/report/words/hosts.h"
#include "analyzer/report/words/stuck.h"

#define RUNNER_UP_SHARE 0.25

static char *summarise_refusal(const struct result *result)
{
	const struct timeline *timeline = result->graph->timeline;
	const struct input_facts *facts = timeline->facts;
	if (result->refusal == REFUSAL_LOST)
		return text_format("Too much was lost to tell: %s events, against %s kept.",
				   show_count(facts->lost).text, show_count(facts->events).text);
	if (result->refusal == REFUSAL_FEW_EVENTS)
		return text_format("Too few events to tell: %s context switch%s in %s.",
				   show_count(facts->switches).text,
				   facts->switches == 1 ? "" : "es",
				   show_duration(timeline->observed_ns).text);
	if (result->refusal == REFUSAL_NO_WAKEUPS)
		return text_copy(
			"The trace has no wake-ups, so it cannot tell who waits for whom.");
	if (result->refusal == REFUSAL_NOT_SEEN)
		return text_copy("No thread in the scope was seen in this stretch of time.");
	if (timeline->trust.reason != REASON_NO_SWITCHES)
		return text_copy("The trace is not whole, so it cannot tell how long threads ran "
				 "or waited, or for whom.");
	if (facts->wakeups)
		return text_copy("The trace has wake-ups but no context switches, so it cannot "
				 "tell how long threads ran or waited.");
	return text_copy("The trace has no scheduler events at all. Others, such as CPU samples, "
			 "do not show what threads wait for.");
}

static void mention_shares(const struct graph *graph, const struct finding *finding, char **text)
{
	const struct limit *top = finding->limits.items;
	double others = 0;
	VECTOR_EACH(limit, &finding->limits)
		if (limit != top && top->item.resource == RESOURCE_DISK &&
		    limit->item.vertex == top->item.vertex && limit->item.on == top->item.on)
			others += limit->share;
	text_append(text, " (%.0f%% of the time", 100 * top->share);
	if (others >= NOTABLE_SHARE)
		text_append(text, ", %.0f%% with its other calls", 100 * (top->share + others));
	text_append(text, ")");
	if (finding->limits.count < 2 || top[1].share < RUNNER_UP_SHARE)
		return;
	AUTO(free) char *words = words_limit(graph, top + 1);
	bool same = top[1].item.vertex == top->item.vertex;
	text_append(text, ", then %s%s%s (%.0f%%)", same ? "" : label_of(graph, top[1].item.vertex),
		    same ? "" : " ", words, 100 * top[1].share);
}

static char *describe_saturation(const struct timeline *timeline, const struct source *device,
				 const char *group, const char *call)
{
	if (device->wire) {
		AUTO(free) char *name = words_wire(timeline, device->wire);
		return text_format("The bandwidth of %s is used up; %s waits for it%s%s", name,
				   group, call ? " in " : "", call ?: "");
	}
	char *text = text_format("%s %s is saturated",
				 device->kind == KIND_DISK ? "Disk" : "Network interface",
				 device->label);
	if (device->kind != KIND_DISK)
		text_append(&text, " at %.1f Mbit/s",
			    8e3 * RATIO(device->bytes, timeline->observed_ns));
	text_append(&text, "; %s waits for it%s%s", group, call ? " in " : "", call ?: "");
	return text;
}

static char *summarise_limited(const struct graph *graph, const struct finding *finding)
{
	const struct limit *top = finding->limits.items;
	const struct source *device =
		top->item.on == NO_INDEX ? NULL : graph_vertex(graph, top->item.on)->source;
	const char *group = label_of(graph, top->item.vertex);
	AUTO(free) char *words = words_limit(graph, top);
	char *text;
	if (top->share < graph->policy->leading_share)
		text = text_format("No one thing is the limit; the largest is %s %s", group, words);
	else if (device && timeline_saturates(graph->timeline, device))
		text = describe_saturation(graph->timeline, device, group, top->where.call);
	else if (top->wait && top->wait->kind == WAIT_KERNEL_TIMER)
		text = text_format("The limit is a delay in the kernel: %s is %s", group, words);
	else
		text = text_format("The limit is %s, %s", group, words);
	mention_shares(graph, finding, &text);
	if (finding->neighbour.vertex != NO_INDEX)
		text_append(&text, "; %s, which is no part of it, gives %s %.0f%% of its load",
			    label_of(graph, finding->neighbour.vertex),
			    label_of(graph, top->item.on), 100 * finding->neighbour.share);
	AUTO(free) char *victims = words_list(graph, &finding->victims, 3);
	if (finding->victims.count)
		text_append(&text, "; %s %s only waiting for it", victims,
			    words_list_is_one(graph, &finding->victims) ? "is" : "are");
	text_append(&text, ".");
	return text;
}

static char *summarise_path(const struct result *result, const struct finding *finding)
{
	const struct graph *graph = result->graph;
	const char *calm =
		result->services->leads ? "Between the stalls nothing queues" : "Nothing queues";
	if (finding->lead)
		return finding->lead->kind == FIX_SETTING
			       ? remedy_trouble(graph, finding->lead)
			       : workers_trouble(graph, finding, finding->lead);
	if (finding->verdict == VERDICT_UNSATURATED && finding->stop.stuck.count)
		return text_copy("Hardly anything runs, and calls have gone unanswered. That may "
				 "be a hang.");
	const struct pacing *pacing = &finding->pacing;
	const struct limit *cited = pacing->paces ? pacing->sleep : finding->limits.items;
	AUTO(free) char *words = words_limit(graph, cited);
	AUTO(free)
	char *fact = text_format("%s is %s (%.0f%% of the time)",
				 label_of(graph, cited->item.vertex), words, 100 * cited->share);
	switch (finding->verdict) {
	case VERDICT_LIMITED:
	case VERDICT_SERIALISED:
		return summarise_limited(graph, finding);
	case VERDICT_OUTSIDE:
		if (limit_awaits_clients(cited))
			return text_format("%s. It is waiting for load, so it has room for more.",
					   fact);
		if (words_wait_for_peer(finding))
			return text_format("%s. The limit is on that machine, or on the way to it, "
					   "and the recording does not reach there.",
					   fact);
		return text_format("%s. If the other side is a client, the program is waiting for "
				   "load; if it is a backend, that is the limit.",
				   fact);
	case VERDICT_UNSATURATED:
		if (!pacing->paces)
			return text_format("%s, and hardly anything runs: %s.", calm, fact);
		return text_format("%s, and a timer %s the pace: %s.", calm,
				   pacing->is_certain ? "sets" : "seems to set", fact);
	case VERDICT_STOPPED:
	case VERDICT_UNDECIDED:
		break;
	}
	return text_format("The trace cannot tell what ends the waits: %s.", fact);
}

char *words_summary(const struct result *result, const struct finding *finding)
{
	if (result->refusal)
		return summarise_refusal(result);
	if (finding->verdict == VERDICT_STOPPED)
		return stuck_summary(result->graph, finding);
	if (!finding->limits.count)
		return text_copy(finding->members.count
					 ? "These threads never ran while the recorder could see."
					 : "Nothing is at work: every thread in the scope is idle "
					   "or blocked.");
	AUTO(free) char *text = summarise_path(result, finding);
	if (finding->phases < 2)
		return TAKE(text);
	return text_format("In phase %u of %u (%.2f to %.2f s): %s", finding->phase,
			   finding->phases, to_seconds(finding->span.start_ns),
			   to_seconds(finding->span.end_ns), text);
}
