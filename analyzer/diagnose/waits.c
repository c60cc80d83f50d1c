#include "analyzer/diagnose/waits.h"

#include "analyzer/diagnose/location.h"
#include "common/units.h"

/* Sites with less of their edge than this are reported together, without a stack. */
#define OWN_LINE_SHARE 0.03

static uint32_t heaviest_stack(const struct tally *stacks)
{
	const struct tally_entry *best = tally_heaviest(stacks);
	return best ? best->key : NO_INDEX;
}

static void move_part(const struct edge_part *part, struct wait *rest, struct wait *wait)
{
	wait->count = part->count;
	wait->open_count = part->open_count;
	wait->wait_ns = part->wait_ns;
	wait->weight_ns = part->weight_ns;
	rest->count -= part->count;
	rest->open_count -= part->open_count;
	rest->wait_ns -= part->wait_ns;
	rest->weight_ns -= part->weight_ns;
}

static void divide(const struct graph *graph, const struct edge *edge, struct finding *finding)
{
	struct wait rest = { .edge = edge,
			     .count = edge->count,
			     .open_count = edge->open_count,
			     .wait_ns = edge->wait_ns,
			     .weight_ns = edge->weight_ns };
	VECTOR_EACH(index, &edge->parts) {
		const struct edge_part *part = &graph->parts.items[*index];
		struct wait wait = { .edge = edge };
		bool stands_alone = RATIO(part->wait_ns, edge->wait_ns) >= OWN_LINE_SHARE;
		struct evidence *evidence = stands_alone ? &wait.evidence : &rest.evidence;
		evidence->sampled_ns += part->sampled_ns;
		evidence->inferred_ns += part->wait_ns - part->sampled_ns;
		if (!stands_alone)
			continue;
		move_part(part, &rest, &wait);
		wait.where = location_of(graph, &graph->sightings->sites.items[part->site],
					 heaviest_stack(&part->stacks));
		wait.waker = location_of(graph, NULL, heaviest_stack(&part->waker_stacks));
		VECTOR_PUSH(&finding->waits, wait);
	}
	if (rest.count || rest.wait_ns)
		VECTOR_PUSH(&finding->waits, rest);
}

static int heaviest_first(const void *left, const void *right)
{
	const struct wait *a = left, *b = right;
	return COMPARE(b->weight_ns, a->weight_ns)
		       ?: COMPARE(a->edge, b->edge) ?: COMPARE(a->where.site, b->where.site);
}

static void add_evidence(struct finding *finding, const struct evidence *evidence,
			 int64_t waited_ns)
{
	finding->waited_ns += waited_ns;
	finding->evidence.sampled_ns += evidence->sampled_ns;
	finding->evidence.inferred_ns += evidence->inferred_ns;
}

static void sum_evidence(struct finding *finding)
{
	VECTOR_EACH(wait, &finding->waits)
		add_evidence(finding, &wait->evidence,
			     wait->wait_ns - (wait->where.frames ? 0 : wait->edge->idle_ns));
	VECTOR_EACH(limit, &finding->limits)
		add_evidence(finding, &limit->evidence, limit->waited_ns);
}

void waits_list(const struct graph *graph, struct finding *finding)
{
	VECTOR_EACH(index, &finding->edges)
		divide(graph, &graph->edges.items[*index], finding);
	VECTOR_SORT(&finding->waits, heaviest_first);
	sum_evidence(finding);
}
