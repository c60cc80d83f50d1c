#include "analyzer/report/words/tails.h"

#include "analyzer/report/words/fixes.h"
#include "analyzer/waits/places.h"

#define RUNNER_UP_SHARE 0.25

char *words_service(const struct service *service)
{
	const struct endpoint *endpoint = service->endpoint;
	if (endpoint->port >= 0)
		return text_format("%s, port %d", service->name, endpoint->port);
	return text_format("%s, %s", service->name, endpoint->path ?: "marked");
}

char *words_latencies(const struct service *service)
{
	const struct tail *tail = &service->tail;
	uint64_t unmatched = service->endpoint->unmatched;
	if (!tail->count)
		return text_format("%s unmatched request%s", show_count(unmatched).text,
				   plural(unmatched));
	char *text = text_format("%s request%s: p50 %s, p99 %s, slowest %s",
				 show_count(tail->count).text, plural(tail->count),
				 show_duration(tail->p50_ns).text, show_duration(tail->p99_ns).text,
				 show_duration(tail->max_ns).text);
	if (unmatched)
		text_append(&text, "; %s unmatched", show_count(unmatched).text);
	return text;
}

static const char *note_on_unmatched(const struct service *service)
{
	const struct endpoint *endpoint = service->endpoint;
	if (service->hides_slow_ones)
		return "Slow ones are among the unmatched, which share a connection, as with "
		       "pipelining or HTTP/2. So p99 is too low. To time them, mark them with "
		       "whywait.h.";
	if (RATIO(endpoint->unmatched, endpoint->unmatched + service->tail.count) <
	    service->tail.graph->policy->core_share)
		return NULL;
	return endpoint_is_marked(endpoint)
		       ? "Unmatched ones began with an id that was still open, or lost a mark."
		       : "Unmatched ones are not timed: they share a connection, as with "
			 "pipelining or "
			 "HTTP/2, or are streams. To time them, mark them with whywait.h.";
}

static const char *note_on_latency(const struct service *service)
{
	const struct tail *tail = &service->tail;
	const struct policy *policy = tail->graph->policy;
	if (tail->reported || !service->is_explained || (double)tail->count < policy->least_repeats)
		return NULL;
	if (tail->p99_ns > tail->slow_ns)
		return "The slow ones have no cause in common; 'whywait requests' lists them.";
	if (tail->max_ns > tail->slow_ns && (double)tail->max_ns >= policy->least_stall_ns)
		return "Its latency is even but for a few, which 'whywait requests' lists.";
	return (double)tail->p99_ns <= policy->slow_factor * (double)tail->p50_ns
		       ? "Its latency is even."
		       : "Nothing holds it up for long; 'whywait requests' shows the short delays.";
}

char *words_service_note(const struct service *service)
{
	const struct endpoint *endpoint = service->endpoint;
	if (service->has_hung)
		return text_format(
			"It then stopped answering: %s more came from %.2f s on, and lay "
			"unread to the end.",
			show_count(endpoint->unread).text, to_seconds(endpoint->unread_from_ns));
	const char *note = note_on_unmatched(service) ?: note_on_latency(service);
	return note ? text_copy(note) : NULL;
}

const char *words_tail_title(const struct service *service)
{
	return service->endpoint ? "slow requests" : "stalls";
}

static uint32_t stalled_group(const struct tail *tail, const struct slow_cause *cause)
{
	const struct stall *stall = &tail->stalls.items[cause->facts->stalls.items[0]];
	return tail->graph->vertex_of_thread[stall->worst->reader];
}

/* "4% of the requests wait", or "The work of worker waits" */
static char *name_victims(const struct service *service, const struct slow_cause *cause)
{
	const struct tail *tail = &service->tail;
	uint64_t count = cause->facts->requests;
	if (!service->endpoint)
		return text_format("The work of %s waits",
				   label_of(tail->graph, stalled_group(tail, cause)));
	double percent = 100 * RATIO(count, tail->count);
	if (percent < 1 || count == 1)
		return text_format("%s request%s wait%s", show_count(count).text, plural(count),
				   count == 1 ? "s" : "");
	return text_format("%.0f%% of the requests wait", percent);
}

/* "for 50 ms, about every 1.0 s" */
static char *name_rhythm(const struct service *service, const struct slow_cause *cause)
{
	if (cause->is_steady)
		return text_format("for up to %s, all the time",
				   show_duration(cause->each_ns).text);
	char *text = text_format("for %s", show_duration(cause->each_ns).text);
	if (cause->times == 1)
		text_append(&text, ", once, at %.2f s", to_seconds(cause->first_ns));
	else if (cause->facts->queues || !service->endpoint)
		text_append(&text, " at a time, about every %s",
			    show_duration(cause->every_ns).text);
	else
		text_append(&text, " in each");
	return text;
}

/* Peers in two groups that do the same give two limits. */
static bool has_runner_up(const struct slow_cause *cause)
{
	const struct limit *top = cause->limits.items;
	return cause->facts->holder.hold == HOLD_WORK && cause->limits.count > 1 &&
	       top[1].share >= RUNNER_UP_SHARE && !top[1].item.is_interrupts &&
	       (top[1].item.resource != top->item.resource || top[1].item.call != top->item.call);
}

static char *name_doing(const struct graph *graph, const struct slow_cause *cause)
{
	const struct limit *top = cause->limits.items;
	char *text = words_limit(graph, top);
	if (cause_is(top->cause, "process.fork"))
		text_append(&text, ", where fork copies its page tables");
	else if (top->item.resource == RESOURCE_CPU && top->where.call)
		text_append(&text, " in %s", top->where.call);
	if (has_runner_up(cause)) {
		AUTO(free) char *second = words_limit(graph, top + 1);
		text_append(&text, " and %s", second);
	}
	return text;
}

static char *tell_of_work(const struct graph *graph, const struct slow_cause *cause,
			  const char *rhythm)
{
	const char *holder = label_of(graph, cause->facts->holder.vertex);
	const struct activity *wait = cause->waiting.wait;
	AUTO(free) char *doing = name_doing(graph, cause);
	if (slow_cause_is_burst(cause))
		return text_format("for their turn at %s, %s. Nothing stalls: they come in bursts, "
				   "and it answers one after another",
				   holder, rhythm);
	if (cause_is(cause->limits.items[0].cause, "process.restart"))
		return text_format(
			"for a new worker of %s to start, %s: none is free meanwhile, as "
			"when the old ones have exited",
			holder, rhythm);
	if (wait && wait->kind == WAIT_LOCK) {
		const struct site *site = cause->waiting.where.site;
		AUTO(free)
		char *lock = cause_is(wait->cause.name, CAUSE_NAME_OF_GIL)
				     ? text_copy("Python's interpreter lock (the GIL)")
			     : site && site->symbol ? text_format("the lock %s", site->symbol)
						    : text_copy(wait->cause.kind == WAIT_LOCK
									? "a lock"
									: "a lock or a pool");
		if (cause->holds_lock)
			return text_format("for %s, which %s holds %s, while it is %s", lock,
					   holder, rhythm, doing);
		return text_format("for %s, %s. Its holder is waiting for %s, which is %s", lock,
				   rhythm, holder, doing);
	}
	return text_format("%s %s, which is %s, %s", cause->is_unread ? "in line for" : "for",
			   holder, doing, rhythm);
}

static char *tell(const struct graph *graph, const struct slow_cause *cause, const char *rhythm)
{
	const struct limit *top = cause->limits.items;
	const char *group = label_of(graph, top->item.vertex);
	switch (cause->facts->holder.hold) {
	case HOLD_WORK:
		return tell_of_work(graph, cause, rhythm);
	case HOLD_RIVAL:
		return text_format("for a CPU: %s is ready to run, but %s takes the CPU %s", group,
				   label_of(graph, top->item.on), rhythm);
	case HOLD_QUOTA:
		return text_format("for a CPU %s", rhythm);
	case HOLD_WAKING:
		return text_format("%s, although %s has been woken and its CPU seems idle", rhythm,
				   group);
	case HOLD_UNSEEN:
		break;
	}
	if (top->item.on != NO_INDEX)
		return text_format(
			"inside %s %s. It is idle meanwhile, so the trace cannot tell for "
			"what, but they go on just after it hears from %s",
			group, rhythm, label_of(graph, top->item.on));
	return text_format("%s, and the trace cannot tell for what: %s is idle meanwhile", rhythm,
			   group);
}

static char *tell_who_waits(const struct service *service, const struct slow_cause *cause)
{
	const struct graph *graph = service->tail.graph;
	struct holder holder = cause->facts->holder;
	AUTO(free) char *rhythm = name_rhythm(service, cause);
	if (!service->endpoint && holder.hold == HOLD_WORK && !cause->waiting.wait &&
	    holder.vertex == stalled_group(&service->tail, cause)) {
		AUTO(free) char *doing = name_doing(graph, cause);
		return text_format("%s gets nothing else done while it is %s, %s.",
				   label_of(graph, holder.vertex), doing, rhythm);
	}
	AUTO(free) char *victims = name_victims(service, cause);
	if (cause->tasks.backlog.is_queue) {
		AUTO(free) char *serving = tasks_serving(&cause->tasks);
		return text_format("%s %s (sampled), %s. %s.", victims, tasks_wait(&cause->tasks),
				   rhythm, serving);
	}
	AUTO(free) char *story = tell(graph, cause, rhythm);
	return text_format("%s %s.", victims, story);
}

static char *summarise(const struct service *service, const struct slow_cause *cause)
{
	const struct graph *graph = service->tail.graph;
	const struct tail_cause *facts = cause->facts;
	char *text = tell_who_waits(service, cause);
	if (cause->setting.cause) {
		AUTO(free) char *trouble = remedy_story(graph, &cause->setting);
		text_append(&text, " %s.", trouble);
	}
	const struct tally_entry *most = tally_heaviest(&facts->hosts);
	if (most && timeline_tier_of(graph->timeline, most->key)->hosts.count > 1 &&
	    RATIO(most->sum, facts->hosts.total) >= graph->policy->saturated_share)
		text_append(&text, " That happens on %s.",
			    graph->timeline->hosts.items[most->key].name);
	if (facts->neighbour.vertex != NO_INDEX)
		text_append(&text, " At those times %s gives the disk %.0f%% of its load.",
			    label_of(graph, facts->neighbour.vertex), 100 * facts->neighbour.share);
	if (places_in_event_loop(cause->caller.frames))
		text_append(&text, " The call to it blocks the event loop.");
	if (facts->follows)
		text_append(&text, " That happens only in the wake of another stall.");
	if (!service->endpoint || facts->holder.hold == HOLD_UNSEEN || facts->follows)
		return text;
	if (RATIO(facts->p99_without_ns, service->tail.p99_ns) < graph->policy->saturated_share)
		text_append(&text, " Without that, p99 would be about %s.",
			    show_duration(facts->p99_without_ns).text);
	else if (cause->share < graph->policy->saturated_share)
		text_append(&text, " Removing that alone would leave p99 as it is.");
	return text;
}

static void add_place(sentence_vector *places, const char *who, char *place)
{
	if (place)
		VECTOR_PUSH(places, text_format("%s: %s", who, place));
	free(place);
}

/* The requests may wait through a helper, whose stack would pass for the server's. */
static char *name_waiting(const struct service *service, const struct activity *wait)
{
	const struct graph *graph = service->tail.graph;
	char *text = text_copy("waiting");
	if (wait && service->endpoint &&
	    graph_program_of(graph, wait->group) != graph_program_of(graph, service->vertex))
		text_append(&text, " in %s", label_of(graph, wait->group));
	if (wait && wait->cause.has_rule && wait->kind != WAIT_LOCK)
		text_append(&text, " (%s)", wait->cause.words);
	return text;
}

struct tail_words words_slow_cause(const struct service *service, const struct slow_cause *cause)
{
	const struct graph *graph = service->tail.graph;
	const struct tail_cause *facts = cause->facts;
	struct tail_words words = { summarise(service, cause),
				    .advice = tail_advice(service, cause) };
	const struct limit *top = cause->limits.items;
	const struct activity *wait = cause->waiting.wait;
	AUTO(free) char *waiting = name_waiting(service, wait);
	tasks_add_places(&cause->tasks, cause->tasks.backlog.is_queue, &words.places);
	if (cause->tasks.backlog.is_queue && cause->tasks.serving.own_frame)
		return words;
	/* The collector's insides, and the code that happens to wait for it, are nothing to change.
	 */
	words_add_allocator(&cause->setting.grounds, &words.places);
	if (cause_is(cause->setting.cause, "runtime.gc") && words.places.count)
		return words;
	if (wait && !cause_is(wait->cause.name, "runtime."))
		add_place(&words.places, waiting, words_location(&cause->waiting.where));
	words_add_own_place("called from", &cause->caller, &words.places);
	if (facts->holder.hold == HOLD_WORK)
		add_place(&words.places, label_of(graph, top->item.vertex), words_place_of(top));
	if (has_runner_up(cause))
		add_place(&words.places, "and", words_place_of(top + 1));
	add_place(&words.places,
		  label_of(graph, facts->holder.hold == HOLD_RIVAL ? facts->holder.vertex
								   : facts->neighbour.vertex),
		  words_location(&cause->other_at));
	return words;
}

void tail_words_release(struct tail_words *words)
{
	free(words->summary);
	free(words->advice);
	sentences_release(&words->places);
}
