#include "analyzer/diagnose/hot.h"

#include "analyzer/diagnose/location.h"
#include "common/units.h"

/* With fewer samples, whichever function comes first is chance. */
enum {
	LEAST_TICKS = 5,
	MOST_FUNCTIONS = 8
};

/* Below this, the time is not in any one call. */
#define OWN_CALL_SHARE 0.5

/* A program can change which system calls it makes, but not what the kernel does in them. */
static struct hot_function function_of(struct stacks *stacks, uint32_t stack)
{
	const frame_vector *frames = stacks_outline(stacks, stack);
	if (!frames->count)
		return (struct hot_function){ .name = "unknown" };
	const struct frame *leaf = &frames->items[0];
	const char *call = leaf->in_kernel ? stacks_call(stacks, stack) : NULL;
	return (struct hot_function){ .name = call ?: leaf->function,
				      .in_kernel = leaf->in_kernel };
}

static int hottest_first(const void *left, const void *right)
{
	const struct hot_function *a = left, *b = right;
	return COMPARE(b->samples, a->samples) ?: strcmp(a->name, b->name);
}

void hot_describe(const struct graph *graph, const struct tally *ticks, struct limit *limit)
{
	if (ticks->total < LEAST_TICKS)
		return;
	struct stacks *stacks = graph->sightings->samples->stacks;
	SCOPED(map_release) struct map by_name = { 0 };
	VECTOR_EACH(entry, &ticks->entries) {
		if (!entry->sum)
			continue;
		struct hot_function found = function_of(stacks, entry->key);
		struct hot_function *function = MAP_ITEM(
			&by_name, &limit->hot, (uintptr_t)found.name << 1 | found.in_kernel, found);
		function->samples += entry->sum;
		function->share = RATIO(function->samples, ticks->total);
	}
	VECTOR_SORT(&limit->hot, hottest_first);
	limit->hot.count = LESSER(limit->hot.count, MOST_FUNCTIONS);

	const struct tally_entry *best = NULL;
	VECTOR_EACH(entry, &ticks->entries)
		if (function_of(stacks, entry->key).name == limit->hot.items[0].name &&
		    (!best || entry->sum > best->sum))
			best = entry;
	limit->where = location_of(graph, NULL, best ? best->key : NO_INDEX);
	if (limit->hot.items[0].share < OWN_CALL_SHARE)
		limit->where.call = NULL;
}
