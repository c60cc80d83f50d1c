/*
 * The test of pacing: do a sleeper's wake-ups follow a clock of their own, or its previous
 * completion? One with a clock makes up for a long cycle by a short sleep. A sleep between
 * receiving a request and answering it is never pacing, so it also matters who serves whom.
 */
#include <math.h>

#include "analyzer/findings/finding.h"

enum {
	LONGEST_PATTERN = 6
};

/* One sleep, and the time since the one before it began. */
struct cycle {
	double cycle_ns, sleep_ns;
};

typedef VECTOR(struct cycle) cycle_vector;

struct statistics {
	double correlations, weight; /* Of cycle with sleep, weighted by their number. */
	double count, sum, squares;  /* Of the sleeps. */
	uint64_t twins[LONGEST_PATTERN], in_event_loop, woken;
};

static int by_cycle(const void *left, const void *right)
{
	return COMPARE(((const struct cycle *)left)->cycle_ns,
		       ((const struct cycle *)right)->cycle_ns);
}

/* By ranks, since one stall would otherwise decide it. Equal values have no order. */
static double rank_correlation(cycle_vector *cycles)
{
	double middle = ((double)cycles->count - 1) / 2, products = 0, squares[2] = { 0 };
	for (int column = 0; column < 2; column++) {
		VECTOR_SORT(cycles, by_cycle);
		for (size_t first = 0, end = 0; first < cycles->count; first = end) {
			while (end < cycles->count &&
			       cycles->items[end].cycle_ns == cycles->items[first].cycle_ns)
				end++;
			double rank = (double)(first + end - 1) / 2 - middle;
			for (struct cycle *at = cycles->items + first; at < cycles->items + end;
			     at++) {
				products += column ? rank * at->sleep_ns : 0;
				squares[column] += rank * rank;
				*at = (struct cycle){ at->sleep_ns, rank };
			}
		}
	}
	return RATIO(products, sqrt(squares[0] * squares[1]));
}

static void add_cycles(const struct policy *policy, cycle_vector *cycles,
		       struct statistics *statistics)
{
	VECTOR_EACH(cycle, cycles) {
		statistics->count++;
		statistics->sum += cycle->sleep_ns;
		statistics->squares += cycle->sleep_ns * cycle->sleep_ns;
		/* Sleeps that go through a pattern correlate too, but then each has an earlier
		 * twin. */
		for (ptrdiff_t back = 2; back < LONGEST_PATTERN && back <= cycle - cycles->items;
		     back++)
			statistics->twins[back] +=
				2 * fabs(cycle->sleep_ns - cycle[-back].sleep_ns) <
				fabs(cycle->sleep_ns - cycle[-1].sleep_ns);
	}
	/* A short series correlates with itself. */
	if (2.0 * (double)cycles->count < policy->least_repeats)
		return;
	statistics->weight += (double)cycles->count - 1;
	statistics->correlations += ((double)cycles->count - 1) * rank_correlation(cycles);
}

static void observe(const struct path *path, uint32_t thread, struct statistics *statistics)
{
	const struct waits *waits = path->graph->waits;
	const struct track *track = &waits->timeline->threads.items[thread].track;
	SCOPED(vector_release) cycle_vector cycles = { 0 };
	int64_t began_ns = -1;
	bool was_asleep = false;
	for (struct cursor cursor = { 0 }; track_next_wait(track, &cursor);) {
		const struct segment *wait = &cursor.segment;
		const struct activity *activity = waits_activity(waits, thread, &cursor);
		if (wait->start_ns < path->span.start_ns || wait->end_ns > path->span.end_ns)
			continue;
		bool goes_on = was_asleep && wait->flags & SEGMENT_RETRY && activity->in_event_loop;
		was_asleep = activity->kind == WAIT_SLEEP;
		statistics->woken += actor_is_thread(activity->waker) &&
				     dependencies_follow(path->flows->dependencies, activity);
		if (!was_asleep)
			continue;
		if (goes_on && cycles.count) {
			VECTOR_LAST(&cycles)->sleep_ns = (double)(wait->end_ns - began_ns);
			continue;
		}
		if (began_ns >= 0)
			VECTOR_PUSH(&cycles, (struct cycle){ (double)(wait->start_ns - began_ns),
							     (double)segment_ns(wait) });
		statistics->in_event_loop += activity->in_event_loop;
		began_ns = wait->start_ns;
	}
	add_cycles(waits->timeline->policy, &cycles, statistics);
}

struct role {
	bool serves, calls; /* A younger program works with it; or only older ones do. */
};

/* By the sockets: its process makes calls, and answers none. */
static bool is_in_client(const struct graph *graph, uint32_t group)
{
	const struct timeline *timeline = graph->timeline;
	uint32_t process = graph_process_of(graph, group);
	uint64_t calls = 0;
	VECTOR_EACH(thread, &timeline->threads) {
		if (thread->process != process || !thread->traffic)
			continue;
		if (thread->traffic->requests)
			return false;
		calls += thread->traffic->calls;
	}
	return process != NO_INDEX && (double)calls >= graph->policy->least_repeats;
}

static struct role role_of(const struct path *path, uint32_t group)
{
	const struct graph *graph = path->graph;
	if (!(graph_vertex(graph, group)->roles & ROLE_TARGET) && is_in_client(graph, group))
		return (struct role){ .calls = true };
	int64_t own = flows_age_rank(path->flows, group);
	bool serves = false, calls = false, has_caller = false;
	VECTOR_EACH(member, &path->flow->members) {
		int64_t other = own && path->flows->dependencies->of[*member].handoffs
					? flows_age_rank(path->flows, *member)
					: 0;
		serves |= other > own;
		calls |= other && other < own;
		/* The load comes from another machine, or someone blocks on the sleeper's answer.
		 */
		VECTOR_EACH(index, &graph->waits->of_group[*member]) {
			const struct activity *wait = &graph->waits->activities.items[*index];
			has_caller |= (double)wait->count >= graph->policy->least_repeats &&
				      (wait->kind == WAIT_EXTERNAL ||
				       (wait->waker == actor_of_thread(group) &&
					wait->cause.has_rule && !wait->cause.is_idle));
		}
	}
	return (struct role){ serves, calls && !serves && !has_caller };
}

/* By the sockets: it has a request in hand for as long as it sleeps, and each has a sleep or a few.
 */
bool pacing_is_within_requests(const struct census *census, const struct limit *sleep)
{
	const struct policy *policy = census->flows->graph->policy;
	const struct load *load = census_load(census, sleep->item.vertex);
	return load && load->requests &&
	       load->serving >=
		       policy->saturated_share *
			       GREATER(census_threads(census, sleep->wait), sleep->share) &&
	       RATIO(load->requests, sleep->wait->count) >= policy->frequent_share;
}

struct pacing pacing_judge(const struct path *path, const struct census *census,
			   const struct limit *sleep)
{
	if (pacing_is_within_requests(census, sleep))
		return (struct pacing){ sleep, .is_certain = true };
	const struct policy *policy = path->graph->policy;
	const struct vertex *group = graph_vertex(path->graph, sleep->item.vertex);
	struct statistics sums = { 0 };
	VECTOR_EACH(thread, &group->threads)
		observe(path, *thread, &sums);
	double correlation = RATIO(sums.correlations, sums.weight),
	       mean_ns = RATIO(sums.sum, sums.count);
	/* Replies cut an event loop's waits short, so a timer may be older than it looks. */
	bool in_event_loop = 2.0 * (double)sums.in_event_loop >= policy->least_repeats;
	/* Plain sleeps reach the significance once in 160 traces, so certainty takes twice that. */
	double errors = -correlation * sqrt(sums.weight);
	bool makes_up =
		correlation <= -policy->clock_correlation && errors >= policy->clock_significance;
	double spread = RATIO(sqrt(GREATER(RATIO(sums.squares, sums.count) - mean_ns * mean_ns, 0)),
			      mean_ns);
	/* A clock that beats with the kernel's tick has a pattern too, but a faint one. */
	ARRAY_EACH(twins, sums.twins)
		makes_up &= in_event_loop || spread < policy->core_share ||
			    RATIO(*twins, sums.count) < policy->dominant_share;
	bool is_varied = sums.count >= policy->least_repeats && spread > policy->varied_sleep;

	struct role role = role_of(path, sleep->item.vertex);
	bool is_target = group->roles & ROLE_TARGET;

	struct pacing pacing = { sleep, .is_unprompted = RATIO(sums.woken, sleep->count) <
							 policy->frequent_share };
	if (role.serves && (is_target || in_event_loop || !makes_up))
		pacing.is_certain = is_target && !makes_up && !pacing.is_unprompted;
	else if (makes_up && !in_event_loop && errors >= 2 * policy->clock_significance)
		pacing.paces = pacing.is_certain = true;
	else
		pacing.paces =
			makes_up || (in_event_loop && is_varied) || (role.calls && !is_target);
	return pacing;
}
