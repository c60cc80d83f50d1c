#include "analyzer/path/dependencies.h"

/* The waits of one group for one effective waker. */
struct pair {
	uint32_t from, to;
	uint64_t count, spread;
	int64_t wait_ns;
	bool is_call;       /* Some of the waits are for its answers. */
	bool is_queue;      /* Some are at a lock. */
	int64_t imposed_ns; /* The part that TCP, a grace period or a throttle caused. */
};

struct survey {
	struct dependencies *dependencies;
	const struct graph *graph;
	const struct policy *policy;
	bool any_wait;
	VECTOR(struct pair) pairs;
	struct map pair_by_ends;
	struct map created;      /* By creator and created. */
	uint64_t *most_frequent; /* For each vertex. */
};

static void add_dependency(struct dependencies *dependencies, uint32_t from, uint32_t to)
{
	if (depends_on(dependencies, from, to))
		return;
	map_set(&dependencies->pairs, map_pair(from, to), 0);
	VECTOR_PUSH(&dependencies->of[from].partners, to);
}

static void add_handoffs(struct dependencies *dependencies, uint32_t vertex, uint64_t count)
{
	dependencies->of[vertex].is_active = true;
	dependencies->of[vertex].handoffs += count;
}

static void count_pairs(struct survey *survey)
{
	VECTOR_EACH(wait, &survey->graph->waits->activities) {
		if (!wait->count || wait->kind == WAIT_IDLE || wait->waker == ACTOR_UNKNOWN)
			continue;
		/* A guess at a holder is no reason to count a stranger in. */
		if (wait->is_presumed &&
		    !(graph_vertex(survey->graph, wait->group)->roles & ROLE_TARGET))
			continue;
		uint32_t to = graph_vertex_of_waker(survey->graph, wait->waker);
		struct pair *pair =
			MAP_ITEM(&survey->pair_by_ends, &survey->pairs, map_pair(wait->group, to),
				 (struct pair){ .from = wait->group, .to = to });
		/* A timeout where it otherwise waits for a thread is no job of its own. */
		pair->count += wait->ending == ENDED_EARLY || wait->in_event_loop ? 0 : wait->count;
		pair->spread |= wait->ending == ENDED_EARLY ? 0 : wait->spread;
		pair->wait_ns += wait->wait_ns;
		pair->is_call |= wait->trigger == TRIGGER_REPLY;
		pair->imposed_ns += wait->cause.kind == WAIT_KERNEL_TIMER ? wait->wait_ns : 0;
		pair->is_queue |= wait->kind == WAIT_LOCK && wait->cause.kind == WAIT_LOCK;
		survey->most_frequent[pair->from] =
			GREATER(survey->most_frequent[pair->from], pair->count);
		survey->most_frequent[to] = GREATER(survey->most_frequent[to], pair->count);
	}
}

static double share_of_life(const struct survey *survey, const struct pair *pair)
{
	return RATIO(pair->wait_ns, graph_vertex(survey->graph, pair->from)->life_ns);
}

/* Ungrouped, each two threads of a large pool may meet only once. */
static bool joins_ungrouped_peers(const struct graph *graph, const struct pair *pair)
{
	const char *from = graph_vertex(graph, pair->from)->name,
		   *to = graph_vertex(graph, pair->to)->name;
	size_t stem = groups_stem_length(from);
	return graph->grouping == GROUPING_NONE && from[stem] && stem == groups_stem_length(to) &&
	       strncmp(from, to, stem) == 0;
}

static bool recurs(const struct survey *survey, const struct pair *pair)
{
	const struct graph *graph = survey->graph;
	/* A large socket buffer makes a sender's waits few, but the interface is busy throughout.
	 */
	const struct source *device = graph_vertex(graph, pair->to)->source;
	return survey->any_wait || joins_ungrouped_peers(graph, pair) ||
	       (device &&
		(device->kind == KIND_DISK || timeline_saturates(graph->timeline, device))) ||
	       (pair->is_queue &&
		share_of_life(survey, pair) >= survey->policy->dependency_share) ||
	       __builtin_popcountll(pair->spread) >= survey->policy->recurring_spread ||
	       RATIO(pair->count, graph_vertex(graph, pair->from)->threads.count) >=
		       survey->policy->least_repeats;
}

static bool joins_programs(const struct survey *survey, const struct pair *pair)
{
	return is_program(graph_vertex(survey->graph, pair->from)) &&
	       is_program(graph_vertex(survey->graph, pair->to));
}

/* An event loop waits for many callees at once, and so hardly for one in which its calls queue. */
static bool calls_a_queue(const struct survey *survey, const struct pair *pair)
{
	uint32_t own = map_get(&survey->pair_by_ends, map_pair(pair->to, pair->to));
	return pair->is_call && own != NO_INDEX &&
	       share_of_life(survey, &survey->pairs.items[own]) >= survey->policy->serialised_share;
}

static bool carries_work(const struct survey *survey, const struct pair *pair)
{
	double share = share_of_life(survey, pair);
	return joins_programs(survey, pair) &&
	       (share >= survey->policy->dependency_share || calls_a_queue(survey, pair) ||
		(share >= survey->policy->negligible_share &&
		 RATIO(pair->count, survey->most_frequent[pair->from]) >=
			 survey->policy->frequent_share));
}

static void weigh_recurring(struct survey *survey, const struct pair *pair)
{
	const struct vertex *to = graph_vertex(survey->graph, pair->to);
	if (carries_work(survey, pair)) {
		add_dependency(survey->dependencies, pair->from, pair->to);
		add_handoffs(survey->dependencies, pair->from, pair->count);
		add_handoffs(survey->dependencies, pair->to,
			     pair->from == pair->to ? 0 : pair->count);
	} else if (!is_program(to) && to->kind != KIND_TIMER &&
		   RATIO(pair->wait_ns, survey->graph->timeline->observed_ns) >=
			   survey->policy->active_share) {
		add_handoffs(survey->dependencies, pair->from, pair->count);
	}
}

static uint32_t creator_of(const struct graph *graph, const struct thread *thread)
{
	const struct timeline *timeline = graph->timeline;
	uint32_t creator = thread->creator;
	if (creator == NO_INDEX && thread->process != NO_INDEX) {
		const struct process *process = &timeline->processes.items[thread->process];
		if (thread == &timeline->threads.items[process->leader] &&
		    process->parent != NO_INDEX)
			process = &timeline->processes.items[process->parent];
		creator = process->leader;
	}
	return creator == NO_INDEX ? NO_INDEX : graph->vertex_of_thread[creator];
}

/* A stream of short lives depends on whoever starts them. */
static void survey_creators(struct survey *survey, uint32_t index)
{
	const struct graph *graph = survey->graph;
	const struct vertex *group = graph_vertex(graph, index);

	VECTOR_EACH(member, &group->threads) {
		const struct thread *thread = &graph->timeline->threads.items[*member];
		uint32_t creator = creator_of(graph, thread);
		if (creator == NO_INDEX || !is_program(graph_vertex(graph, creator)))
			continue;
		map_set(&survey->created, map_pair(creator, index), 0);
		if (!group->is_stream || !thread->born)
			continue;
		add_dependency(survey->dependencies, index, creator);
		add_handoffs(survey->dependencies, index, 1);
	}
}

/* A shell that waits once for each of its commands is what strings them together. */
static bool is_needed_once(const struct survey *survey, const struct pair *pair)
{
	const struct standing *of = survey->dependencies->of;
	double share = share_of_life(survey, pair);
	if (map_get(&survey->created, map_pair(pair->from, pair->to)) == NO_INDEX)
		return of[pair->from].is_active && of[pair->to].is_active &&
		       joins_programs(survey, pair) && share >= survey->policy->dependency_share;
	return share >= (graph_vertex(survey->graph, pair->to)->is_short_lived
				 ? survey->policy->negligible_share
				 : survey->policy->dependency_share);
}

static void weigh_single_waits(struct survey *survey)
{
	const struct graph *graph = survey->graph;
	AUTO(free) bool *leads_to_work = NEW_ARRAY(bool, graph->vertices.count);
	for (uint32_t i = 0; i < graph->vertices.count; i++)
		leads_to_work[i] =
			survey->dependencies->of[i].is_active && is_program(graph_vertex(graph, i));
	for (bool grew = true; grew;) {
		grew = false;
		VECTOR_EACH(pair, &survey->pairs) {
			if (!leads_to_work[pair->to] ||
			    depends_on(survey->dependencies, pair->from, pair->to) ||
			    !is_needed_once(survey, pair))
				continue;
			add_dependency(survey->dependencies, pair->from, pair->to);
			grew = leads_to_work[pair->from] = true;
		}
	}
}

/*
 * A caller that has enough to do seldom waits for its callee, and one that queues for a CPU may
 * never do so. It works with it all the same.
 */
static void add_callees(struct survey *survey)
{
	struct dependencies *dependencies = survey->dependencies;
	VECTOR_EACH(pair, &survey->pairs) {
		const struct vertex *waker = graph_vertex(survey->graph, pair->to);
		if (!recurs(survey, pair))
			continue;
		if (depends_on(dependencies, pair->to, pair->from))
			VECTOR_PUSH(&dependencies->of[pair->from].partners, pair->to);
		if (depends_on(dependencies, pair->from, pair->to) &&
		    RATIO(waker->runnable_ns, survey->graph->timeline->observed_ns) >=
			    survey->policy->dependency_share)
			VECTOR_PUSH(&dependencies->of[pair->to].partners, pair->from);
	}
}

/* Of several callees that work side by side, only the slowest is ever waited for. */
static void add_unawaited(struct survey *survey)
{
	const struct graph *graph = survey->graph;
	SCOPED(tally_release) struct tally counts = { 0 };
	VECTOR_EACH(pickup, &graph->timeline->pickups) {
		uint32_t reader = graph->vertex_of_thread[pickup->reader],
			 sender = graph->vertex_of_thread[pickup->sender];
		if (pickup->is_request || reader == NO_INDEX || sender == NO_INDEX ||
		    !depends_on(survey->dependencies, sender, reader))
			continue;
		tally_add(&counts, map_pair(reader, sender), 1);
		if (tally_sum(&counts, map_pair(reader, sender)) ==
		    (int64_t)survey->policy->least_repeats)
			VECTOR_PUSH(&survey->dependencies->of[reader].partners, sender);
	}
}

struct dependencies *dependencies_find(const struct graph *graph, bool any_wait)
{
	struct dependencies *dependencies = NEW(struct dependencies);
	*dependencies = (struct dependencies){ graph, .of = NEW_ARRAY(struct standing,
								      graph->vertices.count) };
	struct survey survey = { dependencies, graph, graph->policy, any_wait,
				 .most_frequent = NEW_ARRAY(uint64_t, graph->vertices.count) };
	count_pairs(&survey);
	for (uint32_t i = 0; i < graph->vertices.count; i++) {
		const struct vertex *vertex = graph_vertex(graph, i);
		/* On a crowded machine even idle threads queue for a while as they start. */
		dependencies->of[i].is_active |=
			RATIO(vertex->running_ns, graph->timeline->observed_ns) >=
				survey.policy->active_share ||
			RATIO(vertex->runnable_ns, graph->timeline->observed_ns) >=
				survey.policy->dependency_share;
		if (is_program(vertex))
			survey_creators(&survey, i);
	}
	VECTOR_EACH(pair, &survey.pairs) {
		if (recurs(&survey, pair))
			weigh_recurring(&survey, pair);
		/* A program that the kernel holds up has work to do, however little it gets done.
		 */
		if (is_program(graph_vertex(graph, pair->from)) &&
		    RATIO(pair->imposed_ns, graph->timeline->observed_ns) >=
			    survey.policy->dependency_share)
			add_handoffs(dependencies, pair->from, pair->count);
	}
	weigh_single_waits(&survey);
	add_callees(&survey);
	add_unawaited(&survey);
	free(survey.pairs.items);
	free(survey.most_frequent);
	map_release(&survey.pair_by_ends);
	map_release(&survey.created);
	return dependencies;
}

void dependencies_free(struct dependencies *dependencies)
{
	if (!dependencies)
		return;
	for (size_t i = 0; i < dependencies->graph->vertices.count; i++)
		free(dependencies->of[i].partners.items);
	free(dependencies->of);
	map_release(&dependencies->pairs);
	free(dependencies);
}
