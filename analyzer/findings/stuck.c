#include "analyzer/findings/stuck.h"

#include "analyzer/waits/places.h"

enum {
	LONGEST_CHAIN = 16,
	WINDOW_PARTS = 64,
};

struct stuck_search stuck_search_start(const struct graph *graph)
{
	const struct timeline *timeline = graph->timeline;
	struct stuck_search search = { standstills_start(graph),
				       .threads_of =
					       NEW_ARRAY(index_vector, timeline->processes.count),
				       .children_of =
					       NEW_ARRAY(index_vector, timeline->processes.count) };
	VECTOR_EACH(thread, &timeline->threads) {
		uint32_t index = thread - timeline->threads.items;
		/* One that was killed at the end of the run was there all the same. */
		if (thread->process == NO_INDEX || graph->vertex_of_thread[index] == NO_INDEX ||
		    thread->track.end_ns < timeline->to_ns - search.standstills.least_ns)
			continue;
		uint32_t parent = timeline->processes.items[thread->process].parent;
		if (parent != NO_INDEX && !search.threads_of[thread->process].count)
			VECTOR_PUSH(&search.children_of[parent], thread->process);
		VECTOR_PUSH(&search.threads_of[thread->process], index);
	}
	return search;
}

void stuck_search_release(struct stuck_search *search)
{
	for (size_t i = 0; i < search->standstills.graph->timeline->processes.count; i++) {
		free(search->threads_of[i].items);
		free(search->children_of[i].items);
	}
	free(search->threads_of);
	free(search->children_of);
	free(search->all.items);
	map_release(&search->by_thread);
	map_release(&search->works);
	map_release(&search->pools);
	standstills_release(&search->standstills);
}

uint32_t stuck_search_add(struct stuck_search *search, uint32_t thread)
{
	return MAP_ITEM(&search->by_thread, &search->all, thread,
			standstill_describe(&search->standstills, thread)) -
	       search->all.items;
}

/* An idle program is in none of these. */
static bool is_held_up(enum snag snag)
{
	return snag != SNAG_NONE && snag <= SNAG_POOL;
}

/* A thousand may wait for one thread, so its track is read only from a few instants. */
static bool works_since(struct stuck_search *search, uint32_t thread, int64_t start_ns)
{
	const struct graph *graph = search->standstills.graph;
	int64_t from_ns = graph->timeline->from_ns,
		part_ns = (graph->timeline->to_ns - from_ns) / WINDOW_PARTS + 1;
	int64_t part = GREATER(start_ns - from_ns + part_ns - 1, 0) / part_ns;
	uint64_t key = map_pair(thread, part);
	if (map_get(&search->works, key) == NO_INDEX)
		map_set(&search->works, key,
			thread_works_since(graph, thread, from_ns + part * part_ns));
	return map_get(&search->works, key);
}

struct candidate {
	uint32_t thread, count;
	int rank;
};

/* Any thread of a process could release what it has, so one that is at work stands for it. */
static void offer_process(struct stuck_search *search, uint32_t process, struct stuck waiter,
			  struct candidate *best)
{
	const struct graph *graph = search->standstills.graph;
	VECTOR_EACH(thread, &search->threads_of[process]) {
		if (thread_keeps_house(graph, *thread))
			continue;
		uint32_t index = stuck_search_add(search, *thread);
		const struct stuck *offered = &search->all.items[index];
		bool works =
			offered->is_moving && works_since(search, *thread, waiter.time.start_ns);
		int rank = works                       ? (waiter.snag >= SNAG_ANSWER ? 2 : 4)
			   : is_held_up(offered->snag) ? 3
						       : offered->snag != SNAG_NONE;
		if (!best->count++ || rank > best->rank)
			*best = (struct candidate){ *thread, best->count, rank };
	}
}

/* Workers that were forked from one parent share its listener, and any of them could accept. */
static void offer_siblings(struct stuck_search *search, uint32_t worker, struct stuck waiter,
			   struct candidate *best)
{
	const struct timeline *timeline = search->standstills.graph->timeline;
	const struct process *processes = timeline->processes.items;
	const struct thread *threads = timeline->threads.items;
	const char *name = threads[processes[worker].leader].name;
	uint32_t parent = processes[worker].parent;
	if (parent == NO_INDEX || threads[processes[parent].leader].name != name)
		return;
	VECTOR_EACH(child, &search->children_of[parent])
		if (*child != worker && threads[processes[*child].leader].name == name)
			offer_process(search, *child, waiter, best);
}

/* The first thread at work among the children, and theirs; or NO_INDEX. */
static uint32_t find_work_below(struct stuck_search *search, uint32_t parent, int64_t since_ns)
{
	const struct graph *graph = search->standstills.graph;
	SCOPED(vector_release) index_vector queue = { 0 };
	VECTOR_PUSH(&queue, parent);
	/* Damaged input can make processes each other's parents. */
	for (size_t i = 0; i < LESSER(queue.count, graph->timeline->processes.count); i++) {
		uint32_t process = queue.items[i];
		VECTOR_EACH(thread, &search->threads_of[process])
			if (process != parent && !thread_keeps_house(graph, *thread) &&
			    works_since(search, *thread, since_ns))
				return *thread;
		VECTOR_EACH(child, &search->children_of[process])
			VECTOR_PUSH(&queue, *child);
	}
	return NO_INDEX;
}

/* A reader that rests while data waits for it may be handing that on to a child. */
static void follow_relay(struct stuck_search *search, uint32_t index, int64_t since_ns)
{
	struct stuck reader = search->all.items[index];
	uint32_t process =
		search->standstills.graph->timeline->threads.items[reader.thread].process;
	if (reader.snag != SNAG_NONE || !reader.wait || reader.holder != NO_INDEX ||
	    process == NO_INDEX)
		return;
	reader.holder = find_work_below(search, process, since_ns);
	if (reader.holder == NO_INDEX)
		return;
	reader.next = stuck_search_add(search, reader.holder);
	reader.is_presumed = true;
	search->all.items[index] = reader;
}

static void follow(struct stuck_search *search, uint32_t index)
{
	const struct graph *graph = search->standstills.graph;
	const struct thread *threads = graph->timeline->threads.items;
	struct stuck waiter = search->all.items[index];
	struct candidate best = { .thread = waiter.holder };
	if (waiter.snag == SNAG_CHILD && threads[waiter.thread].process != NO_INDEX) {
		VECTOR_EACH(child, &search->children_of[threads[waiter.thread].process])
			offer_process(search, *child, waiter, &best);
	} else if (waiter.holder != NO_INDEX && waiter.blocker.kind >= BLOCKER_FILE_LOCK &&
		   threads[waiter.holder].process != NO_INDEX) {
		offer_process(search, threads[waiter.holder].process, waiter, &best);
		if (waiter.far && waiter.far->is_unaccepted)
			offer_siblings(search, threads[waiter.holder].process, waiter, &best);
	}
	if (best.thread == NO_INDEX || graph->vertex_of_thread[best.thread] == NO_INDEX)
		return;
	waiter.holder = best.thread;
	waiter.next = stuck_search_add(search, best.thread);
	waiter.is_presumed |= best.count > 1 || (waiter.far && waiter.far->is_translated);
	search->all.items[index] = waiter;
	if (waiter.far && waiter.snag == SNAG_FULL)
		follow_relay(search, waiter.next, waiter.time.start_ns);
}

/* Two programs may well await each other's next word; a cycle needs more than that. */
static void mark_cycle(struct stuck *all, uint32_t first)
{
	bool holds_up = false, is_presumed = false;
	uint32_t at = first;
	do {
		holds_up |= is_held_up(all[at].snag);
		is_presumed |= all[at].is_presumed;
	} while ((at = all[at].next) != first);
	/* A thread that stands for its own process waits for the others there. */
	if (!holds_up || (is_presumed && all[first].next == first))
		return;
	do
		all[at].in_cycle = true;
	while ((at = all[at].next) != first);
}

/* Each waits for one other at most, so a walk that meets its own trail has found a cycle. */
static void find_cycles(stuck_vector *all)
{
	AUTO(free) uint32_t *walk_of = NEW_ARRAY(uint32_t, all->count);
	for (uint32_t start = 0; start < all->count; start++) {
		uint32_t at = start;
		for (; at != NO_INDEX && !walk_of[at]; at = all->items[at].next)
			walk_of[at] = start + 1;
		if (at != NO_INDEX && walk_of[at] == start + 1)
			mark_cycle(all->items, at);
	}
}

/* The holder may itself be waiting for a child, say, that is at work. A busy server proves less. */
bool stuck_awaits_work(struct stuck_search *search, const struct stuck *waiter)
{
	uint32_t at = waiter->next;
	for (int i = 0; i < LONGEST_CHAIN && at != NO_INDEX; i++, at = search->all.items[at].next) {
		const struct stuck *holder = &search->all.items[at];
		if ((holder->is_moving || standstill_is_usual(&search->standstills, holder)) &&
		    works_since(search, holder->thread, waiter->time.start_ns))
			return true;
		if (holder->snag == SNAG_ANSWER)
			break;
	}
	return false;
}

/* A pool's threads have one name, but for a number. */
static bool whole_pool_waits(struct stuck_search *search, const struct stuck *worker)
{
	const struct graph *graph = search->standstills.graph;
	const struct thread *threads = graph->timeline->threads.items,
			    *own = &threads[worker->thread];
	if (own->process == NO_INDEX)
		return false;
	VECTOR_EACH(thread, &search->threads_of[own->process]) {
		if (strncmp(threads[*thread].name, own->name, groups_stem_length(own->name)) != 0)
			continue;
		struct stuck other = standstill_describe(&search->standstills, *thread);
		if (other.snag != SNAG_POOL &&
		    (other.stack == NO_INDEX ||
		     places_in_pool(stacks_outline(graph->waits->stacks, other.stack))))
			return false;
	}
	return true;
}

static bool awaits_turn_to_listen(const struct stuck_search *search, const struct stuck *waiter)
{
	const struct stuck *holder =
		waiter->next == NO_INDEX ? NULL : &search->all.items[waiter->next];
	return waiter->snag == SNAG_LOCK && holder && holder->wait && holder->snag == SNAG_NONE &&
	       graph_are_namesakes(search->standstills.graph, waiter->group, holder->group) &&
	       cause_is_turn_to_listen(waiter->wait->cause.name, holder->wait->cause.name);
}

static bool is_stuck_itself(struct stuck_search *search, const struct stuck *stuck)
{
	if (stuck_is_hopeless(stuck))
		return true;
	/* Its data lies unread over there, however often that has happened before. */
	if (stuck->far && stuck->snag == SNAG_FULL && stuck->holder != NO_INDEX)
		return true;
	if (!is_held_up(stuck->snag) || standstill_is_usual(&search->standstills, stuck))
		return false;
	if (stuck->snag == SNAG_POOL) {
		if (map_get(&search->pools, stuck->group) == NO_INDEX)
			map_set(&search->pools, stuck->group, whole_pool_waits(search, stuck));
		return map_get(&search->pools, stuck->group);
	}
	if (awaits_turn_to_listen(search, stuck))
		return false;
	/* The waits know of a lock that changes hands, or whose likely holder is at work. */
	if (stuck->snag == SNAG_LOCK && actor_is_thread(stuck->wait->waker) &&
	    (stuck->next == NO_INDEX ||
	     waker_group(stuck->wait) != search->all.items[stuck->next].group))
		return false;
	/* Nothing else ties its wait to the work on the other host. */
	return stuck->far || !stuck_awaits_work(search, stuck);
}

/* A server that has one thread stuck may still answer, unless that is past all hope. */
static void spread_to_waiters(stuck_vector *all)
{
	for (bool grew = true; grew;) {
		grew = false;
		VECTOR_EACH(waiter, all) {
			const struct stuck *holder =
				waiter->next == NO_INDEX ? NULL : &all->items[waiter->next];
			if (!waiter->is_stuck && holder && holder->is_stuck &&
			    (waiter->snag != SNAG_ANSWER || !waiter->is_presumed ||
			     stuck_is_hopeless(holder)))
				grew = waiter->is_stuck = true;
		}
	}
}

/*
 * A lock may have changed hands since it was read, and a wait with a timeout ends by itself. A
 * stack that does not even name the lock's function may be of such a wait.
 */
static bool may_break(const struct stuck_search *search, const struct stuck *waiter)
{
	if (waiter->task || waiter->snag != SNAG_LOCK)
		return false;
	return waiter->blocker_ns < search->all.items[waiter->next].time.start_ns ||
	       waiter->wait->cause.kind != WAIT_LOCK ||
	       (waiter->stack != NO_INDEX &&
		PASSES_THROUGH(
			stacks_outline(search->standstills.graph->waits->stacks, waiter->stack),
			"*pthread_*_timed*lock*", "*pthread_*_clock*lock*", "java.*.tryLock"));
}

void stuck_search_finish(struct stuck_search *search)
{
	for (uint32_t i = 0; i < search->all.count; i++)
		if (!search->all.items[i].task)
			follow(search, i);
	find_cycles(&search->all);
	VECTOR_EACH(stuck, &search->all) {
		stuck->is_stuck = stuck->task ? stuck->is_stuck : is_stuck_itself(search, stuck);
		stuck->is_presumed |= stuck->in_cycle && may_break(search, stuck);
		stuck->is_outpaced = stuck->far && stuck_awaits_work(search, stuck);
	}
	spread_to_waiters(&search->all);
}
