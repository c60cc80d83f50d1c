#include "analyzer/diagnose/charge.h"

#include "common/units.h"

/* Only a quota takes the CPU from a thread and then leaves it idle for this long. */
#define THROTTLED_IDLE_NS MILLISECOND

void charge_wait(struct ledger *ledger, const struct activity *payer, enum resource resource,
		 uint32_t on, int64_t time_ns)
{
	ledger_charge(ledger, payer->vertex, resource, on,
		      resource >= RESOURCE_WAKEUP ? payer : NULL, time_ns);
}

enum resource charge_resource_of(enum kind kind)
{
	if (kind == KIND_DISK || kind == KIND_NETWORK)
		return kind == KIND_DISK ? RESOURCE_DISK : RESOURCE_NETWORK;
	return kind == KIND_TIMER ? RESOURCE_TIMER : RESOURCE_UNKNOWN;
}

static uint32_t named_source(const struct graph *graph, uint32_t waker)
{
	enum kind kind = graph_vertex(graph, waker)->kind;
	return kind == KIND_TIMER || kind == KIND_UNKNOWN ? NO_INDEX : waker;
}

struct item charge_item_of(const struct graph *graph, const struct activity *wait)
{
	enum resource resource = charge_resource_of(graph_vertex(graph, wait->waker)->kind);
	return item_within(graph, item_of(wait->vertex, resource, named_source(graph, wait->waker)),
			   wait);
}

void charge_source(struct ledger *ledger, const struct activity *payer, uint32_t actor,
		   int64_t time_ns)
{
	const struct graph *graph = ledger->flows->graph;
	uint32_t waker = graph_vertex_of(graph, actor);
	charge_wait(ledger, payer, charge_resource_of(graph_vertex(graph, waker)->kind),
		    named_source(graph, waker), time_ns);
}

void charge_running(struct ledger *ledger, uint32_t thread, int64_t start_ns, int64_t end_ns,
		    const struct activity *caller)
{
	const struct graph *graph = ledger->flows->graph;
	struct account *account = ledger_charge(ledger, graph->vertex_of_thread[thread],
						RESOURCE_CPU, NO_INDEX, caller, end_ns - start_ns);
	struct range range = sightings_ticks_within(graph->sightings, thread, start_ns, end_ns);
	for (uint32_t i = range.first; i < range.end; i++)
		tally_add(&account->ticks, graph->sightings->ticks.items[i].stack, 1);
}

/* What the CPU did up to end_ns. The segment may reach further either way. */
static const struct segment *holder_at(struct ledger *ledger, uint32_t cpu, int64_t end_ns)
{
	static const struct segment unknown = { .state = STATE_UNKNOWN };
	struct cursor *cursor = &ledger->cpu_cursors[cpu];
	return track_seek(&ledger->flows->graph->timeline->cpus.items[cpu], cursor, end_ns)
		       ? &cursor->segment
		       : &unknown;
}

static bool was_throttled(struct ledger *ledger, const struct segment *runnable)
{
	if (!(runnable->flags & SEGMENT_PREEMPTED) || segment_ns(runnable) < THROTTLED_IDLE_NS)
		return false;
	int64_t idle_ns = 0;
	for (int64_t end_ns = runnable->end_ns, start_ns; end_ns > runnable->start_ns;
	     end_ns = start_ns) {
		const struct segment *held = holder_at(ledger, runnable->other, end_ns);
		start_ns = GREATER(held->start_ns, runnable->start_ns);
		idle_ns += held->state == STATE_BLOCKED ? end_ns - start_ns : 0;
	}
	return idle_ns >= THROTTLED_IDLE_NS;
}

static void charge_holder(struct ledger *ledger, const struct activity *payer,
			  const struct segment *held, int64_t start_ns, int64_t end_ns)
{
	const struct graph *graph = ledger->flows->graph;
	uint32_t rival =
		held->state == STATE_RUNNING ? graph->vertex_of_thread[held->other] : NO_INDEX;
	if (rival == NO_INDEX) {
		charge_wait(ledger, payer,
			    held->state == STATE_BLOCKED ? RESOURCE_WAKEUP : RESOURCE_RUNQUEUE,
			    NO_INDEX, end_ns - start_ns);
	} else if (ledger->flows->flow_of[rival] == ledger->flow->number) {
		charge_running(ledger, held->other, start_ns, end_ns, NULL);
	} else if (!graph_vertex(graph, rival)->is_recorder) {
		/* Unrecorded, the recorder's time would not be spent. */
		charge_wait(ledger, payer, RESOURCE_RUNQUEUE, rival, end_ns - start_ns);
	}
}

void charge_runnable(struct ledger *ledger, const struct activity *payer,
		     const struct segment *segment)
{
	if (was_throttled(ledger, segment)) {
		charge_wait(ledger, payer, RESOURCE_THROTTLED, NO_INDEX, segment_ns(segment));
		return;
	}
	for (int64_t end_ns = segment->end_ns, start_ns; end_ns > segment->start_ns;
	     end_ns = start_ns) {
		const struct segment *held = holder_at(ledger, segment->other, end_ns);
		start_ns = GREATER(held->start_ns, segment->start_ns);
		charge_holder(ledger, payer, held, start_ns, end_ns);
	}
}
