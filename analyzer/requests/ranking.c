/* Says which causes of a tail matter, and in what order. */
#include "analyzer/requests/tail.h"

enum {
	MOST_REPORTED = 3,
	LEAST_REQUESTS = 5,
	LEAST_RECURRENCES = 3
};

/* Stalls that recur may matter at a percentile far beyond the 99th. */
#define RARE_SHARE 0.001

/* One long request that merely overlaps with the rest has set nothing off. */
static struct stall *root_of(const struct tail *tail, uint32_t stall)
{
	struct stall *root = &tail->stalls.items[tail->stalls.items[stall].root];
	return root->cause != NO_INDEX && root->held_up > 1 &&
			       (double)root->held_ns >= tail->graph->policy->least_stall_ns
		       ? root
		       : NULL;
}

/* A stall can leave a server in a state that it is slow to get out of. What never happens but in
 * the wake of another cause is that one's doing. */
static void find_leader(struct tail *tail, struct tail_cause *cause)
{
	SCOPED(tally_release) struct tally leaders = { 0 };
	SCOPED(map_release) struct map roots = { 0 };
	VECTOR_EACH(index, &cause->stalls) {
		const struct stall *root = root_of(tail, *index);
		if (!root || root->cause == cause - tail->causes.items)
			continue;
		tally_add(&leaders, root->cause, tail->stalls.items[*index].excess_ns);
		map_set(&roots, root - tail->stalls.items, 0);
	}
	const struct tally_entry *leader = tally_heaviest(&leaders);
	if (roots.count < 2 || cause->holder.hold == HOLD_UNSEEN ||
	    RATIO(leader->sum, cause->excess_ns) < tail->graph->policy->saturated_share)
		return;
	cause->follows = true;
	tail->causes.items[leader->key].brought_ns += cause->excess_ns;
	VECTOR_EACH(index, &cause->stalls) {
		struct stall *root = root_of(tail, *index);
		if (root && root->cause == leader->key)
			root->drained_ns =
				GREATER(root->drained_ns, tail->stalls.items[*index].drained_ns);
	}
}

static int64_t stake_of(const struct tail_cause *cause)
{
	return cause->excess_ns + cause->brought_ns;
}

/* Any machine has a hiccup now and then, and that is no cause to act on. */
static bool matters(const struct tail *tail, const struct tail_cause *cause, int64_t whole_ns)
{
	const struct policy *policy = tail->graph->policy;
	size_t long_ones = 0;
	bool is_grave = false;
	VECTOR_EACH(index, &cause->stalls) {
		double held_ns = (double)tail->stalls.items[*index].held_ns;
		long_ones += held_ns >= GREATER(policy->least_stall_ns, (double)tail->slow_ns);
		is_grave |= held_ns >= GREATER(policy->grave_stall_ns,
					       policy->slow_factor * (double)tail->slow_ns);
	}
	bool sets_p99 = tail->p99_ns > tail->slow_ns && cause->requests >= LEAST_REQUESTS &&
			(cause->stalls.count > 1 || long_ones);
	bool recurs =
		long_ones >= LEAST_RECURRENCES && RATIO(cause->requests, tail->count) >= RARE_SHARE;
	return RATIO(stake_of(cause), whole_ns) >= policy->core_share &&
	       (is_grave || sets_p99 || recurs);
}

/* A few long polls outweigh any stall, but touch fewer requests. */
static bool is_aside(const struct tail_cause *cause, uint64_t most_held)
{
	return cause->holder.hold == HOLD_UNSEEN && cause->requests < 2 * most_held;
}

static int costliest_first(const void *left, const void *right, void *most_held)
{
	const struct tail_cause *a = left, *b = right;
	uint64_t most = *(const uint64_t *)most_held;
	return COMPARE(b->matters, a->matters) ?: COMPARE(is_aside(a, most), is_aside(b, most)) ?: COMPARE(stake_of(b), stake_of(a)) ?: COMPARE(a->stalls.items[0], b->stalls.items[0]);
}

void causes_rank(struct tail *tail)
{
	int64_t explained_ns = tail->excess_ns;
	uint64_t most_held = 0;
	VECTOR_EACH(cause, &tail->causes) {
		find_leader(tail, cause);
		if (cause->holder.hold != HOLD_UNSEEN)
			most_held = GREATER(most_held, cause->requests);
	}
	VECTOR_EACH(cause, &tail->causes)
		explained_ns -= is_aside(cause, most_held) ? cause->excess_ns : 0;
	VECTOR_EACH(cause, &tail->causes) {
		cause->matters = matters(tail, cause, explained_ns ?: tail->excess_ns);
		tail->reported += cause->matters && tail->reported < MOST_REPORTED;
	}
	if (tail->causes.count)
		qsort_r(tail->causes.items, tail->causes.count, sizeof(struct tail_cause),
			costliest_first, &most_held);
}
