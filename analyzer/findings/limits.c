/* Turns a path's items into limits, each with its place in the code. */
#include "analyzer/findings/finding.h"
#include "analyzer/waits/places.h"

enum {
	MOST_FUNCTIONS = 8,
	DEEP_FRAMES = 48,
};

struct location location_of(const struct graph *graph, const struct site *site, uint32_t stack)
{
	if (stack == NO_INDEX)
		return (struct location){ 0 };
	const frame_vector *frames = stacks_detail(graph->waits->stacks, stack);
	return (struct location){ stacks_call(graph->waits->stacks, stack), frames,
				  places_own_frame(frames), site };
}

struct location location_of_wait(const struct graph *graph, const struct activity *wait)
{
	return location_of(graph, waits_site(graph->waits, wait), wait->place.stack);
}

/* A program can change which system calls it makes, but not what the kernel does in them. */
static struct hot_function function_of(struct stacks *stacks, uint32_t stack)
{
	const frame_vector *frames = stacks_outline(stacks, stack);
	if (!frames->count)
		return (struct hot_function){ .name = "unknown" };
	const struct frame *leaf = &frames->items[0];
	/* An interpreter's insides say nothing of the program that it runs. */
	if (!leaf->in_kernel && stacks_language(stacks, stack) == LANGUAGE_PYTHON)
		leaf = places_innermost_in_language(frames);
	const char *call = leaf->in_kernel ? stacks_call(stacks, stack) : NULL;
	return (struct hot_function){ .name = call ?: leaf->function,
				      .in_kernel = leaf->in_kernel };
}

static int hottest_first(const void *left, const void *right)
{
	const struct hot_function *a = left, *b = right;
	return COMPARE(b->samples, a->samples) ?: strcmp(a->name, b->name);
}

static void locate_running(const struct graph *graph, const struct tally *samples,
			   struct limit *limit)
{
	struct stacks *stacks = graph->waits->stacks;
	SCOPED(map_release) struct map by_name = { 0 };
	VECTOR_EACH(entry, &samples->entries) {
		struct hot_function found = function_of(stacks, entry->key);
		struct hot_function *function = MAP_ITEM(
			&by_name, &limit->hot, (uintptr_t)found.name << 1 | found.in_kernel, found);
		function->samples += entry->sum;
		function->share = RATIO(function->samples, samples->total);
	}
	VECTOR_SORT(&limit->hot, hottest_first);
	limit->hot.count = LESSER(limit->hot.count, MOST_FUNCTIONS);
	if (!limit->hot.count)
		return;
	const struct tally_entry *best = NULL;
	VECTOR_EACH(entry, &samples->entries) {
		struct hot_function function = function_of(stacks, entry->key);
		if (function.name == limit->hot.items[0].name &&
		    function.in_kernel == limit->hot.items[0].in_kernel &&
		    (!best || entry->sum > best->sum))
			best = entry;
	}
	limit->where = location_of(graph, NULL, best ? best->key : NO_INDEX);
	if (limit->hot.items[0].share < graph->policy->dominant_share)
		limit->where.call = NULL;
}

static void add_inclusive(struct stacks *stacks, const struct tally_entry *entry,
			  struct tally *inclusive)
{
	SCOPED(map_release) struct map seen = { 0 };
	VECTOR_EACH(frame, stacks_outline(stacks, entry->key))
		if (map_add(&seen, (uintptr_t)frame->function))
			tally_add(inclusive, (uintptr_t)frame->function, entry->sum);
}

struct focus {
	const char *function;
	const struct tally_entry *stack; /* The most frequent that holds it; or NULL. */
	int64_t samples;
};

/* The innermost function of the program's own that has more than that many samples. */
static struct focus innermost_with(struct stacks *stacks, const struct tally *samples,
				   const struct tally *inclusive, double more_than)
{
	struct focus best = { .samples = INT64_MAX };
	VECTOR_EACH(entry, &samples->entries)
		VECTOR_EACH(frame, stacks_outline(stacks, entry->key)) {
			int64_t sum = tally_sum(inclusive, (uintptr_t)frame->function);
			if ((double)sum <= more_than || !frame->is_named || !places_is_own(frame))
				continue;
			if (!best.stack || sum < best.samples ||
			    (frame->function == best.function && entry->sum > best.stack->sum))
				best = (struct focus){ frame->function, entry, sum };
			break;
		}
	return best;
}

/* Deep within a package, a stack may end before it reaches the program's own code. */
static struct tally without_cut_stacks(struct stacks *stacks, const struct tally *samples)
{
	struct tally whole = { 0 };
	VECTOR_EACH(entry, &samples->entries) {
		const frame_vector *frames = stacks_outline(stacks, entry->key);
		if (!stacks_language(stacks, entry->key) || frames->count < DEEP_FRAMES ||
		    places_reach_own_code(frames))
			tally_add(&whole, entry->key, entry->sum);
	}
	return whole;
}

/*
 * Work is often spread thin over small functions, of which the hottest says little. The one that
 * holds most of it may be a dispatcher, so one that holds most of that is shown, with its callers.
 */
static void find_focus(const struct graph *graph, const struct tally *all, struct limit *limit)
{
	struct stacks *stacks = graph->waits->stacks;
	SCOPED(tally_release) struct tally whole = without_cut_stacks(stacks, all);
	const struct tally *samples = whole.total >= LEAST_SAMPLES ? &whole : all;
	const struct policy *policy = graph->policy;
	SCOPED(tally_release) struct tally inclusive = { 0 };
	VECTOR_EACH(entry, &samples->entries)
		add_inclusive(stacks, entry, &inclusive);
	struct focus focus = innermost_with(stacks, samples, &inclusive,
					    policy->dominant_share * (double)samples->total);
	if (!focus.stack)
		return;
	struct focus inner = innermost_with(stacks, samples, &inclusive,
					    policy->dominant_share * (double)focus.samples);
	VECTOR_EACH(frame, stacks_outline(stacks, (inner.stack ?: focus.stack)->key))
		if (inner.stack && frame->function == focus.function)
			focus = inner;
	limit->focus = *stacks_detail(stacks, focus.stack->key);
	for (; limit->focus.count && limit->focus.items[0].function != focus.function;
	     limit->focus.count--) {
		const struct frame *callee = limit->focus.items++;
		limit->focus_has_callee = callee->language && !places_is_own(callee) &&
					  RATIO(tally_sum(&inclusive, (uintptr_t)callee->function),
						focus.samples) > policy->dominant_share;
	}
	limit->focus_share = RATIO(focus.samples, samples->total);
}

/* The heaviest wait that has a stack, or else the heaviest. */
static const struct activity *main_wait_of(const struct waits *waits, const struct cost *cost)
{
	const struct activity *best = NULL;
	int64_t best_ns = 0;
	VECTOR_EACH(entry, &cost->waits.entries) {
		const struct activity *wait = &waits->activities.items[entry->key];
		if (best && (COMPARE(wait->place.stack != NO_INDEX, best->place.stack != NO_INDEX)
				     ?: COMPARE(entry->sum, best_ns)) <= 0)
			continue;
		best = wait;
		best_ns = entry->sum;
	}
	return best;
}

/* One call can wait several times, and for several wakers. */
static void count_calls(const struct waits *waits, const struct cost *cost, struct limit *limit)
{
	SCOPED(tally_release) struct tally counts = { 0 };
	VECTOR_EACH(entry, &cost->waits.entries) {
		const struct activity *wait = &waits->activities.items[entry->key];
		if (wait->state == STATE_BLOCKED && waits->call_sites.items[wait->call_site].waits)
			tally_add(&counts, wait->call_site, (int64_t)wait->count);
	}
	VECTOR_EACH(site, &counts.entries)
		limit->calls +=
			LESSER(waits->call_sites.items[site->key].calls, (uint64_t)site->sum);
	limit->calls_a_wait = RATIO(limit->calls, counts.total);
}

limit_vector limits_list(const struct costs *costs, int64_t least_samples)
{
	limit_vector limits = { 0 };
	const struct graph *graph = costs->graph;
	VECTOR_EACH(cost, &costs->items) {
		struct limit limit = { cost->item,
				       main_wait_of(graph->waits, cost),
				       .time_ns = cost->time_ns,
				       .waited_ns = cost->waited_ns,
				       .share = RATIO(cost->time_ns, costs->total_ns),
				       .count = cost->count,
				       .evidence = { cost->sampled_ns, cost->inferred_ns } };
		if (limit.share < graph->policy->negligible_share && limits.count)
			break;
		if (limit.wait) {
			limit.where = location_of_wait(graph, limit.wait);
			limit.cause = limit.wait->cause.name;
			count_calls(graph->waits, cost, &limit);
		} else if (cost->cpu_samples.total >= least_samples) {
			locate_running(graph, &cost->cpu_samples, &limit);
			if (limit.share >= graph->policy->core_share)
				find_focus(graph, &cost->cpu_samples, &limit);
		} else if (cost->item.resource == RESOURCE_THROTTLED) {
			limit.cause = CAUSE_NAME_OF_QUOTA;
		}
		if (graph_wire_at(graph, limit.item.on))
			limit.cause = timeline_saturates(graph->timeline,
							 graph_vertex(graph, limit.item.on)->source)
					      ? CAUSE_NAME_OF_BANDWIDTH
					      : CAUSE_NAME_OF_LATENCY;
		VECTOR_PUSH(&limits, limit);
	}
	return limits;
}

void limits_release(limit_vector *limits)
{
	VECTOR_EACH(limit, limits)
		free(limit->hot.items);
	free(limits->items);
}
