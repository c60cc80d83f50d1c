#include "analyzer/graph/retries.h"

/* Without stacks one sleep followed by a wait is ordinary: it takes a series to look like this. */
enum {
	LEAST_BLIND_RETRIES = 2
};

bool retries_is_plain_sleep(const struct graph *graph, uint32_t site)
{
	const char *call = site == NO_INDEX ? NULL : graph->sightings->sites.items[site].call;
	return call && strstr(call, "nanosleep");
}

int64_t retries_pending(const struct retries *retries, const struct graph *graph)
{
	if (!retries->count || (retries->site == NO_INDEX && retries->count < LEAST_BLIND_RETRIES))
		return 0;
	return retries_is_plain_sleep(graph, retries->site) ? 0 : retries->time_ns;
}

static bool is_same_place(const struct graph *graph, uint32_t a, uint32_t b)
{
	const struct site *sites = graph->sightings->sites.items;
	return a != NO_INDEX && b != NO_INDEX && sites[a].user_stack == sites[b].user_stack;
}

int64_t retries_feed(struct retries *retries, const struct graph *graph, const struct segment *wait,
		     uint32_t site)
{
	if (!retries->count && wait->other != ACTOR_TIMER)
		return 0;
	if (!(wait->flags & SEGMENT_RETRY))
		*retries = (struct retries){ 0 };
	if (wait->other == ACTOR_TIMER) {
		*retries = (struct retries){ retries->count + 1,
					     retries->time_ns + segment_ns(wait), site };
		return 0;
	}
	bool joins = retries->count >= LEAST_BLIND_RETRIES ||
		     (retries->count && is_same_place(graph, retries->site, site));
	int64_t joined_ns = joins ? retries_pending(retries, graph) : 0;
	*retries = (struct retries){ 0 };
	return joined_ns;
}
