#include "analyzer/diagnose/verdict.h"

#include <math.h>

#include "analyzer/diagnose/habits.h"
#include "common/units.h"

/* "About half": of two threads on one lock, each waits a little less than half the time. */
#define SERIALISED_SHARE 0.4
#define DOMINANT_SHARE 0.5
#define FLAT_OUT_SHARE 0.8
#define PACED_SHARE 0.8
/* A fixed sleep varies by far less than this share of its length. */
#define VARIED_SLEEP 0.5
/* Near saturation, little of the path is left for the sleep that sets the pace. */
#define LEAST_PACE_SHARE 0.25
#define SCHEDULE_DRIFT 0.8
#define HABIT_SHARE 0.5
#define POLLING_SHARE 0.8
#define POLLER_PATH_SHARE 0.1
enum {
	LEAST_FOR_A_HABIT = 20,
	LEAST_POLLS_A_SECOND = 20
};

static bool leads_outside(const struct graph *graph, const struct limit *limit)
{
	const struct vertex *on = limit->on == NO_INDEX ? NULL : graph_vertex(graph, limit->on);
	if (limit->resource == RESOURCE_NETWORK)
		return on &&
		       RATIO(on->source->busy_ns, graph->timeline->observed_ns) < DOMINANT_SHARE;
	return limit->resource == RESOURCE_UNKNOWN && on && on->roles & ROLE_EXCLUDED;
}

static void weigh_contention(const struct ledger *ledger, uint32_t vertex,
			     const struct habits *habits, struct judgement *judgement)
{
	double waiting = RATIO(habits->peer_wait_ns, period_ns(ledger->span));
	if (!links_join(ledger->flows->links, vertex, vertex) ||
	    waiting < judgement->peers_waiting ||
	    RATIO(habits->peer_wait_ns, habits->life_ns) < SERIALISED_SHARE)
		return;
	judgement->contended = vertex;
	judgement->peers_waiting = waiting;
}

static void weigh_wakings(uint32_t vertex, const struct habits *habits, struct judgement *judgement)
{
	double share = RATIO(habits->false_wakings, habits->wakings);
	/* One wake-up for each piece of work that a waker does is a reply, however short. */
	if (habits->false_wakings < GREATER(LEAST_FOR_A_HABIT, 2 * habits->waker_waits) ||
	    share < GREATER(HABIT_SHARE, judgement->false_share))
		return;
	judgement->falsely_woken = vertex;
	judgement->false_share = share;
}

/*
 * One that keeps a schedule sleeps less after longer work, and makes up for a late alarm. The sum
 * of two periods then varies less than their difference; after plain sleeps it varies as much.
 */
static bool keeps_a_schedule(const struct habits *habits)
{
	double count = habits->period_sums.count;
	return (double)habits->made_up > count / 2 + sqrt(count) &&
	       spread_width(&habits->period_sums) <
		       SCHEDULE_DRIFT * spread_width(&habits->period_steps);
}

/* A rate limiter sleeps for as long as is left: at random, or so as to keep its period steady. */
static bool keeps_a_rate(const struct habits *habits, const struct limit *top)
{
	const struct spread *lengths = &habits->sleep_lengths;
	if (lengths->count < LEAST_FOR_A_HABIT)
		return false;
	bool is_varied = spread_width(lengths) > VARIED_SLEEP * lengths->sum / lengths->count;
	const char *call = top->where.call ?: "";
	/* One with a backlog would never wait for anyone, nor leave an event loop to time out. */
	bool has_no_backlog = 4 * habits->wakings >= habits->sleeps || strstr(call, "poll") ||
			      strstr(call, "select");
	return (is_varied && has_no_backlog) || keeps_a_schedule(habits) ||
	       (habits->sleep_periods.count >= LEAST_FOR_A_HABIT &&
		spread_width(lengths) > 2 * spread_width(&habits->sleep_periods));
}

static void weigh_sleeps(const struct ledger *ledger, const struct limit *sleep,
			 const struct habits *habits, struct judgement *judgement)
{
	double rate = RATIO(habits->polls, to_seconds(period_ns(ledger->span)));
	if (habits->polls >= LEAST_FOR_A_HABIT && rate >= LEAST_POLLS_A_SECOND &&
	    RATIO(habits->polls, habits->sleeps) >= POLLING_SHARE) {
		judgement->poller = sleep->vertex;
		judgement->poll_rate = rate;
	} else if (sleep->share >= LEAST_PACE_SHARE) {
		judgement->pace = keeps_a_rate(habits, sleep) ? sleep : NULL;
	}
}

static bool runs_flat_out(const struct limit *limit, const struct habits *habits)
{
	return limit->resource == RESOURCE_CPU && limit->share >= DOMINANT_SHARE &&
	       RATIO(habits->running_ns, habits->life_ns) >= FLAT_OUT_SHARE;
}

static void weigh_habits(const struct ledger *ledger, const limit_vector *limits,
			 struct judgement *judgement)
{
	const struct limit *sleep = NULL;
	VECTOR_EACH(limit, limits)
		if (!sleep && limit->resource == RESOURCE_TIMER &&
		    limit->share >= POLLER_PATH_SHARE)
			sleep = limit;
	uint32_t flat_out = NO_INDEX;
	VECTOR_EACH(member, &ledger->flow->members) {
		struct habits habits = habits_of(ledger->flows->links, *member, ledger->span);
		weigh_contention(ledger, *member, &habits, judgement);
		weigh_wakings(*member, &habits, judgement);
		if (sleep && sleep->vertex == *member)
			weigh_sleeps(ledger, sleep, &habits, judgement);
		if (limits->count && limits->items[0].vertex == *member &&
		    runs_flat_out(&limits->items[0], &habits))
			flat_out = *member;
	}
	/* Were they to stop taking turns, they would only queue for that other group instead. */
	if (flat_out != NO_INDEX && flat_out != judgement->contended)
		judgement->contended = NO_INDEX;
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

struct judgement verdict_judge(const struct ledger *ledger, const limit_vector *limits)
{
	const struct flows *flows = ledger->flows;
	struct judgement judgement = { .verdict = VERDICT_LIMITED,
				       .contended = NO_INDEX,
				       .poller = NO_INDEX,
				       .falsely_woken = NO_INDEX };
	double outside = 0, unexplained = 0;
	VECTOR_EACH(limit, limits) {
		if (leads_outside(flows->graph, limit))
			outside += limit->share;
		else if (limit->resource == RESOURCE_UNKNOWN)
			unexplained += limit->share;
	}
	weigh_habits(ledger, limits, &judgement);
	if (!limits->count || unexplained >= DOMINANT_SHARE)
		judgement.verdict = VERDICT_UNDECIDED;
	else if (!flows->is_idle && judgement.contended != NO_INDEX)
		judgement.verdict = VERDICT_SERIALISED;
	else if (!flows->is_idle && outside >= DOMINANT_SHARE)
		judgement.verdict = VERDICT_OUTSIDE;
	else if (flows->is_idle || judgement.pace)
		judgement.verdict = VERDICT_UNSATURATED;
	if (judgement.verdict == VERDICT_LIMITED ||
	    (judgement.verdict == VERDICT_UNSATURATED && !flows->is_idle))
		judgement.looks_paced = looks_paced(flows, ledger->flow, &limits->items[0]);
	return judgement;
}
