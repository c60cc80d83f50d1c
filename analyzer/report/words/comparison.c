/* What changed between two recordings. */
#include "analyzer/report/words/tails.h"

static char *name_bottleneck(const struct comparison *comparison, enum side side)
{
	const struct limit_change *top = comparison->bottlenecks[side];
	if (!top)
		return text_copy(comparison->results[side]->findings.items[0].verdict ==
						 VERDICT_STOPPED
					 ? "a standstill"
					 : "none, as nothing is saturated");
	AUTO(free) char *words = words_limit(top->graph, top->limit);
	return text_format("%s %s", top->group, words);
}

char *words_comparison(const struct comparison *comparison)
{
	if (comparison->shift == SHIFT_UNKNOWN)
		return text_format(
			"Whether the bottleneck changed is not known: the %s trace has no answer.",
			comparison->results[BEFORE]->findings.items[0].verdict == VERDICT_UNDECIDED
				? "first"
				: "second");
	AUTO(free) char *was = name_bottleneck(comparison, BEFORE);
	AUTO(free) char *is = name_bottleneck(comparison, AFTER);
	if (comparison->shift == SHIFT_MOVED)
		return text_format("The bottleneck changed. It was %s; now it is %s.", was, is);
	if (strcmp(was, is) == 0)
		return text_format("The bottleneck is the same: %s.", is);
	return text_format("The bottleneck is the same: %s, level with %s.", is, was);
}

char *words_latency_change(const struct service_change *change)
{
	const struct tail *was = &change->services[BEFORE]->tail,
			  *is = &change->services[AFTER]->tail;
	AUTO(free) char *name = words_service(change->services[AFTER]);
	return text_format("Latency of %s: p50 from %s to %s, p99 from %s to %s.", name,
			   show_duration(was->p50_ns).text, show_duration(is->p50_ns).text,
			   show_duration(was->p99_ns).text, show_duration(is->p99_ns).text);
}

char *words_throughput_change(enum yardstick yardstick, const struct throughput_change *change)
{
	if (!yardstick)
		return text_copy(
			"Throughput is not measured: the two have no progress point (whywait.h), "
			"server or hand-offs in common.");
	double ratio = change->per_second[AFTER] / change->per_second[BEFORE];
	AUTO(free)
	char *rates =
		text_format("from %s to %s a second", show_rate(change->per_second[BEFORE]).text,
			    show_rate(change->per_second[AFTER]).text);
	if (yardstick == YARDSTICK_PROGRESS)
		return text_format("Measured throughput: x%.2f ('%s' %s).", ratio, change->name,
				   rates);
	return text_format("Throughput: about x%.2f, going by %s %s (%s). If the change batches "
			   "work, that misleads.",
			   ratio,
			   yardstick == YARDSTICK_REQUESTS ? "the requests to"
							   : "how often work is handed to",
			   change->name, rates);
}
