#include "analyzer/diagnose/replay.h"

#include "analyzer/graph/retries.h"
#include "common/heap.h"

/* The very end is left out: shutting down makes threads wait for each other in new ways. */
#define JUDGED_SHARE 0.97

struct treatment {
	float cuts[MOST_SCENARIOS];
	bool is_elastic; /* A wait that lasts only as long as its cause makes it. */
	bool follows_waker;
};

/* A thread's clocks, each as a lead over the recorded time. */
struct player {
	uint32_t thread;
	struct cursor cursor;
	uint32_t treatment;
	int64_t now_ns;
	bool has_started, has_ended;
	struct retries retries;
	int64_t leads[MOST_SCENARIOS];
	uint32_t laggards[MOST_SCENARIOS];
};

struct stage {
	const struct ledger *ledger;
	const struct graph *graph;
	cut_function *cut;
	void *context;
	struct replay *replay;
	VECTOR(struct player) players;
	struct map player_by_thread, treatment_by_key;
	VECTOR(struct treatment) treatments;
};

static bool follows(const struct stage *stage, uint32_t waiter, uint32_t waker)
{
	const struct links *links = stage->ledger->flows->links;
	return waiter == waker ||
	       (links_join(links, waiter, waker) && !links->of[waker].is_watchdog);
}

static struct treatment treat(const struct stage *stage, const struct activity *activity)
{
	struct treatment treatment = { 0 };
	const struct links *links = stage->ledger->flows->links;
	if (activity->state == STATE_BLOCKED) {
		const struct vertex *waker = graph_vertex(stage->graph, activity->waker);
		treatment.follows_waker = follows(stage, activity->vertex, activity->waker);
		/* A rare wait for a stranger would pin the thread, though the path never needed it.
		 */
		bool is_incidental = (links_admit(waker) || waker->kind == KIND_UNKNOWN) &&
				     !tally_sum(&stage->ledger->activities, activity_key(activity));
		treatment.is_elastic = treatment.follows_waker || is_incidental ||
				       links->of[activity->waker].is_watchdog ||
				       links_is_lock_timeout(links, activity);
	}
	if (!treatment.is_elastic)
		stage->cut(activity, treatment.cuts, stage->context);
	return treatment;
}

static void enter_segment(struct stage *stage, struct player *player)
{
	const struct segment *segment = &player->cursor.segment;
	struct activity activity = activity_of(stage->graph, player->thread, segment);
	player->treatment = MAP_ITEM(&stage->treatment_by_key, &stage->treatments,
				     activity_key(&activity), treat(stage, &activity)) -
			    stage->treatments.items;
	if (segment->state != STATE_BLOCKED)
		return;
	if (links_is_lock_timeout(stage->ledger->flows->links, &activity)) {
		player->retries = (struct retries){ 0 };
		return;
	}
	int64_t joined_ns =
		retries_feed(&player->retries, stage->graph, segment, activity.place.site);
	if (joined_ns && stage->treatments.items[player->treatment].is_elastic)
		ARRAY_EACH(lead, player->leads)
			*lead += joined_ns;
}

static void play(struct stage *stage, struct player *player, int64_t end_ns)
{
	const struct treatment *treatment = &stage->treatments.items[player->treatment];
	int64_t length_ns = end_ns - player->now_ns;
	bool is_running = player->cursor.segment.state == STATE_RUNNING;
	player->now_ns = end_ns;
	stage->replay->running_ns += is_running ? length_ns : 0;
	stage->replay->spinning_ns += player->cursor.segment.flags & SEGMENT_SPIN ? length_ns : 0;
	for (size_t i = 0; i < MOST_SCENARIOS; i++) {
		int64_t cut_ns = (int64_t)(treatment->cuts[i] * (float)length_ns);
		player->leads[i] += treatment->is_elastic ? length_ns : cut_ns;
		stage->replay->outcomes[i].cut_ns += cut_ns;
		stage->replay->outcomes[i].cut_running_ns += is_running ? cut_ns : 0;
	}
}

static bool awaits_waker(const struct stage *stage, const struct player *player)
{
	return stage->treatments.items[player->treatment].follows_waker;
}

/* Plays up to time_ns, but not past the end of a linked wait: that takes the waker's clock. */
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
static int64_t next_meeting(const struct stage *stage, const struct player *player)
{
	const struct graph *graph = stage->graph;
	const struct track *track = &graph->timeline->threads.items[player->thread].track;
	uint32_t own = graph->vertex_of_thread[player->thread];
	struct cursor cursor = player->cursor;
	for (bool more = !player->has_ended; more; more = track_next(track, &cursor)) {
		const struct segment *segment = &cursor.segment;
		if (segment->state != STATE_BLOCKED || !actor_is_thread(segment->other))
			continue;
		if (follows(stage, own, graph_vertex_of(graph, segment->other)))
			return segment->end_ns;
	}
	return INT64_MAX;
}

/* The player goes on no sooner than thread gets to the same recorded time. */
static bool wait_for(struct stage *stage, struct player *player, uint32_t thread)
{
	uint32_t index = map_get(&stage->player_by_thread, thread);
	if (index == NO_INDEX || !stage->players.items[index].has_started)
		return false;
	struct player *other = &stage->players.items[index];
	advance(stage, other, player->now_ns);
	for (size_t i = 0; i < MOST_SCENARIOS; i++) {
		if (other->leads[i] > player->leads[i]) {
			player->laggards[i] = stage->graph->vertex_of_thread[player->thread];
			continue;
		}
		player->leads[i] = other->leads[i];
		player->laggards[i] = other->laggards[i];
	}
	return true;
}

static void start(struct stage *stage, struct player *player)
{
	const struct thread *thread = &stage->graph->timeline->threads.items[player->thread];
	/* A thread whose creator is not playing holds nobody up until it has waited for one that
	 * is. */
	int64_t late_ns = player->now_ns - stage->replay->judged.from_ns;
	for (size_t i = 0; i < MOST_SCENARIOS; i++) {
		player->leads[i] = late_ns;
		player->laggards[i] = stage->graph->vertex_of_thread[player->thread];
	}
	if (late_ns && thread->creator != NO_INDEX)
		wait_for(stage, player, thread->creator);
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
			wait_for(stage, player, actor_index(player->cursor.segment.other));
		player->has_ended = !track_next(track, &player->cursor);
		if (!player->has_ended)
			enter_segment(stage, player);
	}
}

static void cast(struct stage *stage, heap *meetings)
{
	struct period judged = stage->replay->judged;
	VECTOR_EACH(vertex, &stage->ledger->flow->members) {
		VECTOR_EACH(thread, &graph_vertex(stage->graph, *vertex)->threads) {
			const struct track *track =
				&stage->graph->timeline->threads.items[*thread].track;
			if (!period_overlap(judged, track->start_ns, track->end_ns))
				continue;
			struct player player = { .thread = *thread,
						 .now_ns =
							 GREATER(track->start_ns, judged.from_ns) };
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
	VECTOR_EACH(vertex, &stage->ledger->flow->core)
		map_set(&core, *vertex, 0);
	ARRAY_EACH(outcome, replay->outcomes)
		outcome->saved_ns = period_ns(replay->judged);
	VECTOR_EACH(player, &stage->players) {
		advance(stage, player, replay->judged.to_ns);
		if (map_get(&core, stage->graph->vertex_of_thread[player->thread]) == NO_INDEX)
			continue;
		int64_t slack_ns = replay->judged.to_ns - player->now_ns +
				   retries_pending(&player->retries, stage->graph);
		for (size_t i = 0; i < MOST_SCENARIOS; i++) {
			struct outcome *outcome = &replay->outcomes[i];
			if (player->leads[i] + slack_ns > outcome->saved_ns)
				continue;
			outcome->saved_ns = player->leads[i] + slack_ns;
			outcome->laggard = player->laggards[i];
		}
	}
}

void replay_run(const struct ledger *ledger, cut_function *cut, void *context,
		struct replay *replay)
{
	int64_t judged_ns = (int64_t)(JUDGED_SHARE * (double)period_ns(ledger->span));
	*replay = (struct replay){ .judged = { ledger->span.from_ns,
					       ledger->span.from_ns + judged_ns } };
	ARRAY_EACH(outcome, replay->outcomes)
		outcome->laggard = NO_INDEX;
	struct stage stage = { .ledger = ledger,
			       .graph = ledger->flows->graph,
			       .cut = cut,
			       .context = context,
			       .replay = replay };
	SCOPED(vector_release) heap meetings = { 0 };
	cast(&stage, &meetings);
	while (meetings.count && meetings.items[0].key < replay->judged.to_ns) {
		struct player *player = &stage.players.items[meetings.items[0].index];
		if (player->has_started)
			meet(&stage, player, meetings.items[0].key);
		else
			start(&stage, player);
		heap_rekey_top(&meetings, next_meeting(&stage, player));
	}
	judge(&stage);
	free(stage.players.items);
	free(stage.treatments.items);
	map_release(&stage.player_by_thread);
	map_release(&stage.treatment_by_key);
}
