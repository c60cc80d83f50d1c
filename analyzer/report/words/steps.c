/* Single waits, stalls and legs of requests, in a few words each. */
#include "analyzer/report/words/tails.h"

char *words_wait(const struct activity *wait, const struct location *where)
{
	AUTO(free) char *call = words_call(where);
	const char *cause = wait->cause.has_rule ? wait->cause.words : NULL;
	if (!call)
		return cause ? text_copy(cause) : NULL;
	return cause && !strstr(call, cause) ? text_format("%s (%s)", call, cause) : TAKE(call);
}

char *words_stall(const struct graph *graph, const struct listed_stall *stall)
{
	const struct limit *limit = stall->cause->limits.items;
	AUTO(free) char *words = words_limit(graph, limit);
	return text_format("%s %s", graph_vertex(graph, limit->item.vertex)->label, words);
}

char *words_leg_holder(const struct graph *graph, const struct leg *leg)
{
	const struct vertex *group = graph_vertex(graph, leg->limit.item.vertex);
	return group->spans_hosts ? timeline_name_on(graph->timeline, leg->host, group->name)
				  : text_copy(group->title);
}

char *words_leg(const struct graph *graph, const struct leg *leg)
{
	AUTO(free) char *holder = words_leg_holder(graph, leg);
	AUTO(free)
	char *doing = leg_is_idle(leg)
			      ? text_copy("idle; the trace cannot tell what the request waits for")
			      : words_limit(graph, &leg->limit);
	const struct activity *wait = leg->waiting.wait;
	return wait ? text_format("%s waits for %s, which is %s", label_of(graph, wait->group),
				  holder, doing)
		    : text_format("%s is %s", holder, doing);
}
