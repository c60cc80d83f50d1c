/* Finds which of a finding's limits a lock is held across. The largest may lie outside the lock. */
#include <math.h>

#include "analyzer/findings/finding.h"
#include "analyzer/waits/places.h"

/* Enough to rank what a holder does. */
#define MOST_WAITS_WALKED 2000.0

static bool is_at_lock(const struct waits *waits, const struct activity *wait,
		       const struct activity *queue)
{
	return wait->state == STATE_BLOCKED && wait->kind == queue->kind &&
	       waits_site(waits, wait)->user_stack == waits_site(waits, queue)->user_stack;
}

/* Waits in a long queue overlap, so a part of them covers as much time as the whole path. */
static uint64_t stride_for(const struct path *path, const struct activity *queue)
{
	const struct waits *waits = path->graph->waits;
	double count = 0, wait_ns = 0;
	VECTOR_EACH(index, &waits->of_group[queue->group]) {
		const struct activity *wait = &waits->activities.items[*index];
		count += is_at_lock(waits, wait, queue) ? (double)wait->count : 0;
		wait_ns += is_at_lock(waits, wait, queue) ? (double)wait->wait_ns : 0;
	}
	return (uint64_t)fmax(fmax(count / MOST_WAITS_WALKED, 1),
			      RATIO(wait_ns, path->graph->timeline->observed_ns));
}

/* A walk back through a wait follows the lock from hand to hand. */
static void walk_waits(const struct path *path, const struct activity *queue, struct costs *costs)
{
	const struct graph *graph = path->graph;
	AUTO(walker_free) struct walker *walker = walker_new(path->flows);
	uint64_t stride = stride_for(path, queue), seen = 0;
	VECTOR_EACH(thread, &graph_vertex(graph, queue->group)->threads) {
		const struct track *track = &graph->timeline->threads.items[*thread].track;
		for (struct cursor cursor = { 0 }; track_next_wait(track, &cursor);) {
			struct interval time = { GREATER(cursor.segment.start_ns,
							 path->span.start_ns),
						 LESSER(cursor.segment.end_ns, path->span.end_ns) };
			if (interval_ns(time) > 0 &&
			    is_at_lock(graph->waits, waits_activity(graph->waits, *thread, &cursor),
				       queue) &&
			    (hash_mix(0, seen++) >> 32) % stride == 0)
				walk_from(walker, path->flow, *thread, time,
					  (struct visitor){ costs_add, costs });
		}
	}
	costs_settle(costs);
}

static int64_t time_of(const struct costs *held, const struct item *item)
{
	VECTOR_EACH(cost, &held->items)
		if (items_are_equal(&cost->item, item))
			return cost->time_ns;
	return 0;
}

/* The same item, with its place numbered as in the other costs. */
static struct item item_within(struct costs *held, const struct limit *limit)
{
	struct item item = limit->item;
	if (item.resource == RESOURCE_TIMER && limit->wait)
		item.place = places_number(&held->places, held->graph->waits->stacks,
					   limit->wait->place.stack);
	return item;
}

/* Waiters that pass the lock on wake most of the queue, whoever held it all that time. */
static uint32_t holder_of(const struct waits *waits, const struct activity *queue, uint32_t suspect)
{
	VECTOR_EACH(index, &waits->of_group[queue->group]) {
		const struct activity *wait = &waits->activities.items[*index];
		if (waker_group(wait) == suspect && is_at_lock(waits, wait, queue))
			return suspect;
	}
	return waker_group(queue);
}

/* The one that takes most of the time of the waits, or NULL. */
static const struct limit *limit_behind(const struct path *path, const struct finding *finding)
{
	SCOPED(costs_release) struct costs held = costs_start(path->graph, path->span);
	walk_waits(path, finding->crew.queue, &held);
	VECTOR_EACH(limit, &finding->limits) {
		struct item item = item_within(&held, limit);
		if (RATIO(time_of(&held, &item), held.total_ns) >
		    path->graph->policy->dominant_share)
			return limit;
	}
	return NULL;
}

void holding_find(const struct path *path, struct finding *finding)
{
	struct crew *crew = &finding->crew;
	finding->holding =
		(struct holding){ finding->limits.items,
				  crew->queue ? waker_group(crew->queue) : crew->vertex };
	const struct limit *limit = crew->queue ? limit_behind(path, finding) : NULL;
	if (!limit)
		return;
	bool is_anothers = limit->item.vertex != crew->vertex;
	/* Many threads in one wait look like a pool, but are none if nobody queues behind them. */
	if (crew->shortage == SHORTAGE_POOL && is_anothers && limit != finding->limits.items &&
	    waker_group(crew->wait) == NO_INDEX) {
		crew->shortage = SHORTAGE_LOCK;
		crew->workers = 1;
	}
	if (crew->shortage != SHORTAGE_LOCK)
		return;
	finding->holding.limit = limit;
	if (is_anothers)
		finding->holding.holder =
			holder_of(path->graph->waits, crew->queue, limit->item.vertex);
}
