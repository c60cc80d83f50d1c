#include "analyzer/diagnose/verdict.h"

#include "analyzer/diagnose/devices.h"
#include "common/units.h"

/* "About half": of two threads on one lock, each waits a little less than half the time. */
#define SERIALISED_SHARE 0.4
#define DOMINANT_SHARE 0.5
#define PACED_SHARE 0.8

double verdict_share_of(const limit_vector *limits, enum resource resource)
{
	double share = 0;
	VECTOR_EACH(limit, limits)
		share += limit->resource == resource ? limit->share : 0;
	return share;
}

static bool leads_outside(const struct graph *graph, const struct limit *limit)
{
	const struct vertex *on = limit->on == NO_INDEX ? NULL : graph_vertex(graph, limit->on);
	if (limit->resource == RESOURCE_NETWORK)
		return on &&
		       RATIO(on->source->busy_ns, graph->timeline->observed_ns) < DOMINANT_SHARE;
	return limit->resource == RESOURCE_UNKNOWN && on && on->roles & ROLE_EXCLUDED;
}

static void find_contended(const struct flows *flows, const struct flow *flow,
			   struct judgement *judgement)
{
	double highest = SERIALISED_SHARE;
	VECTOR_EACH(member, &flow->members) {
		const struct vertex *group = graph_vertex(flows->graph, *member);
		const struct edge *loop = graph_find_edge(flows->graph, *member, *member);
		if (!loop || !links_join(flows->links, *member, *member))
			continue;
		double share = RATIO(loop->wait_ns + loop->retry_ns, group->life_ns);
		if (share < highest)
			continue;
		highest = share;
		judgement->contended = *member;
		judgement->peers_waiting = share * group->size;
	}
}

/* A server that sleeps over each request also waits for its client; a ticker waits for nobody. */
static bool looks_paced(const struct flows *flows, const struct flow *flow, const struct limit *top)
{
	if (top->resource != RESOURCE_TIMER || top->share < PACED_SHARE)
		return false;
	VECTOR_EACH(index, &flows->links->of[top->vertex].edges_out) {
		const struct edge *edge = &flows->graph->edges.items[*index];
		if (flows->flow_of[edge->to] == flow->number && !edge->idle_ns &&
		    4 * edge->count >= top->count)
			return false;
	}
	return true;
}

struct judgement verdict_judge(const struct flows *flows, const struct flow *flow,
			       const limit_vector *limits)
{
	struct judgement judgement = { .verdict = VERDICT_LIMITED, .contended = NO_INDEX };
	double outside = 0, unexplained = 0;
	VECTOR_EACH(limit, limits) {
		if (leads_outside(flows->graph, limit))
			outside += limit->share;
		else if (limit->resource == RESOURCE_UNKNOWN)
			unexplained += limit->share;
	}
	find_contended(flows, flow, &judgement);
	if (!limits->count || unexplained >= DOMINANT_SHARE)
		judgement.verdict = VERDICT_UNDECIDED;
	else if (flows->is_idle)
		judgement.verdict = VERDICT_UNSATURATED;
	else if (judgement.contended != NO_INDEX)
		judgement.verdict = VERDICT_SERIALISED;
	else if (outside >= DOMINANT_SHARE)
		judgement.verdict = VERDICT_OUTSIDE;
	else
		judgement.looks_paced = looks_paced(flows, flow, &limits->items[0]);
	return judgement;
}
