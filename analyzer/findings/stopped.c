/* Makes the finding for threads that are stuck, or that stopped when their load ended. */
#include "analyzer/findings/finding.h"
#include "analyzer/findings/stuck.h"
#include "analyzer/waits/places.h"

struct inquiry {
	const struct flows *flows;
	const struct result *result;
	struct stuck_search search;
	struct map listed; /* From a place in the search to that in the finding. */
	struct finding finding;
	bool flow_stopped;
	bool any_listens; /* For requests, as a server does when its load has ended. */
};

static void inquiry_release(struct inquiry *inquiry)
{
	stuck_search_release(&inquiry->search);
	map_release(&inquiry->listed);
	finding_release(&inquiry->finding);
}

struct location location_of_stuck(const struct graph *graph, const struct stuck *stuck)
{
	return location_of(graph, &stuck->site, stuck->stack);
}

static bool is_in_scope(const struct flows *flows, uint32_t group)
{
	return group != NO_INDEX && flows->in_scope[group] &&
	       is_program(graph_vertex(flows->graph, group));
}

static void search_scope(struct inquiry *inquiry)
{
	const struct graph *graph = inquiry->flows->graph;
	const struct sample_index *index = graph->waits->index;
	struct stuck_search *search = &inquiry->search;
	for (uint32_t i = 0; i < graph->timeline->threads.count; i++)
		if (is_in_scope(inquiry->flows, graph->vertex_of_thread[i]) &&
		    standstill_found(&search->standstills, i) && !thread_keeps_house(graph, i))
			stuck_search_add(search, i);
	SCOPED(map_release) struct map searched = { 0 };
	for (uint32_t i = 0; i < index->samples->dumps.count; i++) {
		uint32_t process = index->process_of_dump[i];
		if (process != NO_INDEX && map_add(&searched, process) &&
		    is_in_scope(inquiry->flows,
				graph->vertex_of_thread[graph->timeline->processes.items[process]
								.leader]))
			stuck_tasks_find(&search->standstills, process, &search->all);
	}
}

/* Each is followed by whoever it waits for. */
static void list_chain(struct inquiry *inquiry, uint32_t at)
{
	stuck_vector *list = &inquiry->finding.stop.stuck;
	for (; at != NO_INDEX && map_intern(&inquiry->listed, at, list->count) == list->count;
	     at = inquiry->search.all.items[at].next)
		VECTOR_PUSH(list, inquiry->search.all.items[at]);
}

static int most_telling_first(const void *left, const void *right, void *context)
{
	const struct stuck *all = context, *a = all + *(const uint32_t *)left,
			   *b = all + *(const uint32_t *)right;
	return COMPARE(b->in_cycle, a->in_cycle) ?: COMPARE((unsigned)a->snag - 1, (unsigned)b->snag - 1)
		       ?: COMPARE(a->time.start_ns, b->time.start_ns) ?: COMPARE(a, b);
}

/* Consumes the chosen. */
static void list_in_order(struct inquiry *inquiry, index_vector chosen)
{
	if (chosen.count)
		qsort_r(chosen.items, chosen.count, sizeof(*chosen.items), most_telling_first,
			inquiry->search.all.items);
	VECTOR_EACH(index, &chosen)
		list_chain(inquiry, *index);
	free(chosen.items);
}

static bool awaits_recorded_host(const struct stuck *stuck)
{
	return stuck->far && stuck->next != NO_INDEX;
}

/* On a whole machine, some job is always suspended, or writing to a pager. */
static void list_stuck(struct inquiry *inquiry)
{
	index_vector chosen = { 0 };
	VECTOR_EACH(stuck, &inquiry->search.all)
		if (stuck->is_stuck && is_in_scope(inquiry->flows, stuck->group) &&
		    (!inquiry->result->is_everything || stuck->snag == SNAG_LOCK ||
		     stuck->in_cycle || awaits_recorded_host(stuck)))
			VECTOR_PUSH(&chosen, stuck - inquiry->search.all.items);
	list_in_order(inquiry, chosen);
}

/* Where a long-lived member has ended, the work is simply done. */
static bool has_stopped(const struct standstills *standstills, const struct flow *flow)
{
	const struct timeline *timeline = standstills->graph->timeline;
	VECTOR_EACH(vertex, &flow->core) {
		const struct vertex *group = graph_vertex(standstills->graph, *vertex);
		VECTOR_EACH(index, &group->threads) {
			bool came_and_went =
				group->is_stream && timeline->threads.items[*index].track.end_ns <
							    timeline->to_ns - standstills->least_ns;
			if (!came_and_went && !standstill_found(standstills, *index))
				return false;
		}
	}
	return true;
}

static void list_stopped_flows(struct inquiry *inquiry)
{
	const struct flows *flows = inquiry->flows;
	AUTO(free) bool *is_stopped_core = NEW_ARRAY(bool, flows->graph->vertices.count);
	VECTOR_EACH(flow, &flows->all)
		if (!flows->is_idle && has_stopped(&inquiry->search.standstills, flow))
			VECTOR_EACH(vertex, &flow->core)
				is_stopped_core[*vertex] = true;
	index_vector chosen = { 0 };
	VECTOR_EACH(stuck, &inquiry->search.all) {
		if (stuck->task || stuck->is_moving || !is_stopped_core[stuck->group] ||
		    !is_in_scope(flows, stuck->group) || stuck_awaits_work(&inquiry->search, stuck))
			continue;
		/* One that slept throughout was never seen to have any load. */
		if (stuck->began_unseen && !stuck->is_stuck &&
		    !graph_vertex(flows->graph, stuck->group)->running_ns)
			continue;
		VECTOR_PUSH(&chosen, stuck - inquiry->search.all.items);
		inquiry->flow_stopped = true;
		inquiry->any_listens |= stuck->wait->kind == WAIT_EXTERNAL && !stuck->is_stuck;
	}
	/* Beside a hang, the rest have simply run out of work. */
	if (inquiry->finding.stop.stuck.count)
		chosen.count = 0;
	list_in_order(inquiry, chosen);
}

/* host is NO_INDEX for all. */
static bool is_quiet_since(const struct flows *flows, uint32_t host, int64_t start_ns)
{
	const struct graph *graph = flows->graph;
	for (uint32_t i = 0; !flows->is_idle && i < graph->timeline->threads.count; i++)
		if ((host == NO_INDEX || graph->timeline->threads.items[i].host == host) &&
		    is_in_scope(flows, graph->vertex_of_thread[i]) &&
		    !thread_keeps_house(graph, i) && thread_works_since(graph, i, start_ns))
			return false;
	return true;
}

/* One connection may be left unread on purpose, by a server that goes on with the others. */
static const struct unread_connections *find_unread(const struct inquiry *inquiry)
{
	const struct graph *graph = inquiry->flows->graph;
	const struct timeline *timeline = graph->timeline;
	int64_t least_ns = inquiry->search.standstills.least_ns;
	VECTOR_EACH(unread, &graph->waits->index->unread) {
		uint32_t leader = timeline->processes.items[unread->process].leader;
		if (is_in_scope(inquiry->flows, graph->vertex_of_thread[leader]) &&
		    interval_ns(unread->time) >=
			    GREATER(least_ns, timeline->to_ns - unread->time.end_ns) &&
		    (inquiry->finding.stop.stuck.count ||
		     is_quiet_since(inquiry->flows, timeline->threads.items[leader].host,
				    unread->time.start_ns)))
			return unread;
	}
	return NULL;
}

/* Those of the server's threads that are in its own code, or else all; waits for work come last. */
static void list_servers(struct inquiry *inquiry, uint32_t process)
{
	const struct graph *graph = inquiry->flows->graph;
	const struct timeline *timeline = graph->timeline;
	const char *program =
		timeline->threads.items[timeline->processes.items[process].leader].name;
	index_vector ranks[3] = { 0 };
	for (uint32_t i = 0; i < timeline->threads.count; i++) {
		const struct thread *thread = &timeline->threads.items[i];
		if (!is_in_scope(inquiry->flows, graph->vertex_of_thread[i]) ||
		    timeline_program_of(timeline, thread) != program ||
		    thread_keeps_house(graph, i) ||
		    thread->track.end_ns < timeline->to_ns - inquiry->search.standstills.least_ns)
			continue;
		uint32_t index = stuck_search_add(&inquiry->search, i);
		const struct stuck *stuck = &inquiry->search.all.items[index];
		bool is_own = stuck->stack != NO_INDEX &&
			      places_own_frame(stacks_outline(graph->waits->stacks, stuck->stack));
		bool is_idle = stuck->snag == SNAG_CHILD ||
			       (stuck->wait && cause_is(stuck->wait->cause.name, "event."));
		VECTOR_PUSH(&ranks[is_own ? is_idle : 2], index);
	}
	if (ranks[0].count + ranks[1].count)
		ranks[2].count = 0;
	ARRAY_EACH(rank, ranks)
		list_in_order(inquiry, *rank);
}

static void list_callers(struct inquiry *inquiry)
{
	index_vector chosen = { 0 };
	VECTOR_EACH(stuck, &inquiry->search.all)
		if (stuck->snag == SNAG_ANSWER && is_in_scope(inquiry->flows, stuck->group))
			VECTOR_PUSH(&chosen, stuck - inquiry->search.all.items);
	list_in_order(inquiry, chosen);
}

/* The readers and writers of one lock wait at words that lie side by side. */
static void count_locks(const struct graph *graph, struct stop *stop)
{
	SCOPED(keys_release) struct keys locks = { 0 };
	VECTOR_EACH(stuck, &stop->stuck) {
		if (!stuck->is_stuck || stuck->snag != SNAG_LOCK)
			continue;
		stop->locked += stuck_count(stuck);
		uintptr_t file = (uintptr_t)stuck->site.file;
		uint64_t process = file ? 0 : graph_process_of(graph, stuck->group),
			 word = stuck->task ? 2 * sizeof(uint32_t) * stuck->task->queue
					    : stuck->site.futex;
		if (keys_find(&locks, KEY(process, file, word - sizeof(uint32_t))) == NO_INDEX &&
		    keys_find(&locks, KEY(process, file, word + sizeof(uint32_t))) == NO_INDEX)
			keys_number(&locks, KEY(process, file, word));
	}
	stop->locks = keys_count(&locks);
}

static void add_up(struct inquiry *inquiry)
{
	struct finding *finding = &inquiry->finding;
	struct stop *stop = &finding->stop;
	SCOPED(map_release) struct map members = { 0 };
	bool any_stuck = stop->stuck.count && stop->stuck.items[0].is_stuck;
	VECTOR_EACH(stuck, &stop->stuck) {
		if (stuck->next != NO_INDEX)
			stuck->next = map_get(&inquiry->listed, stuck->next);
		bool only_looks_on =
			!stuck->is_stuck || (stuck->snag >= SNAG_JOIN && !stuck->in_cycle);
		if (stuck->is_moving || (any_stuck && only_looks_on) ||
		    !is_in_scope(inquiry->flows, stuck->group))
			continue;
		(void)MAP_ITEM(&members, &finding->members, stuck->group, stuck->group);
		*(stuck->task ? &stop->tasks : &stop->threads) += stuck_count(stuck);
		finding->span.start_ns = GREATER(finding->span.start_ns, stuck->time.start_ns);
	}
	count_locks(inquiry->flows->graph, stop);
}

static void add_edges(const struct graph *graph, struct finding *finding)
{
	graph_await_edges(graph);
	SCOPED(map_release) struct map added = { 0 };
	VECTOR_EACH(stuck, &finding->stop.stuck) {
		const struct edge *edge =
			stuck->wait && !stuck->is_moving
				? graph_find_edge(graph, stuck->group,
						  graph_vertex_of_waker(graph, stuck->wait->waker))
				: NULL;
		if (edge)
			(void)MAP_ITEM(&added, &finding->edges, edge - graph->edges.items,
				       edge - graph->edges.items);
	}
	edges_divide(graph, finding);
}

/* Background threads stop whenever their batch is done, while the main flow goes on. */
static bool share_a_member(const struct finding *a, const struct finding *b)
{
	VECTOR_EACH(group, &a->members)
		VECTOR_EACH(member, &b->members)
			if (*member == *group)
				return true;
	return false;
}

/* A flow's finding may be about the very waits that never end, and take them for a queue. */
static bool is_explained(const struct stop *stop, const struct finding *other)
{
	const struct activity *top = other->limits.count ? other->limits.items[0].wait : NULL;
	VECTOR_EACH(stuck, &stop->stuck) {
		if (awaits_recorded_host(stuck) && other->verdict == VERDICT_OUTSIDE && top &&
		    top->group == stuck->group && top->place.site == stuck->wait->place.site)
			return true;
		if (stuck->task ? stuck->is_stuck && other->tasks.is_limit &&
					  other->tasks.backlog.stack == stuck->stack
				: stuck->wait &&
					  (stuck->wait == top || stuck->wait == other->queue.wait))
			return true;
	}
	return false;
}

static void drop_explained(const struct finding *stopped, bool is_quiet, bool drops_all,
			   finding_vector *findings)
{
	size_t kept = 0;
	VECTOR_EACH(other, findings) {
		bool says_nothing = other->verdict == VERDICT_UNSATURATED ||
				    other->verdict == VERDICT_UNDECIDED;
		if (drops_all || (is_quiet && says_nothing) || is_explained(&stopped->stop, other))
			finding_release(other);
		else
			findings->items[kept++] = *other;
	}
	findings->count = kept;
}

static bool is_about_holders_host(const struct graph *graph, const struct stuck *waiter,
				  const struct finding *other)
{
	if (!awaits_recorded_host(waiter))
		return false;
	VECTOR_EACH(member, &other->members)
		VECTOR_EACH(thread, &graph_vertex(graph, *member)->threads)
			if (graph->timeline->threads.items[*thread].host != waiter->far->host)
				return false;
	return true;
}

/* One thread parked on a lock, beside others that work, is often how it is meant to be. */
static void place_finding(struct inquiry *inquiry, finding_vector *findings)
{
	struct finding *finding = &inquiry->finding;
	const struct stop *stop = &finding->stop;
	const struct stuck *first = stop->stuck.items;
	const struct timeline *timeline = inquiry->flows->graph->timeline;
	bool is_hang = stop->unread || first->is_stuck;
	bool is_quiet = is_hang && is_quiet_since(inquiry->flows, NO_INDEX, finding->span.start_ns);
	/* The host that is waited for may well be busy. */
	bool stops_its_host =
		is_hang && awaits_recorded_host(first) &&
		is_quiet_since(inquiry->flows, timeline->threads.items[first->thread].host,
			       finding->span.start_ns);
	/* What ran before a hang that fills the window was only starting up. */
	bool is_all = RATIO(interval_ns(finding->span), timeline->to_ns - timeline->from_ns) >=
		      timeline->policy->saturated_share;
	if (is_hang)
		drop_explained(finding, is_quiet || stops_its_host,
			       inquiry->flows->is_idle || (is_quiet && is_all), findings);
	bool leads =
		!findings->count || is_quiet || stop->unread || stop->locked > 1 ||
		first->in_cycle || stops_its_host ||
		(is_hang && is_about_holders_host(inquiry->flows->graph, first, findings->items)) ||
		(inquiry->flow_stopped && !inquiry->any_listens &&
		 share_a_member(finding, findings->items));
	VECTOR_PUSH(findings, *finding);
	if (leads) {
		memmove(findings->items + 1, findings->items,
			(findings->count - 1) * sizeof(*finding));
		findings->items[0] = *finding;
	}
	*finding = (struct finding){ 0 };
}

/* A call that is never answered looks just like a subscription, so it gets no verdict. */
static void mention_callers(struct inquiry *inquiry, struct finding *first)
{
	if (!inquiry->flows->is_idle && first->limits.count)
		return;
	list_callers(inquiry);
	add_up(inquiry);
	first->stop = inquiry->finding.stop;
	inquiry->finding.stop = (struct stop){ 0 };
}

void stopped_add_finding(const struct flows *flows, struct result *result)
{
	const struct graph *graph = flows->graph;
	struct interval window = { graph->timeline->from_ns, graph->timeline->to_ns };
	SCOPED(inquiry_release)
	struct inquiry inquiry = { flows, result, stuck_search_start(graph),
				   .finding = finding_start(VERDICT_STOPPED, window) };
	struct stop *stop = &inquiry.finding.stop;
	search_scope(&inquiry);
	stuck_search_finish(&inquiry.search);
	list_stuck(&inquiry);
	stop->unread = find_unread(&inquiry);
	if (stop->unread && !stop->stuck.count)
		list_servers(&inquiry, stop->unread->process);
	list_stopped_flows(&inquiry);
	if (!stop->stuck.count) {
		mention_callers(&inquiry, result->findings.items);
		return;
	}
	add_up(&inquiry);
	/* Threads that wait behind one of TCP's long timers go on when it runs out. */
	const struct fix *lead = result->findings.items[0].lead;
	if (!stop->locked && !stop->unread && !stop->stuck.items[0].in_cycle && lead &&
	    cause_is(lead->cause, "tcp."))
		return;
	add_edges(graph, &inquiry.finding);
	place_finding(&inquiry, &result->findings);
}
