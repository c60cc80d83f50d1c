#include "analyzer/findings/comparison.h"

#include <math.h>

struct matcher {
	struct comparison *comparison;
	const char **name_of[SIDES]; /* For each vertex. Equal names are equal pointers. */
	struct keys limits, waits;
	struct map groups, in_scope; /* By name. */
};

static const char *keep(struct comparison *comparison, const char *text)
{
	return text ? names_keep(&comparison->names, span_of(text)) : NULL;
}

static const char *full_name(struct comparison *comparison, const struct graph *graph,
			     const struct vertex *vertex, const char *name)
{
	AUTO(free) char *full = graph_name_at(graph, vertex, name);
	return keep(comparison, full);
}

static const char *pool_name(struct comparison *comparison, const struct graph *graph,
			     const struct vertex *vertex)
{
	size_t stem = groups_stem_length(vertex->name);
	if (vertex->kind != KIND_THREADS || !vertex->name[stem])
		return full_name(comparison, graph, vertex, vertex->name);
	AUTO(free) char *name = text_format("%.*s*", (int)stem, vertex->name);
	return full_name(comparison, graph, vertex, name);
}

/* 'worker-1' stands for 'worker-*' if the other side has that pool, but no such name. */
static void match_names(struct matcher *matcher, enum side side)
{
	struct comparison *comparison = matcher->comparison;
	SCOPED(map_release) struct map names = { 0 };
	SCOPED(map_release) struct map pools = { 0 };
	const struct graph *others = comparison->results[!side]->graph;
	VECTOR_EACH(other, &others->vertices) {
		map_set(&names, (uintptr_t)full_name(comparison, others, other, other->name), 0);
		map_set(&pools, (uintptr_t)pool_name(comparison, others, other), 0);
	}
	const struct graph *graph = comparison->results[side]->graph;
	matcher->name_of[side] = NEW_ARRAY(const char *, graph->vertices.count);
	VECTOR_EACH(vertex, &graph->vertices) {
		const char *name = full_name(comparison, graph, vertex, vertex->name),
			   *pool = pool_name(comparison, graph, vertex);
		bool by_pool = map_get(&names, (uintptr_t)name) == NO_INDEX &&
			       map_get(&pools, (uintptr_t)pool) != NO_INDEX;
		matcher->name_of[side][vertex - graph->vertices.items] = by_pool ? pool : name;
		if (comparison->results[side]->in_scope[vertex - graph->vertices.items])
			map_claim(&matcher->in_scope, (uintptr_t)(by_pool ? pool : name), 0)
				->value |= 1 << side;
	}
}

/* A group that only left the scope is not gone. */
static bool is_compared(const struct matcher *matcher, enum side side, uint32_t vertex)
{
	return matcher->comparison->results[side]->in_scope[vertex] ||
	       map_get(&matcher->in_scope, (uintptr_t)matcher->name_of[side][vertex]) ==
		       1U << !side;
}

static void add_limits(struct matcher *matcher, enum side side)
{
	struct comparison *comparison = matcher->comparison;
	const char **name_of = matcher->name_of[side];
	VECTOR_EACH(limit, &comparison->results[side]->findings.items[0].limits) {
		const char *on = limit->item.on == NO_INDEX ? NULL : name_of[limit->item.on];
		const char *call = limit->item.call;
		struct key key = KEY(limit->item.resource, limit->item.is_interrupts,
				     (uintptr_t)name_of[limit->item.vertex], (uintptr_t)on,
				     (uintptr_t)keep(comparison, call),
				     (uintptr_t)keep(comparison, limit->item.scope));
		struct limit_change *change = KEYED_ITEM(
			&matcher->limits, &comparison->limits, key,
			(struct limit_change){ .group = name_of[limit->item.vertex], .on = on });
		if (!change->share[side]) {
			change->limit = limit;
			change->graph = comparison->results[side]->graph;
		}
		change->share[side] += limit->share;
	}
}

static void add_groups(struct matcher *matcher, enum side side)
{
	const struct result *result = matcher->comparison->results[side];
	int64_t observed_ns = result->graph->timeline->observed_ns;
	for (uint32_t i = 0; i < result->graph->vertices.count; i++) {
		const struct vertex *group = graph_vertex(result->graph, i);
		if (!is_compared(matcher, side, i) || group->kind != KIND_THREADS)
			continue;
		const char *name = matcher->name_of[side][i];
		struct group_change *change =
			MAP_ITEM(&matcher->groups, &matcher->comparison->groups, (uintptr_t)name,
				 (struct group_change){ .name = name });
		change->threads[side] += group->threads.count;
		change->running[side] += RATIO(group->running_ns, observed_ns);
		change->runnable[side] += RATIO(group->runnable_ns, observed_ns);
		change->blocked[side] +=
			RATIO(group->life_ns - group->running_ns - group->runnable_ns, observed_ns);
	}
}

static void add_waits(struct matcher *matcher, enum side side)
{
	const struct result *result = matcher->comparison->results[side];
	const struct graph *graph = result->graph;
	VECTOR_EACH(edge, &graph->edges) {
		if (!is_compared(matcher, side, edge->from) ||
		    graph_vertex(graph, edge->from)->in_kernel || edge->wait_ns == edge->idle_ns ||
		    graph_vertex(graph, edge->to)->kind == KIND_UNKNOWN)
			continue;
		const char *from = matcher->name_of[side][edge->from];
		const char *to = matcher->name_of[side][edge->to];
		struct wait_change *change =
			KEYED_ITEM(&matcher->waits, &matcher->comparison->waits,
				   KEY((uintptr_t)from, (uintptr_t)to),
				   (struct wait_change){ .from = from, .to = to });
		change->is_handoff = from != to && is_program(graph_vertex(graph, edge->to));
		change->waiting[side] +=
			RATIO(edge->wait_ns - edge->idle_ns, graph->timeline->observed_ns);
		change->per_second[side] +=
			RATIO(edge->count, to_seconds(graph->timeline->observed_ns));
	}
}

static void add_throughputs(struct comparison *comparison)
{
	VECTOR_EACH(before, &comparison->results[BEFORE]->progress)
		VECTOR_EACH(after, &comparison->results[AFTER]->progress)
			if (strcmp(before->name, after->name) == 0 && before->per_second &&
			    after->per_second)
				VECTOR_PUSH(&comparison->throughputs,
					    (struct throughput_change){
						    before->name,
						    { before->per_second, after->per_second } });
}

/* The one at the same address, or else the program's only one: a test run may pick a new port. */
static const struct service *twin_of(const struct service *service, const struct result *other)
{
	const struct endpoint *own = service->endpoint;
	const struct service *only = NULL;
	size_t count = 0;
	VECTOR_EACH(twin, &other->services->all) {
		const struct endpoint *place = twin->endpoint;
		if (!twin->tail.count || strcmp(twin->name, service->name) != 0)
			continue;
		if (place->port == own->port && strcmp(place->path ?: "", own->path ?: "") == 0)
			return twin;
		only = count++ ? NULL : twin;
	}
	return only;
}

static void add_services(struct comparison *comparison)
{
	VECTOR_EACH(before, &comparison->results[BEFORE]->services->all) {
		const struct service *after = twin_of(before, comparison->results[AFTER]);
		if (after && twin_of(after, comparison->results[BEFORE]) == before)
			VECTOR_PUSH(&comparison->services,
				    (struct service_change){ { before, after } });
	}
}

static bool measure_by_requests(struct comparison *comparison)
{
	const char *names[SIDES];
	for (enum side side = BEFORE; side < SIDES; side++) {
		const struct service_rate *service =
			&comparison->results[side]->findings.items[0].service;
		if (!service->per_second)
			return false;
		const struct graph *graph = comparison->results[side]->graph;
		names[side] = pool_name(comparison, graph, graph_vertex(graph, service->vertex));
		comparison->throughput.per_second[side] = service->per_second;
	}
	comparison->throughput.name = names[AFTER];
	return names[BEFORE] == names[AFTER];
}

static int by_ratio(const void *left, const void *right)
{
	const struct throughput_change *a = left, *b = right;
	return COMPARE(a->per_second[AFTER] / a->per_second[BEFORE],
		       b->per_second[AFTER] / b->per_second[BEFORE]);
}

/*
 * A fix makes some waits rarer and batches others, so the middle one of those that both sides have
 * is taken. Peers wait for each other only by chance, and a timer does not follow the work.
 */
static bool measure_by_handoffs(struct comparison *comparison)
{
	const struct policy *policy = comparison->results[BEFORE]->graph->policy;
	SCOPED(vector_release) VECTOR(struct throughput_change) shared = { 0 };
	double most[SIDES] = { 0 };
	VECTOR_EACH(wait, &comparison->waits)
		for (enum side side = BEFORE; wait->is_handoff && side < SIDES; side++)
			most[side] = GREATER(most[side], wait->per_second[side]);
	VECTOR_EACH(wait, &comparison->waits) {
		bool counts = wait->is_handoff;
		for (enum side side = BEFORE; side < SIDES; side++)
			counts &= RATIO(wait->per_second[side], most[side]) >=
					  policy->frequent_share &&
				  wait->per_second[side] *
						  to_seconds(
							  comparison->results[side]
								  ->graph->timeline->observed_ns) >=
					  policy->least_repeats;
		if (counts)
			VECTOR_PUSH(&shared,
				    (struct throughput_change){ wait->from,
								{ wait->per_second[BEFORE],
								  wait->per_second[AFTER] } });
	}
	VECTOR_SORT(&shared, by_ratio);
	if (shared.count)
		comparison->throughput = shared.items[shared.count / 2];
	return shared.count;
}

static enum yardstick measure_throughput(struct comparison *comparison)
{
	if (comparison->throughputs.count) {
		comparison->throughput = comparison->throughputs.items[0];
		return YARDSTICK_PROGRESS;
	}
	if (comparison->shift == SHIFT_UNKNOWN)
		return YARDSTICK_NONE;
	if (measure_by_requests(comparison))
		return YARDSTICK_REQUESTS;
	return measure_by_handoffs(comparison) ? YARDSTICK_HANDOFFS : YARDSTICK_NONE;
}

static void judge(struct comparison *comparison)
{
	enum verdict verdicts[SIDES];
	for (enum side side = BEFORE; side < SIDES; side++) {
		verdicts[side] = comparison->results[side]->findings.items[0].verdict;
		if (verdicts[side] == VERDICT_UNDECIDED)
			return;
		const struct limit_change **top = &comparison->bottlenecks[side];
		VECTOR_EACH(change, &comparison->limits)
			if (verdicts[side] != VERDICT_UNSATURATED &&
			    change->share[side] > (*top ? (*top)->share[side] : 0))
				*top = change;
	}
	const struct limit_change *was = comparison->bottlenecks[BEFORE];
	const struct limit_change *is = comparison->bottlenecks[AFTER];
	bool is_same = was == is && verdicts[BEFORE] == verdicts[AFTER];
	/* Two items that are level swap places from one run to the next. */
	if (was && is)
		is_same = GREATER(was->share[BEFORE] - is->share[BEFORE],
				  is->share[AFTER] - was->share[AFTER]) <
			  is->graph->policy->active_share;
	comparison->shift = is_same ? SHIFT_NONE : SHIFT_MOVED;
}

static double moved(const double *values)
{
	return fabs(values[AFTER] - values[BEFORE]);
}

static int by_share_moved(const void *left, const void *right)
{
	const struct limit_change *a = left, *b = right;
	return COMPARE(moved(b->share), moved(a->share)) ?: strcmp(a->group, b->group);
}

static int by_running_moved(const void *left, const void *right)
{
	const struct group_change *a = left, *b = right;
	return COMPARE(moved(b->running), moved(a->running)) ?: strcmp(a->name, b->name);
}

static int by_waiting_moved(const void *left, const void *right)
{
	const struct wait_change *a = left, *b = right;
	return COMPARE(moved(b->waiting), moved(a->waiting))
		       ?: strcmp(a->from, b->from) ?: strcmp(a->to, b->to);
}

struct comparison *comparison_make(const struct result *before, const struct result *after)
{
	struct comparison *comparison = NEW(struct comparison);
	comparison->results[BEFORE] = before;
	comparison->results[AFTER] = after;
	struct matcher matcher = { .comparison = comparison };
	bool is_usable = before->refusal != REFUSAL_UNUSABLE && after->refusal != REFUSAL_UNUSABLE;
	for (enum side side = BEFORE; is_usable && side < SIDES; side++)
		match_names(&matcher, side);
	for (enum side side = BEFORE; is_usable && side < SIDES; side++) {
		add_limits(&matcher, side);
		add_groups(&matcher, side);
		add_waits(&matcher, side);
		free(matcher.name_of[side]);
	}
	keys_release(&matcher.limits);
	map_release(&matcher.groups);
	map_release(&matcher.in_scope);
	keys_release(&matcher.waits);
	add_throughputs(comparison);
	add_services(comparison);
	VECTOR_SORT(&comparison->limits, by_share_moved);
	VECTOR_SORT(&comparison->groups, by_running_moved);
	VECTOR_SORT(&comparison->waits, by_waiting_moved);
	judge(comparison);
	comparison->yardstick = measure_throughput(comparison);
	return comparison;
}

void comparison_free(struct comparison *comparison)
{
	if (!comparison)
		return;
	free(comparison->throughputs.items);
	free(comparison->services.items);
	free(comparison->limits.items);
	free(comparison->groups.items);
	free(comparison->waits.items);
	names_release(&comparison->names);
	free(comparison);
}
