#include "analyzer/diagnose/next_step.h"

#include "analyzer/diagnose/coverage.h"

static char *removal_of(const struct graph *graph, const struct limit *limit, const char *same)
{
	const char *what = limit->resource == RESOURCE_CPU ? NULL : limit->where.call;
	AUTO(free)
	char *change = text_format("%s:%s=0", graph_vertex(graph, limit->vertex)->label,
				   what ?: resource_name(limit->resource));
	AUTO(free) char *word = text_for_shell(change);
	return text_format("whywait report%s%s --what-if %s", same,
			   graph->grouping == GROUPING_NONE ? " --group none" : "", word);
}

struct next_step next_step_after(const struct result *result, const char *same)
{
	const struct finding *finding = &result->findings.items[0];
	const struct input_facts *facts = result->graph->timeline->facts;
	if (finding->verdict == VERDICT_UNDECIDED && facts->lost && facts->recording)
		return (struct next_step){ "To record without loss",
					   text_format(
						   "sudo whywait record --buffer-size %lluM -d 5",
						   coverage_better_buffer_mib(facts)) };
	if (finding->verdict != VERDICT_LIMITED && finding->verdict != VERDICT_SERIALISED)
		return (struct next_step){ "To list every cause of waiting",
					   text_format("whywait latency%s", same) };
	if (finding->is_asked)
		return (struct next_step){ "To check the fix, record again and run",
					   text_copy("whywait diff BEFORE AFTER") };
	/* A wait can be done away with; work seldom can. */
	const struct limit *limit = finding->limits.items;
	if (finding->limits.count && !limit->prediction.withheld && limit->resource != RESOURCE_CPU)
		return (struct next_step){ "To predict the gain of removing the wait",
					   removal_of(result->graph, limit, same) };
	return (struct next_step){ "To see it drawn, with flame graphs",
				   text_format("whywait report%s -o report.html", same) };
}

void next_step_release(struct next_step *step)
{
	free(step->command);
}
