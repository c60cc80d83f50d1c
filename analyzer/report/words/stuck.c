#include "analyzer/report/words/stuck.h"

#include "analyzer/report/words/hosts.h"

const char *snag_name(enum snag snag)
{
	static const char *const names[] = {
		[SNAG_LOCK] = "lock",     [SNAG_SUSPENDED] = "suspended", [SNAG_FULL] = "reader",
		[SNAG_UNREAD] = "unread", [SNAG_QUEUE] = "queue",         [SNAG_POOL] = "task",
		[SNAG_ANSWER] = "answer", [SNAG_JOIN] = "thread",         [SNAG_CHILD] = "child",
	};
	return names[snag];
}

char *stuck_name(const struct graph *graph, const struct stuck *stuck, size_t alike)
{
	const struct vertex *group = graph_vertex(graph, stuck->group);
	if (stuck->task) {
		AUTO(free)
		char *program = graph_name_at(graph, group,
					      graph_program_of(graph, stuck->group) ?: group->name);
		return alike == 1 ? text_format("a goroutine of %s", program)
				  : text_format("%s goroutines of %s", show_count(alike).text,
						program);
	}
	const struct thread *thread = &graph->timeline->threads.items[stuck->thread];
	AUTO(free)
	char *name = timeline_name_on(graph->timeline, thread->host,
				      alike > 1 ? group->name : thread->name);
	if (alike > 1)
		return text_format("%s threads of %s", show_count(alike).text, name);
	return text_format("%s (%s %d)", name,
			   timeline_pid_of(graph->timeline, thread) == thread->tid ? "pid" : "tid",
			   thread->tid);
}

static char *name_holder(const struct graph *graph, const struct stop *stop,
			 const struct stuck *stuck)
{
	const struct stuck *holder = stuck_next(stop, stuck);
	if (holder == stuck && !stuck->task)
		return text_copy(stuck->is_presumed ? "its own process" : "itself");
	if (holder && stuck->snag == SNAG_CHILD) {
		const struct thread *thread = &graph->timeline->threads.items[holder->thread];
		return text_format("%s (pid %d)", timeline_program_of(graph->timeline, thread),
				   timeline_pid_of(graph->timeline, thread));
	}
	return holder ? stuck_name(graph, holder, stuck_count(holder)) : NULL;
}

static char *wait_at_lock(const struct graph *graph, const struct stuck *stuck, const char *holder)
{
	struct location where = location_of_stuck(graph, stuck);
	AUTO(free) char *object = words_object(&where);
	bool is_file = stuck->wait && cause_is(stuck->wait->cause.name, "lock.file");
	char *text;
	/* A runtime parks each thread at an address of its own, which is not the lock's. */
	if (stuck->wait && cause_is(stuck->wait->cause.name, CAUSE_NAME_OF_GIL))
		text = text_copy("for the GIL");
	else if (stuck->wait && cause_is(stuck->wait->cause.name, CAUSE_NAME_OF_CLASS))
		text = text_copy("for a class to be initialised");
	else if (!object || (!is_file && stacks_language(graph->waits->stacks, stuck->stack)))
		text = text_format("for a %s", is_file ? "file lock" : "lock");
	else
		text = text_format("for the lock %s%s", is_file ? "on " : "", object);
	if (holder)
		text_append(&text, ", %sheld by %s", stuck->task ? "presumably " : "", holder);
	else if (stuck->blocker.kind == BLOCKER_ABANDONED)
		text_append(&text, ", taken by thread %d, which is gone", stuck->blocker.id);
	return text;
}

static const char *full_thing(const struct stuck *stuck)
{
	const char *cause = stuck->wait->cause.name;
	return cause_is(cause, "pipe.")       ? "pipe"
	       : cause_is(cause, "socket.")   ? "socket"
	       : cause_is(cause, "terminal.") ? "terminal"
					      : "pipe or socket";
}

static char *wait_of_any_kind(const struct graph *graph, const struct stuck *stuck)
{
	static const char *const tasks[TASK_STATE_COUNT] = {
		[TASK_ON_THREAD] = "in a system call",
		[TASK_RUNNABLE] = "for a thread",
		[TASK_LOCK] = "for a lock",
		[TASK_SEND] = "to send to a channel",
		[TASK_RECEIVE] = "to receive from a channel",
		[TASK_POOL] = "for a connection from a pool",
		[TASK_NETWORK] = "for the network",
		[TASK_SLEEP] = "for a timer",
		[TASK_COLLECTOR] = "for the collector",
		[TASK_OTHER] = "at a condition or a WaitGroup",
	};
	if (stuck->task)
		return text_copy(tasks[stuck->task->state]);
	if (!stuck->wait)
		return text_copy("on the CPU");
	struct location where = location_of_stuck(graph, stuck);
	/* Only a lock's address is worth knowing. */
	where.site = stuck->site.symbol || stuck->site.file ? where.site : NULL;
	AUTO(free) char *call = words_wait(stuck->wait, &where);
	return call ? text_format("in %s", call) : text_copy("at a place that has no stack");
}

static char *wait_for_far_end(const struct stuck *stuck, const char *holder)
{
	AUTO(free) char *address = words_far_end(stuck->far);
	const char *doubt = stuck->far->is_translated ? "presumably " : "";
	if (stuck->snag == SNAG_FULL)
		return holder ? text_format("to write to a full socket to %s, whose reader is %s%s",
					    address, doubt, holder)
			      : text_format("to write to a full socket to %s", address);
	char *text = holder ? text_format("for an answer from %s%s at %s", doubt, holder, address)
			    : text_format("for an answer from %s", address);
	if (stuck->snag == SNAG_UNREAD)
		text_append(&text, ", which has not %s",
			    stuck->far->is_unaccepted ? "accepted the connection"
						      : "read the request");
	return text;
}

char *stuck_wait(const struct graph *graph, const struct stop *stop, const struct stuck *stuck)
{
	AUTO(free) char *holder = name_holder(graph, stop, stuck);
	if (stuck->far)
		return wait_for_far_end(stuck, holder);
	switch (stuck->snag) {
	case SNAG_LOCK:
		return wait_at_lock(graph, stuck, holder);
	case SNAG_SUSPENDED:
		return text_copy(stuck->wait->cause.words);
	case SNAG_FULL:
		return text_format("to write to a full %s%s%s", full_thing(stuck),
				   holder ? ", whose reader is " : "", holder ?: "");
	case SNAG_UNREAD:
		return text_format("for an answer from %s, which has not read the request",
				   holder ?: "a server");
	case SNAG_ANSWER:
		return text_format("for an answer from %s",
				   holder ?: "a server that the recording does not show");
	case SNAG_POOL:
		return text_copy("within a pool's task, for the result of another task");
	case SNAG_JOIN:
		return text_format("for %s to end", holder ?: "a thread");
	case SNAG_CHILD:
		return holder ? text_format("for %s to exit", holder)
			      : text_copy("for a child to exit");
	case SNAG_QUEUE:
	case SNAG_NONE:
		break;
	}
	char *text = wait_of_any_kind(graph, stuck);
	if (holder && !stuck->task)
		text_append(&text, ", presumably for %s, which it started", holder);
	return text;
}

char *stuck_sentence(const struct graph *graph, const struct stop *stop, const struct stuck *stuck,
		     size_t alike)
{
	AUTO(free) char *name = stuck_name(graph, stuck, alike);
	AUTO(free) char *wait = stuck_wait(graph, stop, stuck);
	bool is_one = alike == 1;
	if (stuck->is_moving)
		return text_format(stuck->task ? "%s %s waiting %s"
					       : "%s %s not stuck; it was last %s",
				   name, is_one ? "is" : "are", wait);
	if (stuck->has_ended)
		return text_format("%s waited from %.2f to %.2f s %s", name,
				   to_seconds(stuck->time.start_ns), to_seconds(stuck->time.end_ns),
				   wait);
	AUTO(free)
	char *since = stuck->began_unseen
			      ? text_copy("throughout")
			      : text_format("since %.2f s", to_seconds(stuck->time.start_ns));
	const char *verb = is_one ? "has" : "have";
	return stuck->snag == SNAG_SUSPENDED
		       ? text_format("%s %s been %s %s", name, verb, wait, since)
		       : text_format("%s %s waited %s %s", name, verb, since, wait);
}
