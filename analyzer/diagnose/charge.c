#include "analyzer/diagnose/charge.h"

#include "analyzer/diagnose/hot.h"
#include "analyzer/diagnose/location.h"
#include "common/units.h"

/* Only a quota takes the CPU from a thread and then leaves it idle for this long. */
#define THROTTLED_IDLE_NS MILLISECOND
#define LEAST_SHARE 0.01

void ledger_init(struct ledger *ledger, const struct flows *flows, const struct flow *flow)
{
	*ledger = (struct ledger){
		.flows = flows,
		.flow = flow,
		.cpu_cursors = NEW_ARRAY(struct cursor, flows->graph->timeline->cpus.count),
	};
}

void ledger_release(struct ledger *ledger)
{
	VECTOR_EACH(account, &ledger->accounts) {
		tally_release(&account->places);
		tally_release(&account->ticks);
	}
	free(ledger->accounts.items);
	free(ledger->cpu_cursors);
	map_release(&ledger->account_by_key);
}

static bool is_blocking(enum resource resource)
{
	return resource >= RESOURCE_DISK;
}

/* Two sleeps are two things to mend, but one call to one device is one, whoever makes it. */
static uint64_t refinement_of(const struct graph *graph, const struct payer *payer,
			      enum resource resource)
{
	if (!is_blocking(resource) || payer->place.site == NO_INDEX)
		return 0;
	const struct site *site = &graph->sightings->sites.items[payer->place.site];
	return resource == RESOURCE_TIMER ? payer->place.site + 1 : (uintptr_t)site->call;
}

static struct account *charge(struct ledger *ledger, const struct payer *payer,
			      enum resource resource, uint32_t on, int64_t time_ns)
{
	uint64_t key = hash_mix(hash_mix(1, map_pair(payer->vertex, on << 3 | resource)),
				refinement_of(ledger->flows->graph, payer, resource));
	struct account *account = MAP_ITEM(
		&ledger->account_by_key, &ledger->accounts, key,
		(struct account){
			.limit = { .vertex = payer->vertex, .resource = resource, .on = on } });
	account->limit.time_ns += time_ns;
	account->limit.count++;
	return account;
}

void ledger_charge(struct ledger *ledger, const struct payer *payer, enum resource resource,
		   uint32_t on, int64_t time_ns)
{
	struct account *account = charge(ledger, payer, resource, on, time_ns);
	if (!is_blocking(resource))
		return;
	account->limit.waited_ns += time_ns;
	if (payer->place.site == NO_INDEX)
		return;
	struct evidence *evidence = &account->limit.evidence;
	*(payer->place.is_sampled ? &evidence->sampled_ns : &evidence->inferred_ns) += time_ns;
	tally_add(&account->places, map_pair(payer->place.site, payer->place.stack), time_ns);
}

void ledger_charge_running(struct ledger *ledger, uint32_t thread, const struct segment *segment)
{
	const struct graph *graph = ledger->flows->graph;
	struct payer payer = { .vertex = graph->vertex_of_thread[thread] };
	struct account *account =
		charge(ledger, &payer, RESOURCE_CPU, NO_INDEX, segment_ns(segment));
	struct range range = sightings_ticks_within(graph->sightings, thread, segment->start_ns,
						    segment->end_ns);
	for (uint32_t i = range.first; i < range.end; i++)
		tally_add(&account->ticks, graph->sightings->ticks.items[i].stack, 1);
}

void ledger_charge_source(struct ledger *ledger, const struct payer *payer, uint32_t actor,
			  int64_t time_ns)
{
	static const enum resource resource_of[KIND_COUNT] = {
		[KIND_DISK] = RESOURCE_DISK,       [KIND_NETWORK] = RESOURCE_NETWORK,
		[KIND_TIMER] = RESOURCE_TIMER,     [KIND_INTERRUPT] = RESOURCE_UNKNOWN,
		[KIND_UNKNOWN] = RESOURCE_UNKNOWN,
	};
	const struct graph *graph = ledger->flows->graph;
	enum kind kind = timeline_kind_of(graph->timeline, actor);
	bool is_named = kind != KIND_TIMER && kind != KIND_UNKNOWN;
	ledger_charge(ledger, payer, resource_of[kind],
		      is_named ? graph_vertex_of(graph, actor) : NO_INDEX, time_ns);
}

/* Steps back through what the CPU did while the thread queued for it, clipped to that time. */
static bool previous_holder(struct ledger *ledger, const struct segment *runnable,
			    struct segment *held)
{
	const struct track *track = &ledger->flows->graph->timeline->cpus.items[runnable->other];
	struct cursor *cursor = &ledger->cpu_cursors[runnable->other];
	int64_t end_ns = held->start_ns;
	if (end_ns <= runnable->start_ns)
		return false;
	*held = track_seek(track, cursor, end_ns) ? cursor->segment
						  : (struct segment){ .state = STATE_UNKNOWN };
	held->start_ns = GREATER(held->start_ns, runnable->start_ns);
	held->end_ns = end_ns;
	return true;
}

static bool was_throttled(struct ledger *ledger, const struct segment *runnable)
{
	if (!(runnable->flags & SEGMENT_PREEMPTED) || segment_ns(runnable) < THROTTLED_IDLE_NS)
		return false;
	int64_t idle_ns = 0;
	for (struct segment held = { .start_ns = runnable->end_ns };
	     previous_holder(ledger, runnable, &held);)
		idle_ns += held.state == STATE_BLOCKED ? segment_ns(&held) : 0;
	return idle_ns >= THROTTLED_IDLE_NS;
}

static void charge_holder(struct ledger *ledger, const struct payer *payer,
			  const struct segment *held)
{
	const struct graph *graph = ledger->flows->graph;
	uint32_t rival =
		held->state == STATE_RUNNING ? graph->vertex_of_thread[held->other] : NO_INDEX;
	if (rival == NO_INDEX)
		ledger_charge(ledger, payer,
			      held->state == STATE_BLOCKED ? RESOURCE_WAKEUP : RESOURCE_RUNQUEUE,
			      NO_INDEX, segment_ns(held));
	else if (ledger->flows->flow_of[rival] == ledger->flow->number)
		ledger_charge_running(ledger, held->other, held);
	else if (!graph_vertex(graph, rival)
			  ->is_recorder) /* Unrecorded, that time would not be spent. */
		ledger_charge(ledger, payer, RESOURCE_RUNQUEUE, rival, segment_ns(held));
}

void ledger_charge_runnable(struct ledger *ledger, const struct payer *payer,
			    const struct segment *segment)
{
	if (was_throttled(ledger, segment)) {
		ledger_charge(ledger, payer, RESOURCE_THROTTLED, NO_INDEX, segment_ns(segment));
		return;
	}
	for (struct segment held = { .start_ns = segment->end_ns };
	     previous_holder(ledger, segment, &held);)
		charge_holder(ledger, payer, &held);
}

static int longest_first(const void *left, const void *right)
{
	const struct limit *a = &((const struct account *)left)->limit;
	const struct limit *b = &((const struct account *)right)->limit;
	return COMPARE(b->time_ns, a->time_ns)
		       ?: COMPARE(a->vertex, b->vertex)
		       ?: COMPARE(a->resource, b->resource) ?: COMPARE(a->on, b->on);
}

/* Interrupts are too short and many to follow on the path, so each group gives up its average. */
static void set_interrupts_apart(struct ledger *ledger)
{
	for (size_t i = ledger->accounts.count; i--;) {
		struct limit *limit = &ledger->accounts.items[i].limit;
		const struct vertex *group = graph_vertex(ledger->flows->graph, limit->vertex);
		if (limit->resource != RESOURCE_CPU || !group->interrupt_ns)
			continue;
		struct limit taken = *limit;
		taken.is_interrupts = true;
		taken.time_ns = (int64_t)((double)limit->time_ns *
					  LESSER(RATIO(group->interrupt_ns, group->running_ns), 1));
		limit->time_ns -= taken.time_ns;
		VECTOR_PUSH(&ledger->accounts, (struct account){ .limit = taken });
	}
}

static struct limit located_limit(const struct graph *graph, const struct account *account)
{
	struct limit limit = account->limit;
	const struct tally_entry *place = tally_heaviest(&account->places);
	if (place)
		limit.where = location_of(graph, &graph->sightings->sites.items[place->key >> 32],
					  (uint32_t)place->key);
	else
		hot_describe(graph, &account->ticks, &limit);
	return limit;
}

int64_t ledger_close(struct ledger *ledger, limit_vector *limits_out)
{
	set_interrupts_apart(ledger);
	int64_t path_ns = 0;
	VECTOR_EACH(account, &ledger->accounts)
		path_ns += account->limit.time_ns;
	VECTOR_SORT(&ledger->accounts, longest_first);
	VECTOR_EACH(account, &ledger->accounts) {
		account->limit.share = RATIO(account->limit.time_ns, path_ns);
		if (account->limit.share >= LEAST_SHARE || !limits_out->count)
			VECTOR_PUSH(limits_out, located_limit(ledger->flows->graph, account));
	}
	return path_ns;
}
