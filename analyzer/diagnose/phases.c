#include "analyzer/diagnose/phases.h"

#include "common/units.h"

enum {
	CANDIDATES = 8,
	/* More than this is a rhythm, which one finding describes better. */
	MOST_PHASES = 4
};
/* As shares of the path: what a change of leader must explain, and the shortest phase. */
#define CHANGE_COST 0.08
#define LEAST_PHASE 0.15
/* A leader has this many times the share in its phase that it has in the next. */
#define CONTRAST 2.5

struct run {
	size_t first, end, leader;
};

typedef VECTOR(struct run) run_vector;

/* Gives each bin the leader that, overall, explains most of the path with fewest changes. */
static void choose_leaders(const struct ledger *ledger, size_t candidates, size_t *leaders)
{
	double cost = CHANGE_COST * (double)period_ns(ledger->span), scores[CANDIDATES] = { 0 };
	uint8_t came_from[LEDGER_BINS][CANDIDATES] = { 0 };
	size_t best = 0;
	for (size_t bin = 0; bin < LEDGER_BINS; bin++) {
		double changed = scores[best] - cost;
		for (size_t i = 0; i < candidates; i++) {
			came_from[bin][i] = scores[i] >= changed ? i : best;
			scores[i] = GREATER(scores[i], changed) +
				    (double)ledger->accounts.items[i].bins[bin];
		}
		for (size_t i = 0; i < candidates; i++)
			best = scores[i] > scores[best] ? i : best;
	}
	for (size_t bin = LEDGER_BINS; bin--; best = came_from[bin][best])
		leaders[bin] = best;
}

static struct period period_of(const struct ledger *ledger, const struct run *run)
{
	int64_t width_ns = period_ns(ledger->period) / LEDGER_BINS + 1,
		origin_ns = ledger->period.from_ns;
	return (struct period){
		GREATER(origin_ns + (int64_t)run->first * width_ns, ledger->span.from_ns),
		LESSER(origin_ns + (int64_t)run->end * width_ns, ledger->span.to_ns)
	};
}

static double share_in(const struct ledger *ledger, const struct run *run, size_t account)
{
	int64_t time_ns = 0;
	for (size_t bin = run->first; bin < run->end; bin++)
		time_ns += ledger->accounts.items[account].bins[bin];
	return RATIO(time_ns, period_ns(period_of(ledger, run)));
}

static bool is_short(const struct ledger *ledger, const struct run *run)
{
	return RATIO(period_ns(period_of(ledger, run)), period_ns(ledger->span)) < LEAST_PHASE;
}

static bool differ(const struct ledger *ledger, const struct run *a, const struct run *b)
{
	return share_in(ledger, a, a->leader) > CONTRAST * share_in(ledger, b, a->leader) ||
	       share_in(ledger, b, b->leader) > CONTRAST * share_in(ledger, a, b->leader);
}

static void append_run(const struct ledger *ledger, run_vector *runs, struct run run)
{
	struct run *last = runs->count ? VECTOR_LAST(runs) : NULL;
	if (last && is_short(ledger, last) && !is_short(ledger, &run))
		last->leader = run.leader;
	if (last &&
	    (last->leader == run.leader || is_short(ledger, &run) || !differ(ledger, last, &run)))
		last->end = run.end;
	else
		VECTOR_PUSH(runs, run);
}

void phases_find(const struct ledger *ledger, period_vector *phases)
{
	size_t leaders[LEDGER_BINS];
	if (ledger->accounts.count < 2)
		return;
	choose_leaders(ledger, LESSER(ledger->accounts.count, CANDIDATES), leaders);
	SCOPED(vector_release) run_vector runs = { 0 };
	size_t changes = 0;
	for (size_t first = 0, end = 1; end <= LEDGER_BINS; end++) {
		if (end < LEDGER_BINS && leaders[end] == leaders[first])
			continue;
		append_run(ledger, &runs, (struct run){ first, end, leaders[first] });
		first = end;
		changes++;
	}
	if (runs.count >= 2 && changes <= MOST_PHASES)
		VECTOR_EACH(run, &runs)
			VECTOR_PUSH(phases, period_of(ledger, run));
}
