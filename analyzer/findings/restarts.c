/* Finds a server whose workers exit, and which waits a while before it starts new ones. */
#include "analyzer/findings/parts.h"

/* Of the processes that one group started, and that answered requests. */
struct turnover {
	double born, died, requests;
};

static struct turnover turnover_under(const struct graph *graph, uint32_t group)
{
	const struct timeline *timeline = graph->timeline;
	uint32_t parent = graph_process_of(graph, group);
	struct turnover turnover = { 0 };
	VECTOR_EACH(thread, &timeline->threads) {
		if (!thread->traffic || !thread->traffic->requests || thread->process == NO_INDEX ||
		    parent == NO_INDEX ||
		    timeline->processes.items[thread->process].parent != parent)
			continue;
		const struct thread *leader =
			&timeline->threads.items[timeline->processes.items[thread->process].leader];
		turnover.born += thread == leader && leader->born;
		turnover.died += thread == leader && leader->died;
		turnover.requests = GREATER(turnover.requests,
					    leader->died ? (double)thread->traffic->requests : 0);
	}
	return turnover;
}

void restarts_find(struct parts *parts)
{
	VECTOR_EACH(limit, &parts->finding->limits) {
		const struct load *load = census_load(parts->census, limit->item.vertex);
		if (limit->item.resource != RESOURCE_TIMER || !load || load->requests ||
		    limit->share < parts->graph->policy->core_share)
			continue;
		struct turnover turnover = turnover_under(parts->graph, limit->item.vertex);
		if (turnover.born < 2 || turnover.died < 2)
			continue;
		parts_add(parts, CAUSE_RESTART, limit, limit->share, &limit->where)
			->fix.grounds.lifetime_requests = turnover.requests;
	}
}
