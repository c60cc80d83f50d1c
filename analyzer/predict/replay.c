#include "analyzer/predict/replay.h"

#include "common/heap.h"

enum {
	/* Segments read at a time. Reading in runs is cheap, and so is looking ahead in them. */
	MOST_BEATS = 32
};

struct treatment {
	double gains[MOST_SCENARIOS]; /* The lead that each nanosecond of it gives. */
	float cuts[MOST_SCENARIOS];
	bool is_elastic; /* A wait that lasts only as long as its cause makes it. */
	bool meets_waker, is_running;
	int64_t time_ns;
};

/* A segment, reduced to what playing it needs. */
struct beat {
	int64_t end_ns;
	struct treatment *treatment;
	uint32_t waker; /* The thread whose clock it meets at its end, or NO_INDEX. */
};

/* A thread's clocks, each as a lead over the recorded time. */
struct player {
	double leads[MOST_SCENARIOS];
	uint32_t slowest[MOST_SCENARIOS];
	int64_t now_ns;
	uint32_t thread, group;
	struct script
		*script; /* NULL before it starts, and when nothing is left to read or play. */
	bool has_started;
};

/* The part of a player's track that has been read. */
struct script {
	struct beat *current, *stop, *end; /* At the end of stop, it meets another or reads on. */
	struct cursor cursor; /* On the first segment that is not among the beats, if has_more. */
	bool has_more;
	struct beat beats[MOST_BEATS];
};

struct stage {
	const struct path *path;
	const struct graph *graph;
	cut_function *cut;
	void *context;
	struct replay *replay;
	VECTOR(struct player) players;
	uint32_t *player_of;             /* For each thread, counted from 1. */
	struct treatment **treatment_of; /* For each activity, or NULL. */
	VECTOR(struct treatment *) treatments;
};

/* A poller only finds what others did, so its own clock holds nobody up. */
static bool meets_waker(const struct stage *stage, const struct activity *wait)
{
	uint32_t waker = actor_index(wait->waker);
	return wait->ending == ENDED_BY_WAKER &&
	       dependencies_follow(stage->path->flows->dependencies, wait) &&
	       (waker == wait->group || !stage->graph->waits->is_poller[waker]);
}

static bool is_elastic(const struct stage *stage, const struct activity *wait)
{
	bool is_needed = tally_sum(&stage->path->costs.origins, wait->first_alike);
	if (!actor_is_thread(wait->waker))
		return wait->ending != ENDED_BY_WAKER && !is_needed;
	/* A rare wait for a stranger would pin the thread, though the path never needed it. */
	uint32_t waker = actor_index(wait->waker);
	return dependencies_follow(stage->path->flows->dependencies, wait) ||
	       stage->graph->waits->is_poller[waker] ||
	       (is_program(graph_vertex(stage->graph, waker)) && !is_needed);
}

static struct treatment treat(const struct stage *stage, const struct activity *activity)
{
	bool is_wait = activity->state == STATE_BLOCKED;
	struct treatment treatment = { .is_elastic = is_wait && is_elastic(stage, activity),
				       .meets_waker = is_wait && meets_waker(stage, activity),
				       .is_running = activity->state == STATE_RUNNING };
	if (!treatment.is_elastic)
		stage->cut(activity, treatment.cuts, stage->context);
	for (size_t i = 0; i < MOST_SCENARIOS; i++)
		treatment.gains[i] = treatment.is_elastic ? 1 : treatment.cuts[i];
	return treatment;
}

static struct treatment *add_treatment(struct stage *stage, const struct activity *activity)
{
	struct treatment *treatment = NEW(struct treatment);
	*treatment = treat(stage, activity);
	VECTOR_PUSH(&stage->treatments, treatment);
	return treatment;
}

static inline struct beat beat_at(struct stage *stage, const struct waits *waits, uint32_t thread,
				  const struct cursor *cursor)
{
	const struct activity *activity = waits_activity(waits, thread, cursor);
	struct treatment **known = &stage->treatment_of[activity - waits->activities.items];
	if (!*known)
		*known = add_treatment(stage, activity);
	struct beat beat = { cursor->segment.end_ns, *known, NO_INDEX };
	if (beat.treatment->meets_waker)
		beat.waker = actor_index(waits_waker(waits, thread, cursor));
	return beat;
}

/* All that is read will be played, as far as it is judged, so its time is counted at once. */
static void read_beats(struct stage *stage, struct player *player)
{
	struct script *script = player->script;
	uint32_t thread = player->thread;
	/* Copies can stay in registers. */
	const struct waits waits = *stage->graph->waits;
	const struct track track = waits.timeline->threads.items[thread].track;
	struct cursor cursor = script->cursor;
	int64_t now_ns = player->now_ns, last_ns = stage->replay->judged.end_ns;
	struct beat *beat = script->current = script->beats;
	bool has_more = true;
	for (; has_more && beat < script->beats + MOST_BEATS; beat++) {
		*beat = beat_at(stage, &waits, thread, &cursor);
		int64_t length_ns = LESSER(cursor.segment.end_ns, last_ns) - now_ns;
		now_ns += length_ns;
		beat->treatment->time_ns += length_ns;
		if (cursor.segment.flags & SEGMENT_SPIN)
			stage->replay->spinning_ns += length_ns;
		has_more = now_ns < last_ns && track_next(&track, &cursor);
	}
	script->end = beat;
	script->cursor = cursor;
	script->has_more = has_more;
}

static inline void add_leads(double *restrict leads, const double *restrict gains, double length_ns)
{
#pragma GCC unroll 8
	for (size_t i = 0; i < MOST_SCENARIOS; i++)
		leads[i] += gains[i] * length_ns;
}

/* Players take turns in the order of their stops, so time_ns never lies beyond this one's. */
static inline void advance(struct player *player, int64_t time_ns)
{
	if (!player->script)
		return;
	double leads[MOST_SCENARIOS];
	memcpy(leads, player->leads, sizeof(leads));
	struct beat *beat = player->script->current;
	int64_t now_ns = player->now_ns;
	for (; beat->end_ns < time_ns; now_ns = beat++->end_ns)
		add_leads(leads, beat->treatment->gains, (double)(beat->end_ns - now_ns));
	add_leads(leads, beat->treatment->gains, (double)(time_ns - now_ns));
	memcpy(player->leads, leads, sizeof(leads));
	player->script->current = beat;
	player->now_ns = time_ns;
}

/* When the player next needs another's clock or more beats; or INT64_MAX. */
static int64_t find_stop(struct stage *stage, struct player *player)
{
	struct script *script = player->script;
	if (script->current == script->end) {
		if (!script->has_more) {
			free(TAKE(player->script));
			return INT64_MAX;
		}
		read_beats(stage, player);
	}
	struct beat *stop = script->current;
	while (stop->waker == NO_INDEX && stop + 1 < script->end)
		stop++;
	script->stop = stop;
	return stop->end_ns;
}

static inline void keep_behind(struct player *restrict player, const struct player *restrict other)
{
	uint32_t own = player->group;
#pragma GCC unroll 1 /* Unrolled first, it would not be vectorised. */
	for (size_t i = 0; i < MOST_SCENARIOS; i++) {
		uint32_t slowest = other->slowest[i];
		double ours = player->leads[i], theirs = other->leads[i];
		player->slowest[i] = theirs > ours ? own : slowest;
		player->leads[i] = LESSER(ours, theirs);
	}
}

/* The player goes on no sooner than thread gets to the same recorded time. */
static inline void wait_for(struct stage *stage, struct player *player, uint32_t thread)
{
	uint32_t number =
		thread < stage->graph->timeline->threads.count ? stage->player_of[thread] : 0;
	if (!number || !stage->players.items[number - 1].has_started)
		return;
	struct player *other = &stage->players.items[number - 1];
	if (other == player)
		return;
	advance(other, player->now_ns);
	keep_behind(player, other);
}

static void start(struct stage *stage, struct player *player)
{
	const struct thread *thread = &stage->graph->timeline->threads.items[player->thread];
	/* A thread whose creator is not playing holds nobody up until it has waited for one that
	 * is. */
	int64_t late_ns = player->now_ns - stage->replay->judged.start_ns;
	for (size_t i = 0; i < MOST_SCENARIOS; i++) {
		player->leads[i] = (double)late_ns;
		player->slowest[i] = player->group;
	}
	if (late_ns && thread->creator != NO_INDEX)
		wait_for(stage, player, thread->creator);
	player->has_started = true;
	player->script = memory_resize(NULL, 1, sizeof(struct script));
	player->script->cursor = (struct cursor){ 0 };
	track_seek(&thread->track, &player->script->cursor, player->now_ns + 1);
	read_beats(stage, player);
}

static void play_to_stop(struct stage *stage, struct player *player)
{
	struct beat *stop = player->script->stop;
	advance(player, stop->end_ns);
	if (stop->waker != NO_INDEX)
		wait_for(stage, player, stop->waker);
	player->script->current = stop + 1;
}

static void cast(struct stage *stage, heap *meetings)
{
	struct interval judged = stage->replay->judged;
	VECTOR_EACH(vertex, &stage->path->flow->members) {
		VECTOR_EACH(thread, &graph_vertex(stage->graph, *vertex)->threads) {
			const struct track *track =
				&stage->graph->timeline->threads.items[*thread].track;
			if (!interval_overlap(judged, track->start_ns, track->end_ns))
				continue;
			struct player player = { .thread = *thread,
						 .group = *vertex,
						 .now_ns = GREATER(track->start_ns,
								   judged.start_ns) };
			heap_push(meetings, player.now_ns, stage->players.count);
			VECTOR_PUSH(&stage->players, player);
			stage->player_of[*thread] = stage->players.count;
		}
	}
}

/* The flow has got as far only when all of its core has. */
static void judge(struct stage *stage)
{
	struct replay *replay = stage->replay;
	SCOPED(map_release) struct map core = { 0 };
	VECTOR_EACH(vertex, &stage->path->flow->core)
		map_set(&core, *vertex, 0);
	ARRAY_EACH(outcome, replay->outcomes)
		outcome->saved_ns = interval_ns(replay->judged);
	VECTOR_EACH(player, &stage->players) {
		advance(player, replay->judged.end_ns);
		free(TAKE(player->script));
		if (map_get(&core, player->group) == NO_INDEX)
			continue;
		int64_t slack_ns = replay->judged.end_ns - player->now_ns;
		for (size_t i = 0; i < MOST_SCENARIOS; i++) {
			struct outcome *outcome = &replay->outcomes[i];
			int64_t saved_ns = (int64_t)player->leads[i] + slack_ns;
			if (saved_ns > outcome->saved_ns)
				continue;
			outcome->saved_ns = saved_ns;
			outcome->slowest = player->slowest[i];
		}
	}
}

static void add_up(const struct treatment *treatment, struct replay *replay)
{
	replay->running_ns += treatment->is_running ? treatment->time_ns : 0;
	for (size_t i = 0; i < MOST_SCENARIOS; i++) {
		int64_t cut_ns = (int64_t)(treatment->cuts[i] * (double)treatment->time_ns);
		replay->outcomes[i].cut_ns += cut_ns;
		replay->outcomes[i].cut_running_ns += treatment->is_running ? cut_ns : 0;
	}
}

void replay_run(const struct path *path, cut_function *cut, void *context, struct replay *replay)
{
	int64_t judged_ns =
		(int64_t)((1 - path->graph->policy->replay_tail) * (double)interval_ns(path->span));
	*replay = (struct replay){ .judged = { path->span.start_ns,
					       path->span.start_ns + judged_ns } };
	ARRAY_EACH(outcome, replay->outcomes)
		outcome->slowest = NO_INDEX;
	struct stage stage = {
		.path = path,
		.graph = path->graph,
		.cut = cut,
		.context = context,
		.replay = replay,
		.player_of = NEW_ARRAY(uint32_t, path->graph->timeline->threads.count),
		.treatment_of = NEW_ARRAY(struct treatment *, path->graph->waits->activities.count)
	};
	SCOPED(vector_release) heap meetings = { 0 };
	cast(&stage, &meetings);
	while (meetings.count && meetings.items[0].key < replay->judged.end_ns) {
		struct player *player = &stage.players.items[meetings.items[0].index];
		if (player->has_started)
			play_to_stop(&stage, player);
		else
			start(&stage, player);
		int64_t stop_ns = find_stop(&stage, player);
		if (player->script)
			heap_rekey_top(&meetings, stop_ns);
		else
			heap_pop(&meetings);
	}
	judge(&stage);
	VECTOR_EACH(treatment, &stage.treatments) {
		add_up(*treatment, replay);
		free(*treatment);
	}
	free(stage.players.items);
	free(stage.treatments.items);
	free(stage.player_of);
	free(stage.treatment_of);
}
