#include "analyzer/diagnose/charge.h"

#include "common/units.h"

/* Only a quota takes the CPU from a thread and then leaves it idle for this long. */
#define THROTTLED_IDLE_NS MILLISECOND

static const char *call_of(const struct graph *graph, const struct payer *payer)
{
	return payer->place.site == NO_INDEX
		       ? NULL
		       : graph->sightings->sites.items[payer->place.site].call;
}

static struct item within_call(const struct graph *graph, const struct payer *payer,
			       struct item item)
{
	item.call = call_of(graph, payer);
	item.caller = item.call ? payer->vertex : NO_INDEX;
	item.scope = item.call || item.resource >= RESOURCE_DISK ? payer->place.scope : NULL;
	item.site = item.resource == RESOURCE_TIMER ? payer->place.site : NO_INDEX;
	return item;
}

static void charge_item(struct ledger *ledger, const struct payer *payer, struct item item,
			int64_t time_ns)
{
	struct account *account = ledger_charge(ledger, &item, time_ns);
	if (item.resource < RESOURCE_DISK)
		return;
	account->waited_ns += time_ns;
	if (payer->place.site == NO_INDEX)
		return;
	struct evidence *evidence = &account->evidence;
	*(payer->place.is_sampled ? &evidence->sampled_ns : &evidence->inferred_ns) += time_ns;
	tally_add(&account->place_ns, map_pair(payer->place.site, payer->place.stack), time_ns);
	tally_add(&account->place_count, map_pair(payer->place.site, payer->place.stack), 1);
}

void charge_wait(struct ledger *ledger, const struct payer *payer, enum resource resource,
		 uint32_t on, int64_t time_ns)
{
	struct item item = item_of(payer->vertex, resource, on);
	bool is_in_call = resource >= RESOURCE_WAKEUP;
	charge_item(ledger, payer,
		    is_in_call ? within_call(ledger->flows->graph, payer, item) : item, time_ns);
}

enum resource charge_resource_of(enum kind kind)
{
	if (kind == KIND_DISK || kind == KIND_NETWORK)
		return kind == KIND_DISK ? RESOURCE_DISK : RESOURCE_NETWORK;
	return kind == KIND_TIMER ? RESOURCE_TIMER : RESOURCE_UNKNOWN;
}

struct item charge_item_of(const struct graph *graph, const struct payer *payer, uint32_t waker)
{
	enum kind kind = graph_vertex(graph, waker)->kind;
	bool is_named = kind != KIND_TIMER && kind != KIND_UNKNOWN;
	return within_call(
		graph, payer,
		item_of(payer->vertex, charge_resource_of(kind), is_named ? waker : NO_INDEX));
}

void charge_source(struct ledger *ledger, const struct payer *payer, uint32_t actor,
		   int64_t time_ns)
{
	const struct graph *graph = ledger->flows->graph;
	charge_item(ledger, payer, charge_item_of(graph, payer, graph_vertex_of(graph, actor)),
		    time_ns);
}

void charge_running(struct ledger *ledger, uint32_t thread, const struct segment *segment,
		    const struct payer *caller)
{
	const struct graph *graph = ledger->flows->graph;
	struct item item = item_of(graph->vertex_of_thread[thread], RESOURCE_CPU, NO_INDEX);
	if (caller)
		item = within_call(graph, caller, item);
	struct account *account = ledger_charge(ledger, &item, segment_ns(segment));
	struct range range = sightings_ticks_within(graph->sightings, thread, segment->start_ns,
						    segment->end_ns);
	for (uint32_t i = range.first; i < range.end; i++)
		tally_add(&account->ticks, graph->sightings->ticks.items[i].stack, 1);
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
		charge_wait(ledger, payer,
			    held->state == STATE_BLOCKED ? RESOURCE_WAKEUP : RESOURCE_RUNQUEUE,
			    NO_INDEX, segment_ns(held));
	else if (ledger->flows->flow_of[rival] == ledger->flow->number)
		charge_running(ledger, held->other, held, NULL);
	else if (!graph_vertex(graph, rival)
			  ->is_recorder) /* Unrecorded, that time would not be spent. */
		charge_wait(ledger, payer, RESOURCE_RUNQUEUE, rival, segment_ns(held));
}

void charge_runnable(struct ledger *ledger, const struct payer *payer,
		     const struct segment *segment)
{
	if (was_throttled(ledger, segment)) {
		charge_wait(ledger, payer, RESOURCE_THROTTLED, NO_INDEX, segment_ns(segment));
		return;
	}
	for (struct segment held = { .start_ns = segment->end_ns };
	     previous_holder(ledger, segment, &held);)
		charge_holder(ledger, payer, &held);
}
