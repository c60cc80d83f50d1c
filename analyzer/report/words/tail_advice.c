/* What to change about a cause of slow requests. */
#include "analyzer/report/words/fixes.h"
#include "analyzer/report/words/tails.h"
#include "analyzer/waits/places.h"

#define LOOP_ADVICE \
	"Keep that call off the event loop: make it asynchronous, or give it to another thread"

static char *advice_for_rival(const struct graph *graph, const struct item *item)
{
	const struct vertex *rival = graph_vertex(graph, item->on);
	if (rival->is_recorder)
		return text_copy("That is the recorder itself: record with --no-stacks, or on a "
				 "machine with a CPU to spare");
	if (item->on == item->vertex)
		return text_copy("Its own threads fill the CPUs at those times: add CPUs, or let "
				 "fewer costly requests run at once");
	return text_format("Lower the priority of %s (nice, chrt --idle, cpu.weight), or keep it "
			   "off the CPUs of %s",
			   rival->title, label_of(graph, item->vertex));
}

/* Many wait for one call, since the one thread that makes it does nothing else meanwhile. */
static bool queues_at_caller(const struct graph *graph, const struct slow_cause *cause)
{
	const struct activity *call = cause->waiting.wait;
	return cause->facts->queues && call && call->trigger == TRIGGER_REPLY &&
	       !text_starts_with(cause->waiting.where.call ?: "", "epoll_") &&
	       graph_vertex(graph, call->group)->threads.count == 1;
}

static char *advice_for_wait(const struct graph *graph, const struct slow_cause *cause)
{
	const struct limit *top = cause->limits.items;
	const char *holder = label_of(graph, top->item.vertex);
	if (graph_wire_at(graph, top->item.on))
		return text_copy("Look at that network for queues and loss at those times, or make "
				 "these requests send less over it");
	if (top->item.resource == RESOURCE_NETWORK)
		return text_format("Look at the other machine, which %s is waiting for; set a "
				   "timeout on that call",
				   holder);
	if (top->item.resource == RESOURCE_DISK)
		return text_format(
			"Take that %s out of the requests' way: do it in the background, "
			"or in smaller parts",
			top->item.call ?: "disk I/O");
	if (top->wait && top->wait->in_event_loop && queues_at_caller(graph, cause))
		return text_format(
			"Run more than one %s: the requests queue behind its one call at a "
			"time. Or find the delay in %s that this call meets",
			label_of(graph, cause->waiting.wait->group), holder);
	if (top->wait && top->wait->in_event_loop)
		return text_format("Find the delay, timeout or backoff in %s that these requests "
				   "meet",
				   holder);
	return text_format("Remove or shorten that sleep in %s%s", holder,
			   cause->facts->queues ? ", or let others go on meanwhile" : "");
}

static char *advice_for_work(const struct service *service, const struct slow_cause *cause)
{
	const struct graph *graph = service->tail.graph;
	const struct tail_cause *facts = cause->facts;
	const struct limit *top = cause->limits.items;
	const char *holder = label_of(graph, facts->holder.vertex);
	if (slow_cause_is_burst(cause))
		return text_format("Spread the arrivals out, or give %s more workers", holder);
	if (facts->neighbour.vertex != NO_INDEX)
		return text_format("Spread out or throttle the I/O of %s, or give it a disk of its "
				   "own",
				   label_of(graph, facts->neighbour.vertex));
	if (cause_is(top->cause, "process.restart"))
		return text_copy(
			"Let the workers live (raise their limit on requests, memory or age), "
			"load the program before forking, or keep spare workers");
	if (cause_is(top->cause, "process.fork"))
		return text_format("Have %s fork less often or not at all, or keep less in its "
				   "memory; start programs with posix_spawn",
				   holder);
	if (cause->waiting.wait && cause_is(cause->waiting.wait->cause.name, CAUSE_NAME_OF_GIL))
		return text_copy(
			"Move that work to another process, or split it into small pieces");
	if (places_in_event_loop(cause->caller.frames))
		return text_copy(LOOP_ADVICE);
	if (cause->waiting.wait && cause->waiting.wait->kind == WAIT_LOCK &&
	    cause->waiting.wait->cause.kind != WAIT_LOCK && cause->caller.frames)
		return text_copy("If it is a pool, give that caller one of its own, or enlarge it. "
				 "If it is a lock, release it before that call");
	if (cause->waiting.wait && cause->waiting.wait->kind == WAIT_LOCK)
		return text_copy(
			cause->holds_lock
				? "Do that outside the lock: copy or swap the data under it, and "
				  "do "
				  "the slow part afterwards"
				: "Release the lock or end the transaction before that wait, or "
				  "let the others go on with the old data meanwhile");
	if (top->wait && places_in_event_loop(top->where.frames) && top->where.own_frame &&
	    !cause_is(top->cause, "event.poll"))
		return text_copy(LOOP_ADVICE);
	if (top->item.resource != RESOURCE_CPU)
		return advice_for_wait(graph, cause);
	if (service->endpoint && !facts->queues && !cause->waiting.wait && !cause->is_unread)
		return text_copy("These requests do more work than the rest: make that code "
				 "cheaper, or keep its result");
	return text_copy("Stop that work, split it into small pieces, or move it to a thread or "
			 "process that requests do not wait for");
}

static char *advise(const struct service *service, const struct slow_cause *cause)
{
	const struct graph *graph = service->tail.graph;
	const struct limit *top = cause->limits.items;
	if (cause->setting.cause)
		return remedy_change(graph, &cause->setting);
	if (cause->tasks.backlog.is_queue)
		return tasks_change(&cause->tasks, 0, 0);
	switch (cause->facts->holder.hold) {
	case HOLD_WORK:
		return advice_for_work(service, cause);
	case HOLD_RIVAL:
		return advice_for_rival(graph, &top->item);
	case HOLD_WAKING:
		return text_copy(input_tells(graph->timeline->facts, FACT_THROTTLING)
					 ? "Look outside the program: at steal time in a virtual "
					   "machine, or at deep sleep states of the CPUs"
					 : "Look outside the program: at a CPU quota (nr_throttled "
					   "in cpu.stat), or at steal time in a virtual machine");
	default:
		if (top->item.on != NO_INDEX)
			return text_format(
				"Look inside %s for a pool or a cap that %s uses up: enlarge "
				"it, or give that client its own. Long polls look the same",
				label_of(graph, top->item.vertex), label_of(graph, top->item.on));
		return text_format(
			"Look inside %s for a queue, a pool, a cap or a timer; long polls "
			"look the same, and are meant to wait",
			label_of(graph, top->item.vertex));
	}
}

char *tail_advice(const struct service *service, const struct slow_cause *cause)
{
	char *advice = advise(service, cause);
	text_append(&advice, ".");
	return advice;
}
