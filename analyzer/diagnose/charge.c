#include "analyzer/diagnose/charge.h"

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
	free(ledger->items.items);
	free(ledger->cpu_cursors);
	map_release(&ledger->item_by_key);
}

void ledger_charge(struct ledger *ledger, uint32_t vertex, enum resource resource, uint32_t on,
		   int64_t time_ns)
{
	struct limit *item =
		MAP_ITEM(&ledger->item_by_key, &ledger->items, map_pair(vertex, on << 3 | resource),
			 (struct limit){ .vertex = vertex, .resource = resource, .on = on });
	item->time_ns += time_ns;
	item->count++;
}

void ledger_charge_source(struct ledger *ledger, uint32_t vertex, uint32_t actor, int64_t time_ns)
{
	static const enum resource resource_of[KIND_COUNT] = {
		[KIND_DISK] = RESOURCE_DISK,       [KIND_NETWORK] = RESOURCE_NETWORK,
		[KIND_TIMER] = RESOURCE_TIMER,     [KIND_INTERRUPT] = RESOURCE_UNKNOWN,
		[KIND_UNKNOWN] = RESOURCE_UNKNOWN,
	};
	const struct graph *graph = ledger->flows->graph;
	enum kind kind = timeline_kind_of(graph->timeline, actor);
	bool is_named = kind != KIND_TIMER && kind != KIND_UNKNOWN;
	ledger_charge(ledger, vertex, resource_of[kind],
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

static void charge_holder(struct ledger *ledger, uint32_t vertex, const struct segment *held)
{
	const struct graph *graph = ledger->flows->graph;
	uint32_t rival =
		held->state == STATE_RUNNING ? graph->vertex_of_thread[held->other] : NO_INDEX;
	if (rival == NO_INDEX)
		ledger_charge(ledger, vertex,
			      held->state == STATE_BLOCKED ? RESOURCE_WAKEUP : RESOURCE_RUNQUEUE,
			      NO_INDEX, segment_ns(held));
	else if (ledger->flows->flow_of[rival] == ledger->flow->number)
		ledger_charge(ledger, rival, RESOURCE_CPU, NO_INDEX, segment_ns(held));
	else if (!graph_vertex(graph, rival)
			  ->is_recorder) /* Unrecorded, that time would not be spent. */
		ledger_charge(ledger, vertex, RESOURCE_RUNQUEUE, rival, segment_ns(held));
}

void ledger_charge_runnable(struct ledger *ledger, uint32_t vertex, const struct segment *segment)
{
	if (was_throttled(ledger, segment)) {
		ledger_charge(ledger, vertex, RESOURCE_THROTTLED, NO_INDEX, segment_ns(segment));
		return;
	}
	for (struct segment held = { .start_ns = segment->end_ns };
	     previous_holder(ledger, segment, &held);)
		charge_holder(ledger, vertex, &held);
}

static int longest_first(const void *left, const void *right)
{
	const struct limit *a = left, *b = right;
	return COMPARE(b->time_ns, a->time_ns)
		       ?: COMPARE(a->vertex, b->vertex)
		       ?: COMPARE(a->resource, b->resource) ?: COMPARE(a->on, b->on);
}

int64_t ledger_close(struct ledger *ledger, limit_vector *limits_out)
{
	int64_t path_ns = 0;
	VECTOR_EACH(item, &ledger->items)
		path_ns += item->time_ns;
	VECTOR_SORT(&ledger->items, longest_first);
	VECTOR_EACH(item, &ledger->items) {
		item->share = RATIO(item->time_ns, path_ns);
		if (item->share >= LEAST_SHARE || !limits_out->count)
			VECTOR_PUSH(limits_out, *item);
	}
	return path_ns;
}
