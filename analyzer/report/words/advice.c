/* What to change, what that is worth, and which command to run next. */
#include "analyzer/report/words/words.h"

/* "worker at slow_lookup (cache.c:69)", where the code is known. */
static char *name_culprit(const struct graph *graph, const struct limit *limit)
{
	bool is_known = limit->where.own_frame && limit->where.own_frame->is_named &&
			(limit->wait || limit->hot.items[0].share >= graph->policy->dominant_share);
	AUTO(free)
	char *place =
		is_known ? words_trail(&limit->where, limit->where.own_frame->line ? 1 : 3) : NULL;
	return text_format("%s%s%s", label_of(graph, limit->item.vertex), place ? " at " : "",
			   place ?: "");
}

static char *advice_for_timer(const struct graph *graph, const struct finding *finding,
			      const char *culprit)
{
	const struct activity *wait = finding->limits.items[0].wait;
	AUTO(free) char *callers = words_list(graph, &finding->victims, 2);
	if (wait->kind == WAIT_POLL)
		return text_copy("Wake it when there is work, instead of letting it poll.");
	if (wait->flags & SEGMENT_BY_PACKET)
		return text_copy(
			"Stalls of up to 40 ms are Nagle's algorithm meeting a delayed ACK: set "
			"TCP_NODELAY on the sender, or write each message at once. Those of 200 ms "
			"or more are packets sent again: look for loss, or a full accept queue.");
	if (wait->kind == WAIT_KERNEL_TIMER)
		return text_format("The program did not ask for this wait: find what in %s makes "
				   "the kernel impose it.",
				   culprit);
	if (wait->in_event_loop && finding->pacing.sleep && finding->victims.count &&
	    finding->limits.items[0].share >= graph->policy->dominant_share)
		return text_format(
			"Keep more requests in flight, or shorten the sleep: %s can take others "
			"meanwhile, so look for a pool or a cap on connections in %s.",
			culprit, callers);
	return text_format("Shorten the sleep in %s, or let others work meanwhile.", culprit);
}

static char *advice_for_limit(const struct result *result, const struct finding *finding)
{
	const struct graph *graph = result->graph;
	const struct limit *top = finding->limits.items;
	AUTO(free) char *culprit = name_culprit(graph, top);
	switch (top->item.resource) {
	case RESOURCE_CPU:
		if (top->item.is_interrupts)
			return text_format("Steer interrupts away from the CPUs of %s.", culprit);
		return text_format("Make %s do less, or %s.", culprit,
				   result->cpus_are_full ? "add CPUs"
							 : "spread its work over more CPUs");
	case RESOURCE_RUNQUEUE:
		return text_format("Give %s a CPU of its own, or lower its rival's priority.",
				   culprit);
	case RESOURCE_THROTTLED:
		return text_copy("Raise the cgroup's CPU quota; nr_throttled in its cpu.stat "
				 "confirms this.");
	case RESOURCE_WAKEUP:
		return text_copy(
			"Hand work over in larger batches, so that threads wake less often.");
	case RESOURCE_DISK:
		if (top->item.call && strcmp(top->cause ?: "", "disk.sync") == 0)
			return text_format("Call %s less often, by batching, or use a faster disk.",
					   top->item.call);
		return text_copy(
			"Make fewer or larger requests, overlap them, or use a faster disk.");
	case RESOURCE_NETWORK:
		return text_copy("Send less, or raise the interface's speed or rate limit.");
	case RESOURCE_TIMER:
		return top->wait ? advice_for_timer(graph, finding, culprit) : NULL;
	case RESOURCE_UNKNOWN:
		break;
	}
	return NULL;
}

static char *advice_for_queue(const struct graph *graph, const struct finding *finding)
{
	AUTO(free) char *culprit = name_culprit(graph, finding->limits.items);
	const struct frame *own = finding->queue.where.own_frame;
	AUTO(free)
	char *place = own && own->is_named ? words_trail(&finding->queue.where, 1) : NULL;
	return text_format(
		"Move the %s of %s out from under the lock%s%s%s, or split it.",
		finding->limits.items[0].wait ? "wait" : "work", culprit,
		finding->queue.wait->cause.kind == WAIT_LOCK ? "" : " or queue that they share",
		place ? ", taken at " : "", place ?: "");
}

static char *advice_for_refusal(const struct result *result)
{
	const struct timeline *timeline = result->graph->timeline;
	if (result->refusal == REFUSAL_LOST)
		return text_format("Record again with a larger %s.",
				   words_better_buffer_mib(timeline->facts) ? "--buffer-size"
									    : "buffer");
	if (result->refusal == REFUSAL_NOT_SEEN)
		return text_copy("Choose other threads with -p, --comm or --all, or record again.");
	return words_how_to_capture(timeline);
}

char *words_advice(const struct result *result, const struct finding *finding)
{
	const struct limit *top = finding->limits.items;
	switch (finding->verdict) {
	case VERDICT_LIMITED:
		break;
	case VERDICT_SERIALISED:
		return advice_for_queue(result->graph, finding);
	case VERDICT_OUTSIDE:
		return text_copy("Record the other side, or put more load on this one.");
	case VERDICT_UNSATURATED:
		return text_copy(top ? "If it is not meant to wait like this, that is the limit; "
				       "otherwise record it under more load."
				     : "Record while it is under load. If it was, it may be stuck: "
				       "a trace cannot tell a deadlock from having nothing to do.");
	case VERDICT_STOPPED:
		if (finding->stop.locks)
			return text_copy(finding->stop.locks > 1
						 ? "Find who holds each lock, and take them in one "
						   "order everywhere."
						 : "Find who holds the lock, and what that thread "
						   "is waiting for.");
		return text_copy("If there was still work to do, see where each one waits. If not, "
				 "nothing is wrong.");
	case VERDICT_UNDECIDED:
		return advice_for_refusal(result);
	}
	if (top->item.resource <= RESOURCE_WAKEUP &&
	    top->item.vertex == finding->falsely_woken.vertex)
		return text_copy("Wake only as many threads as there is work for.");
	if (finding->neighbour.vertex != NO_INDEX)
		return text_format("Throttle %s, or move one of them to another device.",
				   label_of(result->graph, finding->neighbour.vertex));
	return top->share >= result->graph->policy->leading_share
		       ? advice_for_limit(result, finding)
		       : NULL;
}

const char *words_withheld(enum withheld withheld)
{
	static const char *const reasons[] = {
		[WITHHELD_PACED] = "the load sets the pace, so nothing would go faster",
		[WITHHELD_UNDECIDED] = "the trace does not show what ends the waits",
		[WITHHELD_OUTSIDE] = "it depends on the other side, which is not in the trace",
		[WITHHELD_LOST] = "too many events were lost",
		[WITHHELD_BUSY_PARTNER] = "it meets another busy thread, which may be a wall",
		[WITHHELD_UNEXPLAINED] = "the trace does not show what ends these waits",
		[WITHHELD_POLLING] =
			"this looks like polling, and shorter sleeps would only poll more often",
		[WITHHELD_MINOR] = "only the leading items are replayed; ask with --what-if",
	};
	return reasons[withheld];
}

char *words_outlook(const struct graph *graph, const struct finding *finding)
{
	if (!finding->limits.count)
		return NULL;
	const struct limit *top = finding->limits.items;
	const struct prediction *prediction =
		finding->is_asked ? &finding->asked : &top->prediction;
	if (prediction->withheld)
		return text_format("No gain is predicted: %s.",
				   words_withheld(prediction->withheld));
	char *text =
		text_format("%s gives x%.2f",
			    finding->is_asked ? "The change that you asked about" : "Halving it",
			    prediction->gain);
	if (finding->phases > 1)
		text_append(&text, " over the whole run (x%.2f in this phase)",
			    prediction->phase_gain);
	AUTO(free)
	char *wall = words_limit(
		graph, &(struct limit){
			       .item = { .on = NO_INDEX, .resource = prediction->wall_resource } });
	if (prediction->wall == NO_INDEX)
		text_append(&text, "%s.",
			    prediction->is_cut_short ? "; the next wall is the number of CPUs"
						     : "");
	else if (!prediction->is_cut_short && prediction->wall == top->item.vertex &&
		 prediction->wall_resource == top->item.resource)
		text_append(&text, ", and it is still the limit.");
	else
		text_append(&text, "; the next wall is %s %s.", label_of(graph, prediction->wall),
			    wall);
	return text;
}

struct next_step words_next_step(const struct result *result, const char *same)
{
	const struct finding *finding = result->findings.items;
	const struct graph *graph = result->graph;
	unsigned long long buffer_mib = words_better_buffer_mib(graph->timeline->facts);
	if (finding->verdict == VERDICT_UNDECIDED && graph->timeline->facts->lost && buffer_mib)
		return (struct next_step){
			"To record without loss",
			text_format("sudo whywait record --buffer-size %lluM -d 5", buffer_mib)
		};
	if (result->refusal == REFUSAL_UNUSABLE)
		return (struct next_step){ 0 };
	if (finding->verdict > VERDICT_SERIALISED)
		return (struct next_step){ "To list every cause of waiting",
					   text_format("whywait latency%s", same) };
	if (finding->is_asked)
		return (struct next_step){ "To check the fix, record again and run",
					   text_copy("whywait diff BEFORE AFTER") };
	/* A wait can be done away with; work seldom can. */
	const struct limit *top = finding->limits.items;
	if (top->prediction.withheld || top->item.resource == RESOURCE_CPU)
		return (struct next_step){ "To see it drawn, with flame graphs",
					   text_format("whywait report%s -o report.html", same) };
	AUTO(free)
	char *change = text_format("%s:%s=0", label_of(graph, top->item.vertex),
				   top->item.call ?: resource_name(top->item.resource));
	AUTO(free) char *word = text_for_shell(change);
	return (struct next_step){
		"To predict the gain of removing the wait",
		text_format("whywait report%s%s --what-if %s", same,
			    graph->grouping == GROUPING_NONE ? " --group none" : "", word)
	};
}

void next_step_release(struct next_step *step)
{
	free(step->command);
}
