/* How to halve one item of the path. */
#include "analyzer/report/words/fixes.h"
#include "analyzer/report/words/hosts.h"

/* Parsing and answering take a tenth of this. The rest is what the request asks for. */
#define COSTLY_REQUEST_NS (2 * MILLISECOND)

/* "worker at slow_lookup (cache.c:69)", where the code is known. */
static char *name_culprit(const struct graph *graph, const struct limit *limit)
{
	struct location where =
		limit->wait
			? limit->where
			: (struct location){ .frames = &limit->focus,
					     .own_frame = limit->focus.count ? limit->focus.items
									     : NULL };
	AUTO(free)
	char *place = where.own_frame && where.own_frame->is_named
			      ? words_trail(&where, where.own_frame->line ? 1 : 3)
			      : NULL;
	return text_format("%s%s%s", label_of(graph, limit->item.vertex), place ? " at " : "",
			   place ?: "");
}

static char *change_for_timer(const struct graph *graph, const struct finding *finding,
			      const struct limit *limit, const char *culprit)
{
	const struct activity *wait = limit->wait;
	AUTO(free) char *callers = words_list(graph, &finding->victims, 2);
	if (wait && wait->kind == WAIT_POLL)
		return text_format("Wake %s when there is work, instead of letting it poll; if it "
				   "retries for a lock, hold that for less time",
				   culprit);
	if (!wait || wait->kind != WAIT_SLEEP)
		return text_format("Halve the calls of %s that the kernel delays: it did not ask "
				   "for this wait",
				   culprit);
	if (wait->in_event_loop && finding->pacing.sleep && finding->victims.count &&
	    limit->share >= graph->policy->dominant_share && !finding->crew.shortage &&
	    !input_tells(graph->timeline->facts, FACT_SOCKET_DATA))
		return text_format(
			"Keep more requests in flight, or halve the sleep: %s can take others "
			"meanwhile, so look for a pool or a cap on connections in %s",
			culprit, callers);
	if (wait->in_event_loop)
		return text_format("Halve the timed wait in %s: a delay, a rate limit or a backoff",
				   culprit);
	if (limit->share < graph->policy->dominant_share || limit->prediction.is_cut_short)
		return text_format("Halve the sleep in %s", culprit);
	return text_format("Halve the sleep in %s; removing it gains more", culprit);
}

static char *change_for_work(const struct result *result, const struct limit *limit,
			     const char *culprit)
{
	if (limit->item.is_interrupts)
		return text_format("Steer interrupts away from the CPUs of %s", culprit);
	if (limit->where.call)
		return text_format("Halve the calls of %s by %s: do more in each, as with a "
				   "buffer, or keep its result",
				   limit->where.call, culprit);
	char *text = text_format(
		"Halve the CPU time of %s%s", culprit,
		graph_cpus_are_full(result->graph, limit->item.vertex) ? ", or add CPUs" : "");
	if (limit->per_request_ns >= COSTLY_REQUEST_NS &&
	    limit->share >= result->graph->policy->dominant_share)
		text_append(
			&text,
			". Each request takes %s of it: see from that code whether a setting, a "
			"cache or an index would spare it",
			show_duration(limit->per_request_ns).text);
	return text;
}

static char *change_for_disk(const struct graph *graph, const struct finding *finding,
			     const struct limit *limit)
{
	const char *group = label_of(graph, limit->item.vertex);
	if (finding->neighbour.vertex != NO_INDEX &&
	    limit->item.on == finding->limits.items[0].item.on)
		return text_format("Throttle %s, or move one of them to another device",
				   label_of(graph, finding->neighbour.vertex));
	if (graph_wire_at(graph, limit->item.on))
		return words_wire_change(graph->timeline, graph_wire_at(graph, limit->item.on));
	if (limit->wait && limit->wait->peer) {
		AUTO(free) char *peer = words_peer(limit->wait);
		return text_format(
			"Halve the time that %s takes to answer %s, or call it half as often", peer,
			group);
	}
	if (limit->item.resource == RESOURCE_NETWORK)
		return text_copy("Send half as much, as by compressing it, or raise the "
				 "interface's speed or rate limit");
	if (limit->item.call && cause_is(limit->cause, "disk.sync") &&
	    strstr(limit->item.call, "write"))
		return text_format("Have %s write half as often, by batching: the file is opened "
				   "with O_SYNC or O_DSYNC, so each write waits for the disk",
				   group);
	if (limit->item.call && cause_is(limit->cause, "disk.sync"))
		return text_format("Have %s call %s half as often, by batching more into each "
				   "commit, or use a faster disk",
				   group, limit->item.call);
	return text_format("Halve the disk time of %s%s%s: make fewer or larger requests, cache "
			   "them, or use a faster disk",
			   group, limit->item.call ? " in " : "", limit->item.call ?: "");
}

static char *change_in_place(const struct result *result, const struct finding *finding,
			     const struct limit *limit)
{
	const struct graph *graph = result->graph;
	if (limit->item.resource <= RESOURCE_WAKEUP &&
	    limit->item.vertex == finding->falsely_woken.vertex)
		return text_format("Wake only as many threads of %s as there is work for",
				   label_of(graph, limit->item.vertex));
	AUTO(free) char *culprit = name_culprit(graph, limit);
	switch (limit->item.resource) {
	case RESOURCE_CPU:
		return change_for_work(result, limit, culprit);
	case RESOURCE_RUNQUEUE:
		return text_format("Give %s a CPU of its own, or lower the priority of %s", culprit,
				   limit->item.on == NO_INDEX ? "its rival"
							      : label_of(graph, limit->item.on));
	case RESOURCE_THROTTLED:
		return text_format("Raise the CPU quota of the cgroup of %s", culprit);
	case RESOURCE_WAKEUP:
		return text_format(
			"Hand work to %s in larger batches, so that it wakes half as often",
			culprit);
	case RESOURCE_DISK:
	case RESOURCE_NETWORK:
		return change_for_disk(graph, finding, limit);
	default:
		return change_for_timer(graph, finding, limit, culprit);
	}
}

char *shortening_change(const struct result *result, const struct finding *finding,
			const struct limit *limit)
{
	const struct graph *graph = result->graph;
	const struct service_rate *service = &finding->service;
	char *text = change_in_place(result, finding, limit);
	if (limit != finding->limits.items || service->calls_each < graph->policy->dominant_share)
		return text;
	AUTO(free)
	char *server = graph_name_at(graph, graph_vertex(graph, service->vertex),
				     graph_program_of(graph, service->vertex) ?: "the server");
	text_append(&text,
		    ". Or call it less: each request to %s makes %.1f calls to it, so cache "
		    "the answers, or see why any cache misses",
		    server, service->calls_each);
	return text;
}
