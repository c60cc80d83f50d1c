#include "analyzer/path/costs.h"

enum {
	CANDIDATES = 8,
	/* More than this is a rhythm, which one finding describes better. */
	MOST_PHASES = 4
};
struct search {
	const struct costs *costs;
	const struct policy *policy;
	struct interval span;
};

struct run {
	size_t first, end, leader;
};

typedef VECTOR(struct run) run_vector;

/* Gives each bin the leader that, overall, explains most of the path with fewest changes. */
static void choose_leaders(const struct search *search, size_t candidates, size_t *leaders)
{
	double cost = search->policy->least_phase / 2 * (double)interval_ns(search->span),
	       scores[CANDIDATES] = { 0 };
	uint8_t came_from[COST_BINS][CANDIDATES] = { 0 };
	size_t best = 0;
	for (size_t bin = 0; bin < COST_BINS; bin++) {
		double changed = scores[best] - cost;
		for (size_t i = 0; i < candidates; i++) {
			came_from[bin][i] = scores[i] >= changed ? i : best;
			scores[i] = GREATER(scores[i], changed) +
				    (double)search->costs->items.items[i].bins[bin];
		}
		for (size_t i = 0; i < candidates; i++)
			best = scores[i] > scores[best] ? i : best;
	}
	for (size_t bin = COST_BINS; bin--; best = came_from[bin][best])
		leaders[bin] = best;
}

static struct interval period_of(const struct search *search, const struct run *run)
{
	int64_t width_ns = search->costs->bin_ns, origin_ns = search->costs->period.start_ns;
	return (struct interval){
		GREATER(origin_ns + (int64_t)run->first * width_ns, search->span.start_ns),
		LESSER(origin_ns + (int64_t)run->end * width_ns, search->span.end_ns)
	};
}

static double share_in(const struct search *search, const struct run *run, size_t item)
{
	int64_t time_ns = 0;
	for (size_t bin = run->first; bin < run->end; bin++)
		time_ns += search->costs->items.items[item].bins[bin];
	return RATIO(time_ns, interval_ns(period_of(search, run)));
}

static bool is_short(const struct search *search, const struct run *run)
{
	return RATIO(interval_ns(period_of(search, run)), interval_ns(search->span)) <
	       search->policy->least_phase;
}

static bool differ(const struct search *search, const struct run *a, const struct run *b)
{
	return share_in(search, a, a->leader) >
		       search->policy->phase_contrast * share_in(search, b, a->leader) ||
	       share_in(search, b, b->leader) >
		       search->policy->phase_contrast * share_in(search, a, b->leader);
}

static void append_run(const struct search *search, run_vector *runs, struct run run)
{
	struct run *last = runs->count ? VECTOR_LAST(runs) : NULL;
	if (last && is_short(search, last) && !is_short(search, &run))
		last->leader = run.leader;
	if (last &&
	    (last->leader == run.leader || is_short(search, &run) || !differ(search, last, &run)))
		last->end = run.end;
	else
		VECTOR_PUSH(runs, run);
}

/* Looks for the instant with most of one item before it, and most of another after it. */
struct change_search {
	struct costs *costs;
	const struct item *before, *after;
	int64_t lead_ns, best_lead_ns; /* Of the later item, from some instant on. */
	int64_t best_ns;
};

static void weigh_step(void *context, const struct step *step)
{
	struct change_search *search = context;
	struct item item = costs_item_of(search->costs, step);
	search->lead_ns +=
		(items_are_equal(&item, search->after) - items_are_equal(&item, search->before)) *
		interval_ns(step->time);
	if (search->lead_ns > search->best_lead_ns) {
		search->best_lead_ns = search->lead_ns;
		search->best_ns = step->time.start_ns;
	}
}

/* The bins place a change only to within one of them, which may hold thousands of waits. */
static int64_t time_change(struct costs *costs, struct walker *walker, const struct flow *flow,
			   const struct run *later, int64_t rough_ns)
{
	struct change_search search = { costs, &costs->items.items[later[-1].leader].item,
					&costs->items.items[later->leader].item,
					.best_ns = rough_ns };
	walk_flow(walker, flow,
		  (struct interval){ rough_ns - costs->bin_ns, rough_ns + costs->bin_ns },
		  (struct visitor){ weigh_step, &search });
	return search.best_ns;
}

static run_vector find_runs(const struct search *search)
{
	size_t leaders[COST_BINS];
	choose_leaders(search, LESSER(search->costs->items.count, CANDIDATES), leaders);
	run_vector runs = { 0 };
	size_t changes = 0;
	for (size_t first = 0, end = 1; end <= COST_BINS; end++) {
		if (end < COST_BINS && leaders[end] == leaders[first])
			continue;
		append_run(search, &runs, (struct run){ first, end, leaders[first] });
		first = end;
		changes++;
	}
	if (runs.count < 2 || changes > MOST_PHASES)
		runs.count = 0;
	return runs;
}

interval_vector phases_find(struct costs *costs, struct walker *walker, const struct flow *flow,
			    struct interval span)
{
	const struct search *search = &(struct search){ costs, costs->graph->policy, span };
	interval_vector phases = { 0 };
	if (costs->items.count < 2)
		return phases;
	SCOPED(vector_release) run_vector runs = find_runs(search);
	VECTOR_EACH(run, &runs) {
		struct interval period = period_of(search, run);
		struct interval *earlier = phases.count ? VECTOR_LAST(&phases) : NULL;
		if (earlier && LESSER(interval_ns(*earlier), interval_ns(period)) > costs->bin_ns)
			earlier->end_ns = period.start_ns =
				time_change(costs, walker, flow, run, period.start_ns);
		VECTOR_PUSH(&phases, period);
	}
	return phases;
}
