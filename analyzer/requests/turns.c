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
	uint64_t waits;
	bool ever_idles; /* Otherwise it goes round by itself, and each wait closes a turn. */
	struct percentiles *lengths;
	turn_vector long_ones;
	VECTOR(struct pause) pauses;
};

/* A sleep at a place of its own, and seldom, is inside a job. So is a call to another program. */
static bool is_idling(const struct survey *survey, const struct activity *wait)
{
	if (wait->kind == WAIT_SLEEP && !wait->in_event_loop && wait->place.site != NO_INDEX)
		return RATIO(wait->count, survey->waits) >= survey->graph->policy->core_share / 2;
	if (wait->trigger == TRIGGER_REPLY && !cause_is(wait->cause.name, "event."))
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
		survey->waits += waits->activities.items[*index].count;
	VECTOR_EACH(index, &waits->of_group[survey->group])
		if (is_idling(survey, &waits->activities.items[*index]))
			idlings += waits->activities.items[*index].count;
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
			bool idles =
				is_idling(survey, waits_activity(graph->waits, *thread, &cursor));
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

static void find_pauses(struct survey *survey)
{
	int64_t least_ns = STALL_FACTOR * percentiles_at(survey->lengths, 0.9);
	VECTOR_SORT(&survey->long_ones, by_beginning);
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

void turns_find_stalled(const struct graph *graph, uint32_t group, turn_vector *turns)
{
	struct survey survey = { graph, .group = group };
	count_waits(&survey);
	if ((double)survey.waits < graph->policy->least_repeats)
		return;
	AUTO(free) struct percentiles *lengths = survey.lengths = NEW(struct percentiles);
	each_turn(&survey, measure);
	find_pauses(&survey);
	if (survey.pauses.count)
		each_turn(&survey, count_ending);
	double turns_a_ns = RATIO(lengths->count, graph->timeline->observed_ns);
	VECTOR_EACH(pause, &survey.pauses) {
		double usual = turns_a_ns * CORE_OF_STALL * (double)interval_ns(pause->time);
		/* If none would have ended anyway, nothing was held up. */
		if (usual < 1 || (double)pause->ended > STALLED_RATE * usual)
			continue;
		for (size_t i = pause->first; i < pause->end; i++)
			VECTOR_PUSH(turns, survey.long_ones.items[i]);
	}
	free(survey.long_ones.items);
	free(survey.pauses.items);
}
