#include "analyzer/predict/replay.h"

#include "common/heap.h"

struct treatment {
	double gains[MOST_SCENARIOS]; /* The lead that each nanosecond of it gives. */
	float cuts[MOST_SCENARIOS];
	bool is_elastic; /* A wait that lasts only as long as its cause makes it. */
	bool meets_waker, is_running;
	int64_t time_ns;
};

/* A thread's clocks, each as a lead over the recorded time. */
struct player {
	uint32_t thread;
	struct cursor cursor;
	uint32_t treatment;
	uint32_t treatments[STATE_COUNT]; /* The latest for each state. */
	int64_t now_ns;
	bool has_started, has_ended;
	double leads[MOST_SCENARIOS];
	uint32_t slowest[MOST_SCENARIOS];
};

struct stage {
	const struct path *path;
	const struct graph *graph;
	cut_function *cut;
	void *context;
	struct replay *replay;
	VECTOR(struct player) players;
	struct map player_by_thread;
	uint32_t *treatment_of; /* For each activity, counted from 1. */
	VECTOR(struct treatment) treatments;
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

static inline uint32_t treatment_at(struct stage *stage, uint32_t thread,
				    const struct cursor *cursor)
{
	const struct activity *all = stage->graph->waits->activities.items,
			      *activity = waits_activity(stage->graph->waits, thread, cursor);
	uint32_t *known = &stage->treatment_of[activity - all];
	if (!*known) {
		VECTOR_PUSH(&stage->treatments, treat(stage, activity));
		*known = stage->treatments.count;
	}
	return *known - 1;
}

static inline void enter_segment(struct stage *stage, struct player *player)
{
	enum state state = player->cursor.segment.state;
	if (state == STATE_BLOCKED || player->treatments[state] == NO_INDEX)
		player->treatments[state] = treatment_at(stage, player->thread, &player->cursor);
	player->treatment = player->treatments[state];
}

static inline void add_leads(double *restrict leads, const double *restrict gains, double length_ns)
{
#pragma GCC unroll 8
	for (size_t i = 0; i < MOST_SCENARIOS; i++)
		leads[i] += gains[i] * length_ns;
}

static inline void play(struct stage *stage, struct player *player, int64_t end_ns)
{
	struct treatment *treatment = &stage->treatments.items[player->treatment];
	int64_t length_ns = end_ns - player->now_ns;
	player->now_ns = end_ns;
	treatment->time_ns += length_ns;
	if (player->cursor.segment.flags & SEGMENT_SPIN)
		stage->replay->spinning_ns += length_ns;
	add_leads(player->leads, treatment->gains, (double)length_ns);
}

static bool awaits_waker(const struct stage *stage, const struct player *player)
{
	return stage->treatments.items[player->treatment].meets_waker;
}

/* Plays up to time_ns, but not past the end of a dependency: that takes the waker's clock. */
static void advance(struct stage *stage, struct player *player, int64_t time_ns)
{
	const struct track *track = &stage->graph->timeline->threads.items[player->thread].track;
	while (!player->has_ended && player->now_ns < time_ns) {
		const struct segment *segment = &player->cursor.segment;
		play(stage, player, LESSER(segment->end_ns, time_ns));
		if (player->now_ns == time_ns || awaits_waker(stage, player))
			return;
		player->has_ended = !track_next(track, &player->cursor);
		if (!player->has_ended)
			enter_segment(stage, player);
	}
}

/* When the player next needs another's clock, or INT64_MAX. */
static int64_t next_meeting(struct stage *stage, const struct player *player)
{
	const struct track *track = &stage->graph->timeline->threads.items[player->thread].track;
	struct cursor cursor = player->cursor;
	for (bool more = !player->has_ended; more; more = track_next(track, &cursor)) {
		uint32_t treatment = cursor.segment.state == STATE_BLOCKED
					     ? treatment_at(stage, player->thread, &cursor)
					     : NO_INDEX;
		if (treatment != NO_INDEX && stage->treatments.items[treatment].meets_waker)
			return cursor.segment.end_ns;
	}
	return INT64_MAX;
}

/* The player goes on no sooner than thread gets to the same recorded time. */
static void wait_for(struct stage *stage, struct player *player, uint32_t thread)
{
	uint32_t index = map_get(&stage->player_by_thread, thread);
	if (index == NO_INDEX || !stage->players.items[index].has_started)
		return;
	struct player *other = &stage->players.items[index];
	advance(stage, other, player->now_ns);
	uint32_t own = stage->graph->vertex_of_thread[player->thread];
	for (size_t i = 0; i < MOST_SCENARIOS; i++) {
		uint32_t slowest = other->slowest[i];
		player->slowest[i] = other->leads[i] > player->leads[i] ? own : slowest;
		player->leads[i] = LESSER(player->leads[i], other->leads[i]);
	}
}

static void start(struct stage *stage, struct player *player)
{
	const struct thread *thread = &stage->graph->timeline->threads.items[player->thread];
	/* A thread whose creator is not playing holds nobody up until it has waited for one that
	 * is. */
	int64_t late_ns = player->now_ns - stage->replay->judged.start_ns;
	for (size_t i = 0; i < MOST_SCENARIOS; i++) {
		player->leads[i] = (double)late_ns;
		player->slowest[i] = stage->graph->vertex_of_thread[player->thread];
	}
	if (late_ns && thread->creator != NO_INDEX)
		wait_for(stage, player, thread->creator);
	memset(player->treatments, 0xff, sizeof(player->treatments));
	player->has_started = true;
	track_seek(&thread->track, &player->cursor, player->now_ns + 1);
	enter_segment(stage, player);
}

static void meet(struct stage *stage, struct player *player, int64_t time_ns)
{
	const struct track *track = &stage->graph->timeline->threads.items[player->thread].track;
	advance(stage, player, time_ns);
	/* A wait of no length lies just beyond. */
	for (bool has_met = false; !has_met && !player->has_ended;) {
		has_met = awaits_waker(stage, player);
		if (has_met)
			wait_for(stage, player,
				 actor_index(waits_waker(stage->graph->waits, player->thread,
							 &player->cursor)));
		player->has_ended = !track_next(track, &player->cursor);
		if (!player->has_ended)
			enter_segment(stage, player);
	}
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
						 .now_ns = GREATER(track->start_ns,
								   judged.start_ns) };
			map_set(&stage->player_by_thread, *thread, stage->players.count);
			heap_push(meetings, player.now_ns, stage->players.count);
			VECTOR_PUSH(&stage->players, player);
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
		advance(stage, player, replay->judged.end_ns);
		if (map_get(&core, stage->graph->vertex_of_thread[player->thread]) == NO_INDEX)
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
	struct stage stage = { .path = path,
			       .graph = path->graph,
			       .cut = cut,
			       .context = context,
			       .replay = replay,
			       .treatment_of =
				       NEW_ARRAY(uint32_t, path->graph->waits->activities.count) };
	SCOPED(vector_release) heap meetings = { 0 };
	cast(&stage, &meetings);
	while (meetings.count && meetings.items[0].key < replay->judged.end_ns) {
		struct player *player = &stage.players.items[meetings.items[0].index];
		if (player->has_started)
			meet(&stage, player, meetings.items[0].key);
		else
			start(&stage, player);
		heap_rekey_top(&meetings, next_meeting(&stage, player));
	}
	judge(&stage);
	VECTOR_EACH(treatment, &stage.treatments)
		add_up(treatment, replay);
	free(stage.players.items);
	free(stage.treatments.items);
	map_release(&stage.player_by_thread);
	free(stage.treatment_of);
}
