#include "analyzer/path/costs.h"

#include <math.h>

#include "analyzer/waits/places.h"

/* Steps that are alike in every way. */
struct leaf {
	struct step step;
	int64_t time_ns;
	uint64_t count;
	struct tally cpu_samples;
	int64_t bins[COST_BINS];
};

struct costs costs_start(const struct graph *graph, struct interval period)
{
	return (struct costs){ graph, period, .bin_ns = interval_ns(period) / COST_BINS + 1 };
}

static __attribute__((noinline)) uint32_t find_leaf(struct costs *costs, const struct step *step)
{
	return KEYED_ITEM(&costs->leaf_keys, &costs->leaves,
			  KEY(map_pair(step->vertex, step->on),
			      map_pair(step->resource, step->origin->first_alike),
			      (uintptr_t)step->within),
			  (struct leaf){ .step = *step }) -
	       costs->leaves.items;
}

/* A path goes round the same few kinds of step, so a small cache spares nearly all searches. */
static struct leaf *leaf_of(struct costs *costs, const struct step *step)
{
	uint64_t mixed = (uintptr_t)step->origin + ((uint64_t)step->vertex << 20) + step->resource;
	struct recent_step *recent = &costs->recent[hash_mix(0, mixed) >> (64 - COST_RECENT_BITS)];
	if (recent->origin != step->origin || recent->within != step->within ||
	    recent->vertex != step->vertex || recent->on != step->on ||
	    recent->resource != step->resource)
		*recent = (struct recent_step){
			step->origin, step->within,   step->vertex,
			step->on,     step->resource, find_leaf(costs, step)
		};
	return &costs->leaves.items[recent->leaf];
}

void costs_add(void *context, const struct step *step)
{
	struct costs *costs = context;
	struct leaf *leaf = leaf_of(costs, step);
	leaf->time_ns += interval_ns(step->time);
	leaf->count++;
	int64_t at_ns = step->time.start_ns - costs->period.start_ns,
		end_ns = step->time.end_ns - costs->period.start_ns;
	/* Dividing is slow, and a step is mostly in the bin of the one before. */
	if (at_ns < costs->bin * costs->bin_ns || at_ns >= (costs->bin + 1) * costs->bin_ns)
		costs->bin = at_ns / costs->bin_ns;
	for (int64_t bin = costs->bin; at_ns < end_ns; at_ns = ++bin * costs->bin_ns)
		leaf->bins[bin] += LESSER((bin + 1) * costs->bin_ns, end_ns) - at_ns;
	if (step->resource != RESOURCE_CPU)
		return;
	const struct sample_index *index = costs->graph->waits->index;
	struct range range =
		sample_index_running(index, step->thread, step->time.start_ns, step->time.end_ns);
	for (uint32_t i = range.first; i < range.end; i++)
		tally_add(&leaf->cpu_samples, index->running.items[i].stack, 1);
}

struct item costs_item_of(struct costs *costs, const struct step *step)
{
	const struct waits *waits = costs->graph->waits;
	struct item item = { step->vertex, step->on, step->resource, .place = NO_INDEX };
	/* Copies of one program that were started apart are one rival. */
	if (step->resource == RESOURCE_RUNQUEUE && step->on != NO_INDEX)
		item.on = graph_vertex(costs->graph, step->on)->first_alike;
	/* The clocks cannot tell one way from the other, so all of a wire's time is one item. */
	if (step->resource < RESOURCE_DISK || !step->within ||
	    graph_wire_at(costs->graph, step->on))
		return item;
	item.call = waits_site(waits, step->within)->call;
	item.scope = step->within->place.scope;
	if (step->resource == RESOURCE_TIMER)
		item.place =
			places_number(&costs->places, waits->stacks, step->within->place.stack);
	return item;
}

static uint32_t cost_of(struct costs *costs, struct item item)
{
	return KEYED_ITEM(&costs->item_keys, &costs->items, KEY_OF(item),
			  (struct cost){ .item = item }) -
	       costs->items.items;
}

/* Moves a fraction of what is left of the leaf. */
static void give(struct leaf *leaf, double fraction, struct cost *cost)
{
	int64_t time_ns =
		fraction < 1 ? (int64_t)(fraction * (double)leaf->time_ns) : leaf->time_ns;
	leaf->time_ns -= time_ns;
	cost->time_ns += time_ns;
	tally_add(&cost->origins, leaf->step.origin->first_alike, time_ns);
	for (size_t bin = 0; bin < COST_BINS; bin++) {
		int64_t part_ns = (int64_t)(fraction * (double)leaf->bins[bin]);
		leaf->bins[bin] -= part_ns;
		cost->bins[bin] += part_ns;
	}
}

static void give_rest(struct costs *costs, struct leaf *leaf)
{
	uint32_t index = cost_of(costs, costs_item_of(costs, &leaf->step));
	struct cost *cost = &costs->items.items[index];
	const struct activity *wait = leaf->step.within;
	cost->count += leaf->count;
	VECTOR_EACH(entry, &leaf->cpu_samples.entries)
		if (entry->sum)
			tally_add(&cost->cpu_samples, entry->key, entry->sum);
	if (leaf->step.resource >= RESOURCE_DISK)
		cost->waited_ns += leaf->time_ns;
	if (leaf->step.resource >= RESOURCE_DISK && wait) {
		tally_add(&cost->waits, wait - costs->graph->waits->activities.items,
			  leaf->time_ns);
		if (wait->place.stack != NO_INDEX)
			*(wait->place.is_sampled ? &cost->sampled_ns : &cost->inferred_ns) +=
				leaf->time_ns;
	}
	give(leaf, 1, cost);
}

/* The fraction of what is left of the leaf that lies inside the call. part is of the samples. */
static double take_call(const struct costs *costs, struct leaf *leaf, const struct item *call,
			double part, bool for_good)
{
	const struct waits *waits = costs->graph->waits;
	const struct activity *wait = leaf->step.within;
	if (wait)
		return wait->group == call->vertex && waits_site(waits, wait)->call == call->call &&
		       wait->place.scope == call->scope;
	int64_t inside = 0, total = leaf->cpu_samples.total;
	VECTOR_EACH(entry, &leaf->cpu_samples.entries) {
		if (leaf->step.vertex != call->vertex ||
		    stacks_call(waits->stacks, entry->key) != call->call)
			continue;
		int64_t taken = llround(part * (double)entry->sum);
		inside += taken;
		if (for_good)
			tally_add(&leaf->cpu_samples, entry->key, -taken);
	}
	return RATIO(inside, total);
}

/* The disk is only part of an fdatasync: the rest is the kernel's work, and waking up. */
static void absorb_call(struct costs *costs, struct cost *call)
{
	int64_t left_ns = 0; /* One call may wait for several disks, or in several scopes. */
	VECTOR_EACH(cost, &costs->items)
		if (cost >= call && cost->item.resource == RESOURCE_DISK &&
		    cost->item.vertex == call->item.vertex && cost->item.call == call->item.call)
			left_ns += cost->waited_ns;
	double part = RATIO(call->waited_ns, left_ns), whole_ns = (double)call->time_ns;
	VECTOR_EACH(leaf, &costs->leaves)
		if (leaf->time_ns)
			whole_ns += take_call(costs, leaf, &call->item, part, false) *
				    (double)leaf->time_ns;
	if (RATIO(call->time_ns, whole_ns) < costs->graph->policy->call_device_share)
		return;
	VECTOR_EACH(leaf, &costs->leaves) {
		double inside = leaf->time_ns ? take_call(costs, leaf, &call->item, part, true) : 0;
		if (inside > 0)
			give(leaf, inside, call);
	}
}

/* Interrupts are too short and many to follow on the path, so each group gives up its average. */
static void set_interrupts_apart(struct costs *costs, struct leaf *leaf)
{
	const struct vertex *group = graph_vertex(costs->graph, leaf->step.vertex);
	if (leaf->step.resource != RESOURCE_CPU || leaf->step.within || !group->interrupt_ns)
		return;
	struct item item = costs_item_of(costs, &leaf->step);
	item.is_interrupts = true;
	uint32_t index = cost_of(costs, item);
	give(leaf, LESSER(RATIO(group->interrupt_ns, group->running_ns), 1),
	     &costs->items.items[index]);
}

static int longest_first(const void *left, const void *right)
{
	const struct cost *a = left, *b = right;
	return COMPARE(b->time_ns, a->time_ns) ?: COMPARE(map_pair(a->item.vertex, a->item.on), map_pair(b->item.vertex, b->item.on)) ?: COMPARE(a->item.resource, b->item.resource);
}

/* What one change eases together: a disk in all calls, or the waits for a CPU behind all rivals. */
static uint64_t whole_of(const struct item *item)
{
	return item->resource == RESOURCE_DISK       ? map_pair(item->vertex, item->on)
	       : item->resource == RESOURCE_RUNQUEUE ? map_pair(item->vertex, NO_INDEX)
						     : UINT64_MAX;
}

/* Time on the CPU is not divided, so items that are compete with their sum. */
static void promote_divided(struct costs *costs)
{
	SCOPED(tally_release) struct tally sums = { 0 };
	VECTOR_EACH(cost, &costs->items)
		if (whole_of(&cost->item) != UINT64_MAX)
			tally_add(&sums, whole_of(&cost->item), cost->time_ns);
	const struct tally_entry *most = tally_heaviest(&sums);
	struct cost *first = costs->items.items, *part = first;
	if (!most || most->sum <= first->time_ns)
		return;
	while (whole_of(&part->item) != most->key)
		part++;
	struct cost promoted = *part;
	memmove(first + 1, first, (part - first) * sizeof(promoted));
	*first = promoted;
}

void costs_settle(struct costs *costs)
{
	VECTOR_EACH(leaf, &costs->leaves) {
		costs->total_ns += leaf->time_ns;
		tally_add(&costs->origins, leaf->step.origin->first_alike, leaf->time_ns);
		set_interrupts_apart(costs, leaf);
		if (leaf->step.resource >= RESOURCE_DISK)
			give_rest(costs, leaf);
	}
	double least_ns = costs->graph->policy->negligible_share *
			  costs->graph->policy->call_device_share * (double)costs->total_ns;
	VECTOR_EACH(cost, &costs->items)
		if (cost->item.resource == RESOURCE_DISK && cost->item.call &&
		    (double)cost->time_ns >= least_ns)
			absorb_call(costs, cost);
	VECTOR_EACH(leaf, &costs->leaves)
		if (leaf->time_ns)
			give_rest(costs, leaf);
	VECTOR_SORT(&costs->items, longest_first);
	promote_divided(costs);
}

void costs_release(struct costs *costs)
{
	VECTOR_EACH(cost, &costs->items) {
		tally_release(&cost->origins);
		tally_release(&cost->waits);
		tally_release(&cost->cpu_samples);
	}
	VECTOR_EACH(leaf, &costs->leaves)
		tally_release(&leaf->cpu_samples);
	free(costs->items.items);
	free(costs->leaves.items);
	tally_release(&costs->origins);
	keys_release(&costs->leaf_keys);
	keys_release(&costs->item_keys);
	keys_release(&costs->places);
}
