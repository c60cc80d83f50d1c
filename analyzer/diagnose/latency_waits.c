#include "analyzer/diagnose/latency_waits.h"

#include "analyzer/timeline/sightings.h"

bool wait_is_open(const struct timeline *timeline, const struct segment *wait)
{
	/* The flags do not tell of a wait that the window cut short. */
	return wait->flags & (SEGMENT_OPEN_START | SEGMENT_OPEN_END) ||
	       wait->start_ns <= timeline->from_ns || wait->end_ns >= timeline->to_ns;
}

static struct cause cause_by_waker(const struct timeline *timeline, const struct segment *wait)
{
	static const char *const words[KIND_COUNT] = {
		[KIND_THREADS] = "waiting for another thread", [KIND_DISK] = "waiting for a disk",
		[KIND_NETWORK] = "waiting for the network",    [KIND_TIMER] = "waiting for a timer",
		[KIND_INTERRUPT] = "waiting for an interrupt", [KIND_UNKNOWN] = "unknown",
	};
	/* Most threads of a machine never stir, and would bury the waits that did happen. */
	if (wait->flags == (SEGMENT_OPEN_START | SEGMENT_OPEN_END))
		return (struct cause){ .words = "asleep throughout", .is_idle = true };
	enum kind kind = timeline_kind_of(timeline, wait->other);
	return (struct cause){ .words = words[kind],
			       .is_idle = kind == KIND_TIMER &&
					  !(wait->flags & SEGMENT_UNINTERRUPTIBLE) };
}

struct cause wait_cause(const struct graph *graph, struct causes *causes, uint32_t thread,
			const struct segment *wait, uint32_t stack)
{
	const char *scope =
		thread_scope_at(&graph->timeline->threads.items[thread], wait->start_ns);
	if (scope || wait->flags & SEGMENT_SPIN)
		return (struct cause){ .words = scope ?: "spinning on a lock", .has_rule = true };
	struct cause cause = { 0 };
	if (stack != NO_INDEX)
		cause = causes_of(causes, graph->sightings->samples->stacks, stack);
	/* Every driver has a loop of its own to wait for work in: no table can list them all. */
	if (!cause.has_rule && graph->timeline->threads.items[thread].in_kernel &&
	    !(wait->flags & SEGMENT_UNINTERRUPTIBLE))
		return (struct cause){ .words = "idle kernel thread", .is_idle = true };
	return cause.words ? cause : cause_by_waker(graph->timeline, wait);
}

const char *wait_label_of(const struct graph *graph, uint32_t actor)
{
	uint32_t vertex = graph_vertex_of(graph, actor);
	return vertex == NO_INDEX ? "unknown" : graph_vertex(graph, vertex)->label;
}

const char *wait_rival_at(const struct graph *graph, struct cursor *cursors, uint32_t cpu,
			  int64_t time_ns)
{
	const struct timeline *timeline = graph->timeline;
	if (cpu >= timeline->cpus.count ||
	    !track_seek(&timeline->cpus.items[cpu], &cursors[cpu], time_ns))
		return "unknown";
	const struct segment *segment = &cursors[cpu].segment;
	if (segment->state == STATE_RUNNING)
		return wait_label_of(graph, actor_of_thread(segment->other));
	return segment->state == STATE_BLOCKED ? "an idle CPU" : "unknown";
}
