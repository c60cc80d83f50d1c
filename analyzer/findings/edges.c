/* Divides the edges of a finding's knot by where in the code they wait. */
#include "analyzer/findings/finding.h"
#include "analyzer/waits/places.h"

static uint32_t heaviest_stack(const struct tally *stacks)
{
	const struct tally_entry *best = tally_heaviest(stacks);
	return best ? best->key : NO_INDEX;
}

static void add_part(struct wait *wait, const struct edge_part *part, int sign)
{
	wait->count += sign * part->count;
	wait->open_count += sign * part->open_count;
	wait->wait_ns += sign * part->wait_ns;
	wait->weight_ns += sign * part->weight_ns;
}

/* Parts too light to matter stay together, without a stack. */
static void divide(const struct graph *graph, const struct edge *edge, struct finding *finding)
{
	struct wait rest = { edge, edge->count, edge->open_count, .wait_ns = edge->wait_ns,
			     .weight_ns = edge->weight_ns };
	SCOPED(tally_release) struct tally parts = { 0 };
	VECTOR_EACH(index, &edge->parts)
		tally_add(&parts, *index, graph->parts.items[*index].wait_ns);
	tally_sort(&parts);
	SCOPED(keys_release) struct keys places = { 0 };
	SCOPED(keys_release) struct keys rows = { 0 };
	SCOPED(vector_release) VECTOR(struct wait) waits = { 0 };
	VECTOR_EACH(entry, &parts.entries) {
		const struct edge_part *part = &graph->parts.items[entry->key];
		const struct site *site = &graph->waits->index->sites.items[part->site];
		uint32_t stack = heaviest_stack(&part->stacks);
		struct key key = KEY(places_number(&places, graph->waits->stacks, stack),
				     site->futex, (uintptr_t)site->file);
		struct wait *wait = &rest;
		if (keys_find(&rows, key) != NO_INDEX ||
		    RATIO(part->wait_ns, edge->wait_ns) >= graph->policy->negligible_share) {
			wait = KEYED_ITEM(
				&rows, &waits, key,
				(struct wait){ edge, .where = location_of(graph, site, stack),
					       .waker = location_of(
						       graph, NULL,
						       heaviest_stack(&part->waker_stacks)) });
			add_part(wait, part, 1);
			add_part(&rest, part, -1);
		}
		wait->evidence.sampled_ns += part->sampled_ns;
		wait->evidence.inferred_ns += part->wait_ns - part->sampled_ns;
	}
	VECTOR_EACH(wait, &waits)
		VECTOR_PUSH(&finding->waits, *wait);
	if (rest.count || rest.wait_ns)
		VECTOR_PUSH(&finding->waits, rest);
}

static int heaviest_first(const void *left, const void *right)
{
	const struct wait *a = left, *b = right;
	return COMPARE(b->weight_ns, a->weight_ns) ?: COMPARE(a->edge, b->edge) ?: COMPARE(a->where.site, b->where.site);
}

static void add_evidence(struct finding *finding, const struct evidence *evidence,
			 int64_t waited_ns)
{
	finding->waited_ns += waited_ns;
	finding->evidence.sampled_ns += evidence->sampled_ns;
	finding->evidence.inferred_ns += evidence->inferred_ns;
}

void edges_divide(const struct graph *graph, struct finding *finding)
{
	VECTOR_EACH(index, &finding->edges)
		divide(graph, &graph->edges.items[*index], finding);
	VECTOR_SORT(&finding->waits, heaviest_first);
	VECTOR_EACH(wait, &finding->waits)
		add_evidence(finding, &wait->evidence,
			     wait->wait_ns - (wait->where.frames ? 0 : wait->edge->idle_ns));
	VECTOR_EACH(limit, &finding->limits)
		add_evidence(finding, &limit->evidence, limit->waited_ns);
}
