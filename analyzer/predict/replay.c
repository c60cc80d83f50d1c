#include "analyzer/predict/replay.h"

#include "common/heap.h"

enum {
	/* Segments read at a time. Reading in runs is cheap, and so is looking ahead in them. */
	MOST_BEATS = 32
};

struct treatment {
	double gains[MOST_SCENARIOS]; /* The lead that each nanosecond of it gives. */
	float cuts[MOST_SCENARIOS];
	float flight_cuts[MOST_SCENARIOS];
	uint32_t tier;
	bool crosses_wire;
	bool is_elastic; /* A wait that lasts only as long as its cause makes it. */
	bool meets_waker, is_running;
	int64_t time_ns;
};

/* A segment, reduced to what playing it needs. */
struct beat {
	int64_t end_ns;
	struct treatment *treatment;
	uint32_t waker; /* The thread whose clock it meets at its end, or NO_INDEX. */
	uint32_t wait;  /* Along its track. */
};

/* A clock for each scenario, as a lead over the recorded time. */
struct clocks {
	double leads[MOST_SCENARIOS];
	uint32_t slowest[MOST_SCENARIOS];
};

/* A message on the wire carries the clocks that its sender had. */
struct stamp {
	struct clocks clocks;
	int64_t sent_ns;
	uint32_t reader; /* The player, for a pickup. */
};

struct player {
	struct clocks clocks;
	int64_t now_ns;
	uint32_t thread, group;
	uint32_t flights_sent; /* Those that have been stamped or passed over. */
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
	struct cutter cutter;
	struct replay *replay;
	VECTOR(struct player) players;
	uint32_t *player_of;             /* For each thread, counted from 1. */
	struct treatment **treatment_of; /* For each activity, or NULL. */
	VECTOR(struct treatment *) treatments;
	VECTOR(struct stamp) stamps;
	index_vector free_stamps;
	struct map stamp_of; /* By waiter and wait. */
	size_t pickups_sent; /* Those that have been stamped or passed over. */
	heap unread;         /* The stamps of pickups, by when they are read. */
	struct map
		crossings; /* Among the treatments: of pickups from other hosts, by both groups. */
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
				       .is_running = activity->state == STATE_RUNNING,
				       .tier = graph_host_of(stage->graph, activity->group)->tier,
				       .crosses_wire = activity->wire };
	if (!treatment.is_elastic)
		stage->cutter.of_time(activity, treatment.cuts, stage->cutter.context);
	else if (activity->wire)
		stage->cutter.of_flights(activity, treatment.flight_cuts, stage->cutter.context);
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
	struct beat beat = { cursor->segment.end_ns, *known, NO_INDEX, cursor->waits_before };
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
			stage->replay->of_tier[beat->treatment->tier].spinning_ns += length_ns;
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
	memcpy(leads, player->clocks.leads, sizeof(leads));
	struct beat *beat = player->script->current;
	int64_t now_ns = player->now_ns;
	for (; beat->end_ns < time_ns; now_ns = beat++->end_ns)
		add_leads(leads, beat->treatment->gains, (double)(beat->end_ns - now_ns));
	add_leads(leads, beat->treatment->gains, (double)(time_ns - now_ns));
	memcpy(player->clocks.leads, leads, sizeof(leads));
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

static inline void keep_behind(struct player *restrict player, const struct clocks *restrict other)
{
	uint32_t own = player->group;
#pragma GCC unroll 1 /* Unrolled first, it would not be vectorised. */
	for (size_t i = 0; i < MOST_SCENARIOS; i++) {
		uint32_t slowest = other->slowest[i];
		double ours = player->clocks.leads[i], theirs = other->leads[i];
		player->clocks.slowest[i] = theirs > ours ? own : slowest;
		player->clocks.leads[i] = LESSER(ours, theirs);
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
	keep_behind(player, &other->clocks);
}

/* Its next message to another host, or NULL. */
static const struct flight *next_flight(const struct stage *stage, const struct player *player)
{
	const struct flights *flights =
		stage->graph->timeline->threads.items[player->thread].flights;
	return flights && player->flights_sent < flights->sent.count
		       ? flights->sent.items[player->flights_sent]
		       : NULL;
}

static uint32_t add_stamp(struct stage *stage, struct player *sender, int64_t sent_ns)
{
	advance(sender, GREATER(sent_ns, sender->now_ns));
	if (!stage->free_stamps.count) {
		VECTOR_PUSH(&stage->free_stamps, stage->stamps.count);
		VECTOR_PUSH(&stage->stamps, (struct stamp){ 0 });
	}
	uint32_t index = stage->free_stamps.items[--stage->free_stamps.count];
	stage->stamps.items[index] =
		(struct stamp){ sender->clocks,
				.sent_ns = GREATER(sent_ns, stage->replay->judged.start_ns) };
	return index;
}

/* One that was sent before its sender began to play has gained nothing yet. */
static void send_flight(struct stage *stage, struct player *player, const struct flight *flight)
{
	const struct waits *waits = stage->graph->waits;
	uint32_t number = waits->of_wait[waits->first_of[flight->waiter] + flight->wait];
	player->flights_sent++;
	if (!stage->player_of[flight->waiter] ||
	    !meets_waker(stage, &waits->activities.items[number]))
		return;
	uint32_t index = add_stamp(stage, player, flight->sent_ns);
	map_set(&stage->stamp_of, map_pair(flight->waiter, flight->wait), index);
}

static void receive_flight(struct stage *stage, struct player *player, const struct beat *wait)
{
	uint32_t index = map_get(&stage->stamp_of, map_pair(player->thread, wait->wait));
	if (index == NO_INDEX) {
		wait_for(stage, player, wait->waker);
		return;
	}
	struct stamp *stamp = &stage->stamps.items[index];
	for (size_t i = 0; i < MOST_SCENARIOS; i++)
		stamp->clocks.leads[i] +=
			wait->treatment->flight_cuts[i] * (double)(wait->end_ns - stamp->sent_ns);
	keep_behind(player, &stamp->clocks);
	map_remove(&stage->stamp_of, map_pair(player->thread, wait->wait));
	VECTOR_PUSH(&stage->free_stamps, index);
}

/* The cuts in the time that the pickup is on the wire; or NULL if it is on none. */
static const float *cuts_in_flight(struct stage *stage, const struct pickup *pickup)
{
	const struct graph *graph = stage->graph;
	const struct thread *threads = graph->timeline->threads.items;
	const struct wire *wire = timeline_wire_between(
		graph->timeline, threads[pickup->reader].host, pickup->far_host);
	if (!wire)
		return NULL;
	uint32_t reader = graph->vertex_of_thread[pickup->reader],
		 sender = graph->vertex_of_thread[pickup->sender];
	uint32_t caller = pickup->is_request ? sender : reader, fresh = stage->treatments.count;
	uint32_t index = map_intern(&stage->crossings, map_pair(caller, wire->source), fresh);
	if (index == fresh) {
		VECTOR_PUSH(&stage->treatments, NEW(struct treatment));
		stage->cutter.of_flights(
			&(struct activity){
				.group = caller, .trigger = TRIGGER_REPLY, .wire = wire },
			stage->treatments.items[index]->flight_cuts, stage->cutter.context);
	}
	return stage->treatments.items[index]->flight_cuts;
}

/* Its reader may get ahead of its sender by as long as it lay unread. */
static void send_pickup(struct stage *stage, const struct pickup *pickup)
{
	uint32_t from = stage->player_of[pickup->sender], to = stage->player_of[pickup->reader];
	struct player *sender = from ? &stage->players.items[from - 1] : NULL;
	if (!sender || !to || !sender->has_started || stage->graph->waits->is_poller[sender->group])
		return;
	const float *cuts = cuts_in_flight(stage, pickup);
	uint32_t index = add_stamp(stage, sender, pickup->sent_ns);
	struct stamp *stamp = &stage->stamps.items[index];
	stamp->reader = to - 1;
	for (size_t i = 0; i < MOST_SCENARIOS; i++) {
		stamp->clocks.slowest[i] = sender->group;
		stamp->clocks.leads[i] +=
			(double)(pickup->read_ns - pickup->arrived_ns) +
			(cuts ? cuts[i] * (double)(pickup->arrived_ns - pickup->sent_ns) : 0);
	}
	heap_push(&stage->unread, pickup->read_ns, index);
}

static void read_pickup(struct stage *stage)
{
	struct heap_entry due = stage->unread.items[0];
	const struct stamp *stamp = &stage->stamps.items[due.index];
	struct player *reader = &stage->players.items[stamp->reader];
	if (reader->script) {
		advance(reader, GREATER(due.key, reader->now_ns));
		for (size_t i = 0; i < MOST_SCENARIOS; i++) {
			if (stamp->clocks.leads[i] >= reader->clocks.leads[i])
				continue;
			reader->clocks.leads[i] = stamp->clocks.leads[i];
			reader->clocks.slowest[i] = stamp->clocks.slowest[i];
		}
	}
	heap_pop(&stage->unread);
	VECTOR_PUSH(&stage->free_stamps, due.index);
}

/* Those that are sent or read before any player's next turn. */
static inline void pass_pickups(struct stage *stage, int64_t turn_ns)
{
	const struct timeline *timeline = stage->graph->timeline;
	for (;;) {
		int64_t sent_ns = stage->pickups_sent < timeline->pickups.count
					  ? timeline->pickups.items[stage->pickups_sent].sent_ns
					  : INT64_MAX;
		int64_t read_ns = stage->unread.count ? stage->unread.items[0].key : INT64_MAX;
		if (LESSER(sent_ns, read_ns) >= turn_ns)
			return;
		if (sent_ns < read_ns)
			send_pickup(stage, &timeline->pickups.items[stage->pickups_sent++]);
		else
			read_pickup(stage);
	}
}

static void start(struct stage *stage, struct player *player)
{
	const struct thread *thread = &stage->graph->timeline->threads.items[player->thread];
	/* A thread whose creator is not playing holds nobody up until it has waited for one that
	 * is. */
	int64_t late_ns = player->now_ns - stage->replay->judged.start_ns;
	for (size_t i = 0; i < MOST_SCENARIOS; i++) {
		player->clocks.leads[i] = (double)late_ns;
		player->clocks.slowest[i] = player->group;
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
	if (stop->waker != NO_INDEX && stop->treatment->crosses_wire)
		receive_flight(stage, player, stop);
	else if (stop->waker != NO_INDEX)
		wait_for(stage, player, stop->waker);
	player->script->current = stop + 1;
}

/* Does what is due first, and returns when the player's next turn is; or INT64_MAX. */
static int64_t take_turn(struct stage *stage, struct player *player)
{
	const struct flight *flight = next_flight(stage, player);
	if (!player->has_started)
		start(stage, player);
	else if (flight && (!player->script || flight->sent_ns <= player->script->stop->end_ns))
		send_flight(stage, player, flight);
	else
		play_to_stop(stage, player);
	int64_t stop_ns = player->script ? find_stop(stage, player) : INT64_MAX;
	flight = next_flight(stage, player);
	return flight ? LESSER(GREATER(flight->sent_ns, player->now_ns), stop_ns) : stop_ns;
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
			int64_t saved_ns = (int64_t)player->clocks.leads[i] + slack_ns;
			if (saved_ns > outcome->saved_ns)
				continue;
			outcome->saved_ns = saved_ns;
			outcome->slowest = player->clocks.slowest[i];
		}
	}
}

static void add_up(const struct treatment *treatment, struct replay *replay)
{
	struct cpu_use *use = &replay->of_tier[treatment->tier];
	use->running_ns += treatment->is_running ? treatment->time_ns : 0;
	for (size_t i = 0; i < MOST_SCENARIOS; i++) {
		int64_t cut_ns = (int64_t)(treatment->cuts[i] * (double)treatment->time_ns);
		replay->outcomes[i].cut_ns += cut_ns;
		use->cut_ns[i] += treatment->is_running ? cut_ns : 0;
	}
}

static void stage_release(struct stage *stage)
{
	VECTOR_EACH(treatment, &stage->treatments)
		free(*treatment);
	free(stage->players.items);
	free(stage->treatments.items);
	free(stage->player_of);
	free(stage->treatment_of);
	free(stage->stamps.items);
	free(stage->free_stamps.items);
	map_release(&stage->stamp_of);
	free(stage->unread.items);
	map_release(&stage->crossings);
}

void replay_run(const struct path *path, struct cutter cutter, struct replay *replay)
{
	int64_t judged_ns =
		(int64_t)((1 - path->graph->policy->replay_tail) * (double)interval_ns(path->span));
	*replay =
		(struct replay){ .judged = { path->span.start_ns, path->span.start_ns + judged_ns },
				 .of_tier = NEW_ARRAY(struct cpu_use,
						      path->graph->timeline->tiers.count) };
	ARRAY_EACH(outcome, replay->outcomes)
		outcome->slowest = NO_INDEX;
	SCOPED(stage_release)
	struct stage stage = {
		.path = path,
		.graph = path->graph,
		.cutter = cutter,
		.replay = replay,
		.player_of = NEW_ARRAY(uint32_t, path->graph->timeline->threads.count),
		.treatment_of = NEW_ARRAY(struct treatment *, path->graph->waits->activities.count)
	};
	SCOPED(vector_release) heap meetings = { 0 };
	cast(&stage, &meetings);
	while (meetings.count && meetings.items[0].key < replay->judged.end_ns) {
		pass_pickups(&stage, meetings.items[0].key);
		struct player *player = &stage.players.items[meetings.items[0].index];
		int64_t turn_ns = take_turn(&stage, player);
		if (turn_ns != INT64_MAX)
			heap_rekey_top(&meetings, turn_ns);
		else
			heap_pop(&meetings);
	}
	pass_pickups(&stage, replay->judged.end_ns);
	judge(&stage);
	VECTOR_EACH(treatment, &stage.treatments)
		add_up(*treatment, replay);
}
