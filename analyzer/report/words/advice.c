/* What to change, what that is worth, and which command to run next. */
#include "analyzer/findings/services.h"
#include "analyzer/report/words/hosts.h"
#include "analyzer/report/words/stuck.h"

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
	if (finding->stop.stuck.count)
		return stuck_advice(result, &finding->stop);
	if (finding->fixes.count)
		return words_fix(result, finding, finding->lead ?: finding->fixes.items);
	switch (finding->verdict) {
	case VERDICT_LIMITED:
	case VERDICT_SERIALISED:
	case VERDICT_STOPPED:
		break;
	case VERDICT_OUTSIDE:
		if (limit_awaits_clients(top))
			return text_copy("Put more load on it, or record its clients too.");
		if (words_wait_for_peer(finding))
			return words_record_peer(result->graph->timeline,
						 words_wait_for_peer(finding)->peer);
		return text_copy("Record the other side, or put more load on this one.");
	case VERDICT_UNSATURATED:
		return text_copy(top ? "If it is not meant to wait like this, that is the limit; "
				       "otherwise record it under more load."
				     : "Record while it is under load. If it was, it may be stuck: "
				       "a trace cannot tell a deadlock from having nothing to do.");
	case VERDICT_UNDECIDED:
		return advice_for_refusal(result);
	}
	return NULL;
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
		[WITHHELD_DISK_SPEED] = "it depends on how fast the data can be written",
		[WITHHELD_BATCHING] =
			"a trace cannot show whether one sync would serve several workers",
		[WITHHELD_OTHER_FLOW] = "that group has no part in this finding",
		[WITHHELD_NEVER_STEADY] = "the trace does not show the workers at a steady pace",
		[WITHHELD_LATENCY] = "this is a part of a request's time, and not of throughput",
		[WITHHELD_MINOR] = "only the leading items are replayed; ask with --what-if",
	};
	return reasons[withheld];
}

static char *answer_staffing(const struct result *result, const struct finding *finding)
{
	const struct fix *fix = &finding->staffed;
	if (fix->withheld)
		return text_format("No gain is predicted: %s.", words_withheld(fix->withheld));
	AUTO(free) char *change = words_fix(result, finding, fix);
	AUTO(free) char *gain = words_gain(fix);
	const char *reason = fix->kind == FIX_NARROW_LOCK ? ": it does not queue at one"
							  : ": their number is not what limits it";
	return text_format("You asked: %s That gives %s%s.", change, gain,
			   !fix->limit && fix->estimate.gain == 1 ? reason : "");
}

char *words_outlook(const struct result *result, const struct finding *finding)
{
	const struct graph *graph = result->graph;
	if (finding->is_staffed)
		return answer_staffing(result, finding);
	if (!finding->limits.count)
		return NULL;
	const struct limit *top = finding->limits.items;
	const struct prediction *prediction =
		finding->is_asked ? &finding->asked : &top->prediction;
	if (prediction->withheld)
		return text_format("No gain is predicted: %s.",
				   words_withheld(prediction->withheld));
	char *text = text_format("%s gives x%.2f",
				 finding->is_asked ? "The change that you asked about"
						   : "Halving the first item",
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

static struct next_step step_for_workers(const struct graph *graph, const struct finding *finding,
					 const char *same)
{
	AUTO(free)
	char *question = text_format("%s=%.0f", graph_vertex(graph, finding->lead->vertex)->label,
				     2 * finding->lead->workers);
	AUTO(free) char *word = text_for_shell(question);
	return (struct next_step){
		"To predict the gain of another number",
		text_format("whywait report%s%s --what-if-workers %s", same,
			    graph->grouping == GROUPING_NONE ? " --group none" : "", word)
	};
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
	const struct activity *outside = words_wait_for_peer(finding);
	if (outside)
		return (struct next_step){
			"To follow the wait onto the other machine, record both over ssh",
			words_command_with_peer(graph->timeline, outside->peer)
		};
	if (result->services->leads && result->services->news->endpoint)
		return (struct next_step){ "To see the slowest requests step by step",
					   text_format("whywait requests%s", same) };
	if (finding->verdict > VERDICT_SERIALISED)
		return (struct next_step){ "To list every cause of waiting",
					   text_format("whywait latency%s", same) };
	if (finding->is_asked || finding->is_staffed ||
	    (finding->lead && finding->lead->kind != FIX_MORE_WORKERS))
		return (struct next_step){ "To check the fix, record again and run",
					   text_copy("whywait diff BEFORE AFTER") };
	if (finding->lead)
		return step_for_workers(graph, finding, same);
	/* A wait can be done away with; work seldom can. */
	const struct limit *top = finding->limits.items;
	if (top->prediction.withheld || top->item.resource == RESOURCE_CPU)
		return (struct next_step){ "To see it drawn, with flame graphs",
					   text_format("whywait report%s -o report.html", same) };
	AUTO(free)
	char *change = text_format("%s:%s=0", graph_vertex(graph, top->item.vertex)->label,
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
