#include "analyzer/hosts/align.h"

#include <string.h>

/* Going well past a bound gets through a narrow space in fewer steps. It must stay below 2. */
#define OVERSHOOT 1.9

enum {
	DRIFT_SWEEPS = 2000,
	MOST_CORRECTIONS = 5000,
	/* Of the search for cycles, in all corrections together. They take about a second. */
	MOST_STEPS = 500 * 1000 * 1000,
	/* What rounding to whole nanoseconds can add to a pair's error. */
	ROUNDING_NS = 2,
};

/* One direction of a pair. offset[from] - offset[to] may be no more than its length. */
struct arc {
	uint32_t from, to;
	const struct bounds *bounds;
	double slack_ns, length_ns;
};

struct solver {
	struct alignment *alignment;
	VECTOR(struct arc) arcs;
	struct drifts *drifts; /* Of each pair. */
};

static void solver_release(struct solver *solver)
{
	free(solver->arcs.items);
	free(solver->drifts);
}

static void measure_arcs(struct solver *solver, double slack_ns)
{
	const struct clock *clocks = solver->alignment->clocks;
	VECTOR_EACH(arc, &solver->arcs)
		arc->length_ns = arc->slack_ns + slack_ns +
				 bounds_least_delay(arc->bounds, clocks[arc->from].drift,
						    clocks[arc->to].drift);
}

/*
 * Bellman and Ford's search. via gets the arc that leads to each host. Returns a host on a cycle
 * whose length is below 0, or NO_INDEX.
 */
static uint32_t relax(const struct solver *solver, double *distances, uint32_t *via)
{
	size_t hosts = solver->alignment->hosts;
	uint32_t changed = NO_INDEX;
	for (size_t round = 0; round <= hosts; round++) {
		changed = NO_INDEX;
		VECTOR_EACH(arc, &solver->arcs) {
			if (distances[arc->from] + arc->length_ns >= distances[arc->to] - 0.01)
				continue;
			distances[arc->to] = distances[arc->from] + arc->length_ns;
			via[changed = arc->to] = arc - solver->arcs.items;
		}
		if (changed == NO_INDEX)
			return NO_INDEX;
	}
	for (size_t step = 0; step < hosts; step++)
		changed = solver->arcs.items[via[changed]].from;
	return changed;
}

static uint32_t find_contradiction(struct solver *solver, double slack_ns, uint32_t *via)
{
	AUTO(free) double *distances = NEW_ARRAY(double, solver->alignment->hosts);
	measure_arcs(solver, slack_ns);
	return relax(solver, distances, via);
}

static double width_of(const struct drifts *range)
{
	return range->high - range->low + 1e-9;
}

/* Taking 0 wherever it fits would be a bias, which adds up along a chain of hosts. */
static double wanted_drift(const struct drifts *range)
{
	bool says_little = width_of(range) > MOST_DRIFT / 2;
	return says_little && range->low <= 0 && range->high >= 0 ? 0
								  : (range->low + range->high) / 2;
}

/* Prim's tree of the pairs with the narrowest ranges. Without cycles, that is the answer. */
static void spread_drifts(struct solver *solver)
{
	struct alignment *alignment = solver->alignment;
	AUTO(free) bool *is_set = NEW_ARRAY(bool, alignment->hosts);
	is_set[0] = true;
	alignment->clocks[0].drift = 0;
	for (;;) {
		size_t best = SIZE_MAX;
		for (size_t i = 0; i < alignment->pair_count; i++) {
			const uint32_t *hosts = alignment->pairs[i].hosts;
			if (is_set[hosts[0]] != is_set[hosts[1]] &&
			    (best == SIZE_MAX ||
			     width_of(&solver->drifts[i]) < width_of(&solver->drifts[best])))
				best = i;
		}
		if (best == SIZE_MAX)
			return;
		const uint32_t *hosts = alignment->pairs[best].hosts;
		int next = is_set[hosts[0]];
		alignment->clocks[hosts[next]].drift =
			alignment->clocks[hosts[!next]].drift +
			(next ? 1 : -1) * wanted_drift(&solver->drifts[best]);
		is_set[hosts[next]] = true;
	}
}

/* Least squares, in which a pair counts more the narrower its range of drifts is. */
static void fit_drifts(struct solver *solver)
{
	struct alignment *alignment = solver->alignment;
	struct clock *clocks = alignment->clocks;
	AUTO(free) double *pulls = NEW_ARRAY(double, 2 * alignment->hosts);
	double *weights = pulls + alignment->hosts;
	spread_drifts(solver);
	for (int sweep = 0; sweep < DRIFT_SWEEPS; sweep++) {
		for (size_t i = 0; i < alignment->pair_count; i++) {
			const uint32_t *hosts = alignment->pairs[i].hosts;
			const struct drifts *range = &solver->drifts[i];
			double weight = 1 / (width_of(range) * width_of(range));
			double miss = wanted_drift(range) -
				      (clocks[hosts[1]].drift - clocks[hosts[0]].drift);
			pulls[hosts[0]] -= weight * miss;
			pulls[hosts[1]] += weight * miss;
			weights[hosts[0]] += weight;
			weights[hosts[1]] += weight;
		}
		for (size_t host = 0; host < alignment->hosts; host++) {
			clocks[host].drift += pulls[host] / weights[host] / 2;
			pulls[host] = weights[host] = 0;
		}
	}
}

/* A cycle's length changes in line with the drifts. This moves them until it is above 0. */
static bool correct_drifts(struct solver *solver, uint32_t start, const uint32_t *via)
{
	struct alignment *alignment = solver->alignment;
	struct clock *clocks = alignment->clocks;
	AUTO(free) double *slopes = NEW_ARRAY(double, alignment->hosts);
	double length_ns = 0, norm = 0;
	uint32_t host = start;
	do {
		const struct arc *arc = &solver->arcs.items[via[host]];
		const struct bound *tightest = bounds_tightest(arc->bounds, clocks[arc->from].drift,
							       clocks[arc->to].drift);
		slopes[arc->to] += (double)tightest->to_ns;
		slopes[arc->from] -= (double)tightest->from_ns;
		length_ns += arc->length_ns;
		host = arc->from;
	} while (host != start);
	for (host = 0; host < alignment->hosts; host++)
		norm += slopes[host] * slopes[host];
	for (host = 0; norm > 0 && host < alignment->hosts; host++) {
		double drift = clocks[host].drift +
			       (ROUNDING_NS - OVERSHOOT * length_ns) * slopes[host] / norm;
		clocks[host].drift = fmax(-MOST_DRIFT, fmin(drift, MOST_DRIFT));
	}
	return norm > 0;
}

static void count_drifts_from_first(struct alignment *alignment)
{
	double first = alignment->clocks[0].drift;
	for (size_t host = 0; host < alignment->hosts; host++)
		alignment->clocks[host].drift =
			(alignment->clocks[host].drift - first) / (1 + first);
}

static bool search_drifts(struct solver *solver, uint32_t *via)
{
	fit_drifts(solver);
	size_t affordable = MOST_STEPS / (solver->alignment->hosts * solver->arcs.count + 1);
	for (size_t round = 0; round < LESSER(affordable, MOST_CORRECTIONS); round++) {
		uint32_t host = find_contradiction(solver, 0, via);
		if (host == NO_INDEX)
			return true;
		if (!correct_drifts(solver, host, via))
			break;
	}
	return false;
}

/* Returns the slack that each arc needs beyond its own. */
static double choose_drifts(struct solver *solver)
{
	struct alignment *alignment = solver->alignment;
	AUTO(free) uint32_t *via = NEW_ARRAY(uint32_t, alignment->hosts);
	if (find_contradiction(solver, 0, via) == NO_INDEX)
		return 0;
	if (!search_drifts(solver, via))
		fit_drifts(solver);
	count_drifts_from_first(alignment);
	double slack_ns = 0;
	while (find_contradiction(solver, slack_ns, via) != NO_INDEX)
		slack_ns = slack_ns * 1.5 + 1;
	return slack_ns;
}

/* Floyd and Warshall's search. The caller frees the matrix. */
static double *all_distances(const struct solver *solver)
{
	size_t hosts = solver->alignment->hosts;
	double *distances = NEW_ARRAY(double, hosts *hosts);
	for (size_t i = 0; i < hosts * hosts; i++)
		distances[i] = i / hosts == i % hosts ? 0 : INFINITY;
	VECTOR_EACH(arc, &solver->arcs)
		distances[arc->from * hosts + arc->to] = arc->length_ns;
	for (size_t via = 0; via < hosts; via++)
		for (size_t from = 0; from < hosts; from++)
			for (size_t to = 0; to < hosts; to++) {
				double way =
					distances[from * hosts + via] + distances[via * hosts + to];
				if (from != to && way < distances[from * hosts + to])
					distances[from * hosts + to] = way;
			}
	return distances;
}

/* The distances from a host fit all bounds, as do those to it, and so does the mean of them all. */
static void choose_offsets(struct solver *solver)
{
	size_t hosts = solver->alignment->hosts;
	AUTO(free) double *distances = all_distances(solver);
	double first_ns = 0;
	for (size_t host = 0; host < hosts; host++) {
		double sum_ns = 0;
		for (size_t other = 0; other < hosts; other++)
			sum_ns += distances[host * hosts + other] - distances[other * hosts + host];
		double offset_ns = sum_ns / (double)(2 * hosts);
		first_ns = host ? first_ns : offset_ns;
		solver->alignment->clocks[host].offset_ns = llround(offset_ns - first_ns);
	}
}

static void solver_start(struct solver *solver, struct alignment *alignment)
{
	solver->alignment = alignment;
	solver->drifts = NEW_ARRAY(struct drifts, alignment->pair_count);
	for (size_t i = 0; i < alignment->pair_count; i++) {
		struct clock_pair *pair = &alignment->pairs[i];
		solver->drifts[i] = bounds_drifts(pair->bounds[0], pair->bounds[1]);
		double misfit_ns = solver->drifts[i].room_ns >= 0
					   ? 0
					   : -bounds_least_delay(pair->bounds[0], 0, 0) -
						     bounds_least_delay(pair->bounds[1], 0, 0);
		pair->misfit_ns = llround(ceil(misfit_ns));
		for (int side = 0; side < 2; side++)
			if (pair->bounds[side]->points.count)
				VECTOR_PUSH(&solver->arcs,
					    (struct arc){ pair->hosts[side], pair->hosts[!side],
							  pair->bounds[side],
							  (double)pair->misfit_ns / 2, 0 });
	}
}

void align_clocks(struct alignment *alignment)
{
	SCOPED(solver_release) struct solver solver = { 0 };
	solver_start(&solver, alignment);
	memset(alignment->clocks, 0, alignment->hosts * sizeof(struct clock));
	double slack_ns = choose_drifts(&solver);
	alignment->misfit_ns = slack_ns > ROUNDING_NS ? llround(slack_ns) : 0;
	/* With this, no rounding leaves a cycle below 0. */
	measure_arcs(&solver, slack_ns + 1);
	choose_offsets(&solver);
}

/* How far ahead of the sender's chosen clock the receiver's can be. It is most at one end. */
static double most_lead_ns(const struct alignment *alignment, const struct arc *arc,
			   struct drifts range, int64_t duration_ns)
{
	const struct clock *from = &alignment->clocks[arc->from], *to = &alignment->clocks[arc->to];
	double most_ns = 0;
	for (int at_end = 0; at_end < 2; at_end++) {
		int64_t shared_ns = at_end ? duration_ns : 0;
		double latest_ns = bounds_latest(arc->bounds, range.low, range.high,
						 (double)clock_to_own(from, shared_ns));
		most_ns = fmax(most_ns,
			       (double)(to->offset_ns - shared_ns) + latest_ns * (1 + to->drift));
	}
	return most_ns + ROUNDING_NS;
}

void align_errors(struct alignment *alignment, int64_t duration_ns)
{
	SCOPED(solver_release) struct solver solver = { 0 };
	solver_start(&solver, alignment);
	struct arc *arc = solver.arcs.items;
	for (size_t i = 0; arc && i < alignment->pair_count; i++) {
		const struct clock_pair *pair = &alignment->pairs[i];
		struct drifts range = solver.drifts[i];
		/* A clock that jumped was on either side of the line. A round trip hides a part. */
		double jump_ns = (double)(pair->misfit_ns + alignment->misfit_ns * 4);
		jump_ns += jump_ns ? (double)pair->round_trip_ns : 0;
		for (int side = 0; side < 2; side++) {
			if (pair->bounds[side]->points.count) {
				arc->length_ns =
					most_lead_ns(alignment, arc, range, duration_ns) + jump_ns;
				arc++;
			}
			range = (struct drifts){ 1 / (1 + range.high) - 1, 1 / (1 + range.low) - 1,
						 range.room_ns };
		}
	}
	AUTO(free) double *distances = all_distances(&solver);
	for (size_t host = 0; host < alignment->hosts; host++)
		alignment->clocks[host].error_ns =
			llround(ceil(fmax(distances[host], distances[host * alignment->hosts])));
}
