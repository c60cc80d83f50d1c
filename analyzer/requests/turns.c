#include "analyzer/requests/turns.h"

#include "analyzer/requests/percentiles.h"

/* A stall is this many times as long as nine turns in ten. */
#define STALL_FACTOR 5
/* In its first part, the group ends this share of its usual turns at most. */
#define CORE_OF_STALL 0.7
#define STALLED_RATE 0.25

struct pause {
	struct interval time;
	size_t first, end; /* Its long turns. */
	uint64_t ended;    /* Turns that ended within its core. */
};

struct survey {
	const struct graph *graph;
	uint32_t group;
	struct tally waits; /* By site. */
	bool *idles;        /* For each activity of any group. */
	bool ever_idles;    /* Otherwise it goes round by itself, and each wait closes a turn. */
	struct percentiles *lengths;
	turn_vector long_ones;
	VECTOR(struct pause) pauses;
};

/* A sleep or a wait on a condition that is rare, at a place of its own, is inside a job. So is a
 * call to another program. */
static bool is_idling(const struct survey *survey, const struct activity *wait)
{
	bool may_be_inside = (wait->kind == WAIT_SLEEP && !wait->in_event_loop) ||
			     (wait->kind == WAIT_HANDOFF && cause_is(wait->cause.name, "sync."));
	if (may_be_inside && wait->place.site != NO_INDEX)
		return RATIO(tally_sum(&survey->waits, wait->place.site), survey->waits.total) >=
		       survey->graph->policy->active_share;
	if (cause_is(wait->cause.name, "event.") || cause_is(wait->cause.name, "runtime.idle"))
		return true;
	if (wait->trigger == TRIGGER_REPLY)
		return false;
	return wait->kind != WAIT_LOCK && wait->kind != WAIT_DEVICE &&
	       wait->kind != WAIT_KERNEL_TIMER && !(wait->flags & SEGMENT_UNINTERRUPTIBLE) &&
	       !cause_is(wait->cause.name, "pipe.write") &&
	       !cause_is(wait->cause.name, "socket.write");
}

static void count_waits(struct survey *survey)
{
	const struct waits *waits = survey->graph->waits;
	uint64_t idlings = 0;
	VECTOR_EACH(index, &waits->of_group[survey->group])
		tally_add(&survey->waits, waits->activities.items[*index].place.site,
			  (int64_t)waits->activities.items[*index].count);
	VECTOR_EACH(index, &waits->of_group[survey->group]) {
		survey->idles[*index] = is_idling(survey, &waits->activities.items[*index]);
		idlings += survey->idles[*index] ? waits->activities.items[*index].count : 0;
	}
	survey->ever_idles = (double)idlings >= survey->graph->policy->least_repeats;
}

static void measure(struct survey *survey, const struct request *turn)
{
	percentiles_add(survey->lengths, request_ns(turn));
	if ((double)request_ns(turn) >= survey->graph->policy->least_stall_ns)
		VECTOR_PUSH(&survey->long_ones, *turn);
}

static void count_ending(struct survey *survey, const struct request *turn)
{
	struct pause *pauses = survey->pauses.items;
	size_t at =
		FIRST_WHERE(i, 0, survey->pauses.count, pauses[i].time.end_ns >= turn->answered_ns);
	if (at < survey->pauses.count && turn->answered_ns > pauses[at].time.start_ns)
		pauses[at].ended += RATIO(turn->answered_ns - pauses[at].time.start_ns,
					  interval_ns(pauses[at].time)) < CORE_OF_STALL;
}

/* Starting up and shutting down are no turns, so each needs a wait at both ends. */
static void each_turn(struct survey *survey, void (*take)(struct survey *, const struct request *))
{
	const struct graph *graph = survey->graph;
	VECTOR_EACH(thread, &graph_vertex(graph, survey->group)->threads) {
		const struct track *track = &graph->timeline->threads.items[*thread].track;
		int64_t began_ns = -1;
		for (struct cursor cursor = { 0 }; track_next(track, &cursor);) {
			const struct segment *segment = &cursor.segment;
			if (segment->state == STATE_UNKNOWN)
				began_ns = -1;
			if (segment->state != STATE_BLOCKED)
				continue;
			bool idles = survey->idles[waits_number(graph->waits, *thread, &cursor)];
			if (!idles && survey->ever_idles)
				continue;
			if (began_ns >= 0 && (idles || !(segment->flags & SEGMENT_OPEN)))
				take(survey,
				     &(struct request){ began_ns, began_ns,
							idles ? segment->start_ns : segment->end_ns,
							.reader = *thread, .sender = *thread });
			began_ns = segment->end_ns;
		}
	}
}

static int by_beginning(const void *left, const void *right)
{
	const struct request *a = left, *b = right;
	return COMPARE(a->arrived_ns, b->arrived_ns) ?: COMPARE(a->reader, b->reader);
}

/* One stall may hold up a whole pool, so of long turns that overlap only the first counts. */
static int64_t usual_turn_ns(struct survey *survey)
{
	int64_t reach_ns = 0;
	VECTOR_EACH(turn, &survey->long_ones) {
		if (turn->arrived_ns < reach_ns)
			percentiles_remove(survey->lengths, request_ns(turn));
		else
			reach_ns = turn->answered_ns;
	}
	return percentiles_at(survey->lengths, 0.9);
}

static void find_pauses(struct survey *survey)
{
	VECTOR_SORT(&survey->long_ones, by_beginning);
	int64_t least_ns = STALL_FACTOR * usual_turn_ns(survey);
	VECTOR_EACH(turn, &survey->long_ones) {
		size_t index = turn - survey->long_ones.items;
		if (survey->pauses.count &&
		    turn->arrived_ns < VECTOR_LAST(&survey->pauses)->time.end_ns)
			VECTOR_LAST(&survey->pauses)->end = index + 1;
		else if (request_ns(turn) >= least_ns)
			VECTOR_PUSH(&survey->pauses,
				    (struct pause){ { turn->arrived_ns, turn->answered_ns },
						    index,
						    .end = index + 1 });
	}
}

static void add_stalled(struct survey *survey, turn_vector *turns)
{
	AUTO(free) struct percentiles *lengths = survey->lengths = NEW(struct percentiles);
	each_turn(survey, measure);
	double turns_a_ns = RATIO(lengths->count, survey->graph->timeline->observed_ns);
	find_pauses(survey);
	if (survey->pauses.count)
		each_turn(survey, count_ending);
	VECTOR_EACH(pause, &survey->pauses) {
		double usual = turns_a_ns * CORE_OF_STALL * (double)interval_ns(pause->time);
		/* If none would have ended anyway, nothing was held up. */
		if (usual < 1 || (double)pause->ended > STALLED_RATE * usual)
			continue;
		for (size_t i = pause->first; i < pause->end; i++)
			VECTOR_PUSH(turns, survey->long_ones.items[i]);
	}
}

turn_vector turns_find_stalled(const struct graph *graph, const index_vector *groups)
{
	turn_vector turns = { 0 };
	AUTO(free) bool *idles = NEW_ARRAY(bool, graph->waits->activities.count);
	VECTOR_EACH(group, groups) {
		struct survey survey = { graph, *group, .idles = idles };
		count_waits(&survey);
		if ((double)survey.waits.total >= graph->policy->least_repeats)
			add_stalled(&survey, &turns);
		tally_release(&survey.waits);
		free(survey.long_ones.items);
		free(survey.pauses.items);
	}
	return turns;
}
