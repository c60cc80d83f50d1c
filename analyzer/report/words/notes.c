/* A finding's evidence, and what the trace cannot tell. */
#include "analyzer/findings/services.h"
#include "analyzer/report/words/fixes.h"
#include "analyzer/report/words/hosts.h"
#include "analyzer/waits/places.h"

#define NOTE(...) VECTOR_PUSH(notes, text_format(__VA_ARGS__))
enum {
	LONGEST_COMMAND = 160,
	MOST_NAMED = 3,
	HELD_REQUESTS = 4
};

/* Even without wakers, a trace shows who was at work. */
static void note_busiest(const struct result *result, sentence_vector *notes)
{
	const struct graph *graph = result->graph;
	SCOPED(tally_release) struct tally running = { 0 };
	for (uint32_t i = 0; i < graph->vertices.count; i++)
		if (result->in_scope[i] && graph_vertex(graph, i)->running_ns)
			tally_add(&running, i, graph_vertex(graph, i)->running_ns);
	tally_sort(&running);
	AUTO(free) char *list = NULL;
	for (size_t i = 0; i < LESSER(running.entries.count, MOST_NAMED); i++) {
		const struct vertex *group = graph_vertex(graph, running.entries.items[i].key);
		text_append(&list, "%s%s ran for %s and queued for a CPU for %s", i ? "; " : "",
			    group->label, show_duration(group->running_ns).text,
			    show_duration(group->runnable_ns).text);
	}
	if (list)
		NOTE("It does show that %s. 'whywait latency' lists the waits.", list);
}

/* A step of a script is known by its arguments: those of the member that ran longest. */
static void note_command(const struct graph *graph, const struct vertex *group,
			 sentence_vector *notes)
{
	const struct thread *threads = graph->timeline->threads.items, *best = NULL,
			    *starter = NULL;
	const char *const *commands = graph->waits->index->command_of;
	VECTOR_EACH(index, &group->threads) {
		const struct thread *thread = &threads[*index];
		uint32_t creator =
			thread->process == NO_INDEX
				? NO_INDEX
				: threads[graph->timeline->processes.items[thread->process].leader]
					  .creator;
		if (creator == NO_INDEX || threads[creator].is_recorder ||
		    !strchr(commands[thread->process] ?: "", ' ') ||
		    (best && thread->state_ns[STATE_RUNNING] <= best->state_ns[STATE_RUNNING]))
			continue;
		best = thread;
		starter = &threads[creator];
	}
	/* A server's processes of one name often say in their titles what each is for. */
	if (!best && group->command && group->has_namesake &&
	    threads[group->threads.items[0]].tid ==
		    timeline_pid_of(graph->timeline, &threads[group->threads.items[0]]))
		best = &threads[group->threads.items[0]];
	if (!best)
		return;
	const char *command = commands[best->process];
	NOTE("%s is", group->label);
	if (!group->command && starter)
		text_append(VECTOR_LAST(notes), " several processes; one, started by %s, runs",
			    starter->name);
	text_append(VECTOR_LAST(notes), ": %.*s%s", LONGEST_COMMAND, command,
		    strlen(command) > LONGEST_COMMAND ? "..." : "");
}

static void note_disk(const struct timeline *timeline, const struct source *disk,
		      sentence_vector *notes)
{
	double seconds = to_seconds(timeline->observed_ns),
	       depth = RATIO(disk->in_flight_ns, disk->busy_ns);
	if (!disk->operations) {
		NOTE("The trace shows no request to %s from start to end.", disk->label);
		return;
	}
	NOTE("%s is %.0f%% busy: %s requests/s, %s each, %s/s, queue depth %.1f.%s", disk->label,
	     100 * RATIO(disk->busy_ns, timeline->observed_ns),
	     show_count((uint64_t)RATIO(disk->operations, seconds)).text,
	     show_duration(disk->in_flight_ns / (int64_t)disk->operations).text,
	     show_size((uint64_t)RATIO(disk->bytes, seconds)).text, depth,
	     timeline_saturates(timeline, disk) && depth < timeline->policy->deep_queue
		     ? " It gets one request at a time; the trace cannot tell whether it would do "
		       "more with more in flight."
		     : "");
}

static void note_interface(const struct timeline *timeline, const struct source *interface,
			   sentence_vector *notes)
{
	if (interface->wire) {
		VECTOR_PUSH(notes, words_wire_note(timeline, interface->wire));
		return;
	}
	double backlog = RATIO(interface->backlog_ns, timeline->observed_ns);
	NOTE("%s sends %.1f Mbit/s", interface->label,
	     8e3 * RATIO(interface->bytes, timeline->observed_ns));
	if (backlog >= timeline->policy->active_share)
		text_append(VECTOR_LAST(notes), ", and packets queue for it %.0f%% of the time.",
			    100 * backlog);
	else if (interface->bits_per_second > 0)
		text_append(VECTOR_LAST(notes), " of the %.0f that it could.",
			    interface->bits_per_second / 1e6);
	else
		text_append(VECTOR_LAST(notes),
			    "; its speed is unknown (give it with --link-speed).");
}

static void note_limits(const struct graph *graph, const struct finding *finding,
			sentence_vector *notes)
{
	SCOPED(map_release) struct map seen = { 0 };
	VECTOR_EACH(limit, &finding->limits) {
		const struct item *item = &limit->item;
		const struct vertex *group = graph_vertex(graph, item->vertex);
		bool is_first = limit == finding->limits.items;
		if (!is_first && limit->share < NOTABLE_SHARE)
			continue;
		if ((is_first || group->has_namesake) && map_add(&seen, item->vertex))
			note_command(graph, group, notes);
		if (limit->wait && limit->wait->kind == WAIT_POLL &&
		    item->resource == RESOURCE_TIMER && finding->verdict != VERDICT_UNSATURATED)
			NOTE("%s is likely polling: %s times a second it wakes on a timer and does "
			     "next to nothing. A trace cannot show what for.",
			     group->label, show_rate(limit->wait_rate).text);
		if ((item->resource != RESOURCE_DISK && item->resource != RESOURCE_NETWORK) ||
		    !map_add(&seen, item->on))
			continue;
		(item->resource == RESOURCE_DISK ? note_disk : note_interface)(
			graph->timeline, graph_vertex(graph, item->on)->source, notes);
		double waited = RATIO(limit->waited_ns, limit->time_ns);
		if (item->call && waited < graph->policy->saturated_share)
			text_append(
				VECTOR_LAST(notes),
				" It is %.0f%% of %s; the rest is the kernel's work and waking up.",
				100 * waited, item->call);
	}
}

/* Where two readings fit, the summary has the likelier, and this gives the other. */
static void note_doubts(const struct graph *graph, const struct finding *finding,
			sentence_vector *notes)
{
	const struct pacing *pacing = &finding->pacing;
	bool has_cause = finding->lead && finding->lead->kind == FIX_SETTING;
	if (pacing->sleep && !pacing->is_certain && !has_cause &&
	    (pacing->paces || finding->verdict == VERDICT_LIMITED))
		NOTE("The trace cannot tell this sleep from %s. If %s, %s. To settle it, %s.",
		     pacing->paces ? "one that holds work up" : "one that sets the pace",
		     pacing->paces ? "it lies inside a request"
				   : "it is a rate limit or a client's pause",
		     pacing->paces ? "it is the limit" : "nothing here is saturated",
		     pacing->paces ? "offer more load: the rate rises only if the sleep was "
				     "setting the pace"
				   : "see whether work is waiting while it sleeps");
	if (finding->queue.wait && finding->queue.wait->is_presumed)
		NOTE("The lock did not change hands, so its holder is only presumed: %s is at work "
		     "meanwhile. If it is not the holder, the waiters are stuck. To settle it, "
		     "record for longer, or for a file see lslocks.",
		     label_of(graph, actor_index(finding->queue.wait->waker)));
	if (finding->queue.wait && finding->queue.where.frames && !finding->queue.holds_requests &&
	    finding->queue.wait->cause.kind != WAIT_LOCK && !finding->crew.interpreter)
		NOTE("The stack shows no lock, so these may be idle threads that wake each other. "
		     "To settle it, see where they wait; if they are idle, ease the first item.");
	AUTO(free) char *knot = words_list(graph, &finding->knot, MOST_NAMED);
	if (finding->knot_disagrees && !has_cause)
		NOTE("A second opinion differs: most waiting leads to %s. If easing %s gains "
		     "nothing, "
		     "look there.",
		     knot, label_of(graph, finding->limits.items[0].item.vertex));
}

static void note_doubts_of_cause(const struct graph *graph, const struct finding *finding,
				 sentence_vector *notes)
{
	const struct input_facts *facts = graph->timeline->facts;
	const struct fix *lead = finding->lead;
	const struct limit *top = finding->limits.items;
	if (lead && cause_is(lead->cause, "tcp.") && !input_tells(facts, FACT_TIMER_CALLBACKS))
		NOTE("Which of TCP's timers it is, is judged from the waits alone, so loss and a "
		     "full window look alike. Recording with BPF would name the timer, the port "
		     "and the sender.");
	if (lead && cause_is(lead->cause, "memory.reclaim") &&
	    lead->limit->item.resource == RESOURCE_DISK &&
	    lead->grounds.reread_share < graph->policy->core_share)
		NOTE("If each part of a file is read only once, more memory will not help. To "
		     "settle it, "
		     "see whether workingset_refault_file in memory.stat keeps rising.");
	if (!input_tells(facts, FACT_THROTTLING) && top->item.resource <= RESOURCE_WAKEUP &&
	    top->item.resource != RESOURCE_CPU && top->item.resource != RESOURCE_THROTTLED &&
	    finding->verdict == VERDICT_LIMITED)
		NOTE("A CPU quota can look the same. To settle it, see nr_throttled in the "
		     "cgroup's "
		     "cpu.stat, or record with BPF.");
}

static void note_doubts_of_workers(const struct graph *graph, const struct finding *finding,
				   sentence_vector *notes)
{
	const struct crew *crew = &finding->crew;
	if (crew->is_of_tasks && tasks_doubt(&finding->tasks))
		NOTE("%s", tasks_doubt(&finding->tasks));
	if (!finding->lead || crew->is_of_tasks ||
	    (finding->lead->kind != FIX_MORE_WORKERS && crew->shortage != SHORTAGE_CALLS))
		return;
	if (crew->wait && crew->wait->kind == WAIT_EXTERNAL) {
		const struct peer *peer = crew->wait->peer;
		AUTO(free)
		char *step = peer && peer->port ? words_record_peer(graph->timeline, peer) : NULL;
		NOTE("The other machine is not in the trace. If it is full itself, more workers "
		     "will not help. %s",
		     step
			     ?: "To settle it, add a few: if its answers get slower, it is the "
				"limit.");
	}
	if (crew->shortage == SHORTAGE_CALLS && crew->workers == 1)
		NOTE("If that one connection carries many calls at once, as with HTTP/2 or "
		     "pipelining, nothing waits there, and %s is the limit.",
		     label_of(graph, finding->limits.items[0].item.vertex));
	if (!input_tells(graph->timeline->facts, FACT_SOCKET_DATA))
		NOTE("The trace does not show how much work is waiting. Recording with BPF would "
		     "count the requests on sockets.");
}

/* What limits a program is not always what its user can change most easily. */
static void note_context(const struct result *result, const struct finding *finding,
			 sentence_vector *notes)
{
	const struct graph *graph = result->graph;
	const struct limit *top = finding->limits.items;
	const struct vertex *group = graph_vertex(graph, top->item.vertex);
	if (finding->verdict == VERDICT_UNSATURATED && finding->service.held >= HELD_REQUESTS)
		NOTE("Yet %s holds %s requests on average. If they are not meant to wait, as long "
		     "polls are, "
		     "they queue for something inside it that the trace does not show.",
		     label_of(graph, finding->service.vertex),
		     show_rate(finding->service.held).text);
	bool is_joined = timeline_is_joined(graph->timeline);
	if (graph_cpus_are_full(graph, top->item.vertex))
		NOTE("Every CPU%s%s is busy, so more threads or workers will not help.",
		     is_joined ? " of " : "",
		     is_joined ? graph_tier_of(graph, top->item.vertex)->name : "");
	if (group->spans_hosts)
		VECTOR_PUSH(notes, words_tier_note(graph->timeline,
						   graph_tier_of(graph, top->item.vertex)));
	if (finding->lead || finding->verdict != VERDICT_LIMITED)
		return;
	if (top->where.own_frame && top->where.own_frame->language && finding->service.per_second &&
	    top->share >= graph->policy->dominant_share && places_in_event_loop(top->where.frames))
		NOTE("This blocks the event loop, which serves nobody else meanwhile.");
	VECTOR_EACH(fix, &finding->fixes)
		if (fix->kind == FIX_MORE_WORKERS && fix->vertex == top->item.vertex &&
		    top->item.resource == RESOURCE_CPU &&
		    graph_tier_of(graph, fix->vertex)->cpus > fix->workers_before)
			NOTE("It works on %.0f CPU%s at a time, and the machine has more to give.",
			     fix->workers_before, plural((uint64_t)fix->workers_before));
	VECTOR_EACH(limit, &finding->limits) {
		const struct vertex *other = graph_vertex(graph, limit->item.vertex);
		if (other != group &&
		    graph_are_namesakes(graph, limit->item.vertex, top->item.vertex) &&
		    graph->waits->is_poller[limit->item.vertex] && limit->wait &&
		    limit->wait->kind == WAIT_POLL)
			NOTE("Meanwhile %s only sleeps and tries again. That looks like retrying "
			     "for a lock: if so, "
			     "do not hold the lock across this, or take it less often.",
			     other->title);
	}
}

static void note_wakings(const struct graph *graph, const struct finding *finding,
			 sentence_vector *notes)
{
	VECTOR_EACH(member, &finding->members) {
		uint64_t marked = 0;
		VECTOR_EACH(thread, &graph_vertex(graph, *member)->threads)
			marked += graph->timeline->threads.items[*thread].false_wakings;
		if (marked)
			NOTE("%s marked %s wake-up%s as false.", label_of(graph, *member),
			     show_count(marked).text, plural(marked));
	}
	if (finding->falsely_woken.vertex != NO_INDEX)
		NOTE("%.0f%% of the wake-ups of %s are likely false: it does next to nothing, and "
		     "waits again.",
		     100 * finding->falsely_woken.share,
		     label_of(graph, finding->falsely_woken.vertex));
}

sentence_vector words_notes(const struct result *result, const struct finding *finding,
			    size_t *doubts_out)
{
	const struct graph *graph = result->graph;
	sentence_vector all = { 0 }, *notes = &all;
	if (result->refusal > REFUSAL_UNUSABLE && !graph->timeline->facts->wakeups)
		note_busiest(result, notes);
	if (!finding->limits.count)
		return all;
	if (result->services->leads && finding == result->findings.items &&
	    finding->verdict <= VERDICT_SERIALISED)
		NOTE("The stalls may be all there is to this: between them the server has room. To "
		     "settle it, remove them and record again.");
	note_doubts(graph, finding, notes);
	note_doubts_of_cause(graph, finding, notes);
	note_doubts_of_workers(graph, finding, notes);
	note_context(result, finding, notes);
	if (doubts_out)
		*doubts_out = all.count;
	note_limits(graph, finding, notes);
	if (finding->progress.per_second)
		NOTE("Progress: '%s' %s times a second.", finding->progress.name,
		     show_rate(finding->progress.per_second).text);
	note_wakings(graph, finding, notes);
	const struct limit *top = finding->limits.items;
	if (top->item.resource == RESOURCE_DISK && top->item.call &&
	    strcmp(top->cause ?: "", "disk.sync") == 0 && finding->members.count > 1 &&
	    !top->prediction.withheld)
		NOTE("If one sync serves several requests, the gain will differ: a replay cannot "
		     "see batching.");
	if (!graph->waits->index->samples->all.count && !graph->timeline->facts->capture_command)
		NOTE("The recording has no stacks, so it cannot name the code.");
	return all;
}

void sentences_release(sentence_vector *sentences)
{
	VECTOR_EACH(sentence, sentences)
		free(*sentence);
	free(sentences->items);
}
