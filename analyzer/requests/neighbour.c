/* A disk that is slow now and then is mostly busy with someone else's burst. Finds whose. */
#include "analyzer/requests/tail.h"

/* A request queues behind what was given to the disk shortly before it. */
#define LEAD_NS (4 * BATCH_NS)
/* A group that is this much busier during the stalls than otherwise is bursting. */
#define BURST_CONTRAST 2

static interval_vector windows_of(const struct tail *tail, const struct tail_cause *cause)
{
	interval_vector windows = { 0 };
	VECTOR_EACH(index, &cause->stalls) {
		struct interval time = tail->stalls.items[*index].time;
		time.start_ns -= LEAD_NS;
		if (windows.count && time.start_ns <= VECTOR_LAST(&windows)->end_ns)
			VECTOR_LAST(&windows)->end_ns =
				GREATER(VECTOR_LAST(&windows)->end_ns, time.end_ns);
		else
			VECTOR_PUSH(&windows, time);
	}
	return windows;
}

static int64_t bytes_within(const struct work *work, const interval_vector *windows)
{
	int64_t bytes = 0;
	VECTOR_EACH(batch, &work->batches) {
		size_t at = FIRST_WHERE(i, 0, windows->count,
					windows->items[i].end_ns >= batch->start_ns);
		if (at < windows->count && windows->items[at].start_ns <= batch->start_ns)
			bytes += (int64_t)batch->bytes;
	}
	return bytes;
}

struct watcher {
	const struct graph *graph;
	struct neighbour *neighbour;
};

static void add_stacks(void *context, const struct step *step)
{
	struct watcher *watcher = context;
	struct holder holder = holder_of(step);
	if (holder.hold == HOLD_WORK && holder.vertex == watcher->neighbour->vertex &&
	    step->resource != RESOURCE_TIMER)
		holder_add_stacks(watcher->graph, step, &watcher->neighbour->stacks);
}

void neighbour_find(const struct tail *tail, struct walker *walker, struct tail_cause *cause)
{
	const struct graph *graph = tail->graph;
	const struct item *item = &cause->costs.items.items[0].item;
	if (item->resource != RESOURCE_DISK)
		return;
	SCOPED(vector_release) interval_vector windows = windows_of(tail, cause);
	SCOPED(tally_release) struct tally within = { 0 };
	SCOPED(tally_release) struct tally overall = { 0 };
	SCOPED(tally_release) struct tally by_thread = { 0 };
	VECTOR_EACH(work, &graph->timeline->work) {
		if (graph->vertex_of_source[work->source] != item->on)
			continue;
		int64_t bytes = bytes_within(work, &windows);
		tally_add(&within, graph->vertex_of_thread[work->thread], bytes);
		tally_add(&overall, graph->vertex_of_thread[work->thread], (int64_t)work->bytes);
		tally_add(&by_thread, work->thread, bytes);
	}
	int64_t covered_ns = 0;
	VECTOR_EACH(window, &windows)
		covered_ns += interval_ns(*window);
	const struct tally_entry *most = tally_heaviest(&within);
	double covered = RATIO(covered_ns, graph->timeline->observed_ns);
	if (!most || most->key == NO_INDEX || most->key == item->vertex ||
	    RATIO(most->sum, within.total) < graph->policy->dominant_share ||
	    RATIO(most->sum, tally_sum(&overall, most->key)) <
		    BURST_CONTRAST * covered / (1 + covered))
		return;
	cause->neighbour = (struct neighbour){ most->key, .share = RATIO(most->sum, within.total) };
	struct watcher watcher = { graph, &cause->neighbour };
	uint32_t thread = tally_heaviest(&by_thread)->key;
	VECTOR_EACH(window, &windows)
		walk_from(walker, NULL, thread, *window, (struct visitor){ add_stacks, &watcher });
}
