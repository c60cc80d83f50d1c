/* Puts together the stalls in which one holder does one thing. */
#include "analyzer/requests/tail.h"

enum {
	MOST_CAUSES = 24
};

/* A generated or stripped function's innermost address differs in each sample. */
static void add_functions(struct stacks *stacks, const struct tally *times, struct tally *functions)
{
	VECTOR_EACH(entry, &times->entries) {
		const frame_vector *frames = stacks_outline(stacks, entry->key);
		VECTOR_EACH(frame, frames)
			if (frame->is_named || frame != frames->items)
				tally_add(functions, (uintptr_t)frame->function, entry->sum);
	}
}

/* How much two profiles have in common, from 0 to 1. One that is empty fits any. */
static double likeness(const struct tally *few, const struct tally *many)
{
	double common = 0;
	VECTOR_EACH(entry, &few->entries)
		common += LESSER(RATIO(entry->sum, few->total),
				 RATIO(tally_sum(many, entry->key), many->total));
	return few->total && many->total ? common / (2 - common) : 1;
}

/* The workers of one pool can fall into several groups, by where else they wait. */
static bool are_peers(const struct graph *graph, struct holder a, struct holder b)
{
	return holder_key(a) == holder_key(b) || (a.hold == b.hold && a.hold <= HOLD_RIVAL &&
						  graph_are_namesakes(graph, a.vertex, b.vertex));
}

/* NULL if it is a new one, and there is no room. */
static struct tail_cause *cause_like(struct tail *tail, struct holder holder,
				     const struct tally *functions)
{
	struct tail_cause *best = NULL;
	double most = -1;
	VECTOR_EACH(cause, &tail->causes) {
		double alike = are_peers(tail->graph, cause->holder, holder)
				       ? likeness(functions, &cause->functions)
				       : -1;
		best = alike > most ? cause : best;
		most = GREATER(most, alike);
	}
	/* A rival is in the way whatever it does. */
	if (tail->causes.count == MOST_CAUSES ||
	    (best && (holder.hold != HOLD_WORK || most >= tail->graph->policy->dominant_share)))
		return best;
	VECTOR_PUSH(&tail->causes,
		    (struct tail_cause){ holder,
					 .costs = costs_start(tail->graph, tail->typical.period),
					 .neighbour.vertex = NO_INDEX });
	return VECTOR_LAST(&tail->causes);
}

static void file_stall(struct tail *tail, const struct journey *journey, struct stall *stall)
{
	SCOPED(tally_release) struct tally stacks = { 0 };
	SCOPED(tally_release) struct tally functions = { 0 };
	VECTOR_EACH(step, &journey->steps)
		if (holder_has_step(stall->holder, step))
			holder_add_stacks(tail->graph, step, &stacks);
	add_functions(tail->graph->waits->stacks, &stacks, &functions);
	/* Of a walk that broke off at once, nothing can be said. */
	struct tail_cause *cause =
		stall->held_ns ? cause_like(tail, stall->holder, &functions) : NULL;
	if (!cause)
		return;
	VECTOR_PUSH(&cause->stalls, stall - tail->stalls.items);
	stall->cause = cause - tail->causes.items;
	cause->requests += stall->held_up + stall->like_it;
	cause->excess_ns += stall->excess_ns;
	VECTOR_EACH(entry, &functions.entries)
		tally_add(&cause->functions, entry->key, entry->sum);
	VECTOR_EACH(entry, &stacks.entries)
		tally_add(&cause->stacks, entry->key, entry->sum);
	VECTOR_EACH(step, &journey->steps) {
		if (!holder_has_step(stall->holder, step))
			continue;
		costs_add(&cause->costs, step);
		tally_add(&cause->behind, (step->behind ?: step->origin)->first_alike,
			  interval_ns(step->time));
		tally_add(&cause->hosts, tail->graph->timeline->threads.items[step->thread].host,
			  interval_ns(step->time));
		cause->unread_ns += journey_is_unread(journey, step) ? interval_ns(step->time) : 0;
	}
}

static int costliest_stall_first(const void *left, const void *right, void *stalls)
{
	uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
	const struct stall *all = stalls;
	return COMPARE(all[b].excess_ns, all[a].excess_ns) ?: COMPARE(a, b);
}

static int earliest_stall_first(const void *left, const void *right, void *stalls)
{
	uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
	const struct stall *all = stalls;
	return COMPARE(all[a].time.start_ns, all[b].time.start_ns) ?: COMPARE(a, b);
}

static void settle(struct tail *tail, struct tail_cause *cause)
{
	uint64_t behind_others = 0;
	qsort_r(cause->stalls.items, cause->stalls.count, sizeof(uint32_t), earliest_stall_first,
		tail->stalls.items);
	VECTOR_EACH(index, &cause->stalls) {
		struct stall *stall = &tail->stalls.items[*index];
		stall->cause = cause - tail->causes.items;
		behind_others += stall->held_up > 1 ? stall->held_up : 0;
	}
	cause->queues =
		RATIO(behind_others, cause->requests) >= tail->graph->policy->dominant_share;
	costs_settle(&cause->costs);
}

void causes_find(struct tail *tail, struct walker *walker)
{
	SCOPED(journey_release) struct journey journey = { 0 };
	AUTO(free) uint32_t *order = NEW_ARRAY(uint32_t, tail->stalls.count);
	for (uint32_t i = 0; i < tail->stalls.count; i++)
		order[i] = i;
	qsort_r(order, tail->stalls.count, sizeof(*order), costliest_stall_first,
		tail->stalls.items);
	for (size_t i = 0; i < tail->stalls.count; i++) {
		struct stall *stall = &tail->stalls.items[order[i]];
		journey_walk(&journey, walker, stall->worst);
		file_stall(tail, &journey, stall);
	}
	VECTOR_EACH(entry, &tail->origins.entries) {
		uint32_t cause = tail->stalls.items[entry->key >> 32].cause;
		if (cause != NO_INDEX)
			tally_add(&tail->causes.items[cause].origins, (uint32_t)entry->key,
				  entry->sum);
	}
	causes_rank(tail);
	VECTOR_EACH(cause, &tail->causes)
		settle(tail, cause);
}

void cause_release(struct tail_cause *cause)
{
	free(cause->stalls.items);
	costs_release(&cause->costs);
	tally_release(&cause->stacks);
	tally_release(&cause->functions);
	tally_release(&cause->hosts);
	tally_release(&cause->behind);
	tally_release(&cause->origins);
	tally_release(&cause->neighbour.stacks);
}
