/* What kind of hang a stop is, and what to do about it. */
#include "analyzer/report/words/hosts.h"
#include "analyzer/report/words/stuck.h"

enum trouble {
	TROUBLE_DEADLOCK,
	TROUBLE_OWN_LOCK,
	TROUBLE_CALL_DEADLOCK,
	TROUBLE_PIPE_DEADLOCK,
	TROUBLE_ABANDONED,
	TROUBLE_SIGNAL,
	TROUBLE_DEBUGGER,
	TROUBLE_FROZEN,
	TROUBLE_HOLDER_BLOCKED,
	TROUBLE_HOLDER_MOVED_ON,
	TROUBLE_CLASSES,
	TROUBLE_LOCKS,
	TROUBLE_LOCK,
	TROUBLE_FULL,
	TROUBLE_SLOW_READER,
	TROUBLE_NO_ARRIVAL,
	TROUBLE_UNREAD,
	TROUBLE_BUSY_SERVER,
	TROUBLE_QUEUE,
	TROUBLE_POOL,
	TROUBLE_SERVER,
	TROUBLE_UNANSWERED,
	TROUBLE_UNKNOWN,
};

static const struct {
	const char *diagnosis, *advice;
} troubles[] = {
	[TROUBLE_DEADLOCK] = { "each waits for the next, in a cycle.",
			       "Break the cycle: take these locks in one order everywhere, and "
			       "hold none while waiting for a thread or a process that needs it." },
	[TROUBLE_OWN_LOCK] = { "a thread waits for a lock that it holds itself.",
			       "Find where it took that lock before: further out in this stack, or "
			       "on a path that forgot to unlock." },
	[TROUBLE_CALL_DEADLOCK] = { "the calls go round in a cycle, and those who should take the "
				    "last one are waiting for the first.",
				    "Break the cycle: do not call back into a service that is "
				    "waiting for the answer, or give such calls workers of their "
				    "own. "
				    "Give each call a timeout." },
	[TROUBLE_PIPE_DEADLOCK] = { "the one that should read is itself waiting for the writer.",
				    "Read while the other side writes, and not only afterwards; "
				    "and close the ends that a process does not use." },
	[TROUBLE_ABANDONED] = { "The lock's holder is gone, so nothing will ever release it.",
				"Find the path on which a thread ends without unlocking, or a fork "
				"while another thread had the lock." },
	[TROUBLE_SIGNAL] = { "A process is stopped by a signal.",
			     "Continue it with kill -CONT, and find what stopped it: SIGSTOP, "
			     "Ctrl-Z, or a background job's use of its terminal." },
	[TROUBLE_DEBUGGER] = { "A debugger or a tracer has stopped it.",
			       "Continue or detach the tracer, which TracerPid in /proc/PID/status "
			       "names." },
	[TROUBLE_FROZEN] = { "Its cgroup is frozen.",
			     "Thaw the cgroup, or unpause its container." },
	[TROUBLE_HOLDER_BLOCKED] = { "The lock's holder is itself blocked, and has not let go.",
				     "Do not hold the lock across the holder's wait, or give that "
				     "wait a timeout. If it is meant to be long, record for "
				     "longer." },
	[TROUBLE_HOLDER_MOVED_ON] = { "The lock's holder goes on running, yet does not let go.",
				      "See whether the holder is retrying something with the lock "
				      "held, or took a path that forgot to unlock." },
	[TROUBLE_CLASSES] = { "They wait for classes to be initialised, which is a deadlock if the "
			      "static initialisers need each other.",
			      "See what the code in <clinit> waits for. If that is another class, "
			      "as a subclass, remove that use, or initialise both at start-up in "
			      "one thread." },
	[TROUBLE_LOCKS] = { "They wait at several locks, which looks like a deadlock, but the "
			    "recording does not say who holds them.",
			    "See which lock each has taken on its way there, and take them in one "
			    "order everywhere." },
	[TROUBLE_LOCK] = { "A lock's holder has not let go, and the recording does not say who "
			   "that is.",
			   "Look for the holder among the threads that were set aside, and for a "
			   "path that forgot to unlock." },
	[TROUBLE_FULL] = { "What it writes is not being read.",
			   "Find out why the other side does not read. If it need not, write "
			   "elsewhere, or without blocking." },
	[TROUBLE_SLOW_READER] = { "Its reader on another host is at work, but does not keep up.",
				  "Make the reader faster, send it less, or write without "
				  "blocking." },
	[TROUBLE_NO_ARRIVAL] = { "Nothing was seen to lie unread at the other end, so what it "
				 "writes seems not to arrive.",
				 "Look at the network between them: 'ss -ti' shows whether that "
				 "connection is retransmitting." },
	[TROUBLE_BUSY_SERVER] = { "The server is at work, but has not come to these requests.",
				  "See what keeps the server so busy." },
	[TROUBLE_UNREAD] = { "The server is not taking requests.",
			     "See what the server is waiting for: 'whywait report -p PID' shows "
			     "all its threads, from this same recording." },
	[TROUBLE_QUEUE] = { "Requests wait in a queue that does not move.",
			    "Find what should take from the channel or give back to the pool, and "
			    "the path on which it does not." },
	[TROUBLE_POOL] = { "Every worker of a pool waits for another task. If those tasks are "
			   "queued for the same pool, this is a deadlock; the trace does not show "
			   "the queue.",
			   "Do not wait within a task for one on the same pool: chain them, or "
			   "give the inner ones a pool of their own." },
	[TROUBLE_SERVER] = { "", "See what keeps these threads from coming back for more, and give "
				 "that wait a timeout." },
	[TROUBLE_UNANSWERED] = { "A trace cannot tell a call that is never answered from a "
				 "subscription or a long poll.",
				 "If that answer is overdue, the program hangs there: look at the "
				 "server, and give the call a timeout. A subscription or a long "
				 "poll looks the same." },
	[TROUBLE_UNKNOWN] = { "A trace cannot tell a deadlock from load that ended.",
			      "If there was still work to do, see where each one waits. If not, "
			      "nothing is wrong." },
};

/* The last that is stuck on the way from the first, or one in a cycle. */
static const struct stuck *root_of(const struct stop *stop)
{
	const struct stuck *root = stop->stuck.items;
	for (const struct stuck *next;
	     !root->in_cycle && (next = stuck_next(stop, root)) && next->is_stuck && next > root;)
		root = next;
	return root;
}

static bool cycle_has(const struct stop *stop, const struct stuck *first, enum snag snag,
		      bool *is_presumed_out)
{
	bool has = false;
	const struct stuck *at = first;
	do {
		has |= at->snag == snag;
		*is_presumed_out |= at->is_presumed;
	} while ((at = stuck_next(stop, at)) != first);
	return has;
}

static enum trouble trouble_with_lock(const struct stop *stop, const struct stuck *root)
{
	const struct stuck *holder = stuck_next(stop, root);
	if (root->blocker.kind == BLOCKER_ABANDONED)
		return TROUBLE_ABANDONED;
	if (holder)
		return holder->is_moving && !holder->task ? TROUBLE_HOLDER_MOVED_ON
							  : TROUBLE_HOLDER_BLOCKED;
	if (root->wait && cause_is(root->wait->cause.name, CAUSE_NAME_OF_CLASS))
		return TROUBLE_CLASSES;
	return stop->locks > 1 ? TROUBLE_LOCKS : TROUBLE_LOCK;
}

static enum trouble trouble_of(const struct stop *stop, bool *is_presumed_out)
{
	const struct stuck *root = root_of(stop);
	if (root->in_cycle && !cycle_has(stop, root, SNAG_LOCK, is_presumed_out))
		return cycle_has(stop, root, SNAG_UNREAD, is_presumed_out) &&
				       !cycle_has(stop, root, SNAG_FULL, is_presumed_out)
			       ? TROUBLE_CALL_DEADLOCK
			       : TROUBLE_PIPE_DEADLOCK;
	if (root->in_cycle)
		return stuck_next(stop, root) == root && !root->task ? TROUBLE_OWN_LOCK
								     : TROUBLE_DEADLOCK;
	if (!root->is_stuck)
		return stop->unread                ? TROUBLE_SERVER
		       : root->snag == SNAG_ANSWER ? TROUBLE_UNANSWERED
						   : TROUBLE_UNKNOWN;
	switch (root->snag) {
	case SNAG_LOCK:
		return trouble_with_lock(stop, root);
	case SNAG_SUSPENDED:
		return strcmp(root->wait->cause.words, WORDS_OF_FROZEN) == 0   ? TROUBLE_FROZEN
		       : strcmp(root->wait->cause.words, WORDS_OF_TRACED) == 0 ? TROUBLE_DEBUGGER
									       : TROUBLE_SIGNAL;
	case SNAG_FULL:
		if (root->far && root->far->is_drained)
			return TROUBLE_NO_ARRIVAL;
		return root->is_outpaced ? TROUBLE_SLOW_READER : TROUBLE_FULL;
	case SNAG_UNREAD:
		return root->is_outpaced ? TROUBLE_BUSY_SERVER
		       : stop->unread    ? TROUBLE_SERVER
					 : TROUBLE_UNREAD;
	case SNAG_QUEUE:
		return TROUBLE_QUEUE;
	case SNAG_POOL:
		return TROUBLE_POOL;
	default:
		return TROUBLE_UNKNOWN;
	}
}

static void tell_who(const struct graph *graph, const struct finding *finding, char **text)
{
	const struct stop *stop = &finding->stop;
	AUTO(free) char *names = words_list(graph, &finding->members, 3);
	int64_t longest_ns = 0;
	bool has_ended = false;
	VECTOR_EACH(stuck, &stop->stuck) {
		longest_ns = GREATER(longest_ns, stuck->far ? interval_ns(stuck->time) : 0);
		has_ended |= stuck->has_ended;
	}
	text_append(text, "%s %s: ", names, has_ended ? "stalled" : "stopped");
	if (stop->threads)
		text_append(text, "%s thread%s%s", show_count(stop->threads).text,
			    plural(stop->threads), stop->tasks ? " and " : "");
	if (stop->tasks)
		text_append(text, "%s goroutine%s", show_count(stop->tasks).text,
			    plural(stop->tasks));
	if (has_ended)
		text_append(text, " waited for up to %s at a time.",
			    show_duration(longest_ns).text);
	else if (finding->span.start_ns - graph->timeline->from_ns < MILLISECOND)
		text_append(text, " waited throughout.");
	else
		text_append(text, " waited from %.2f s to the end.",
			    to_seconds(finding->span.start_ns));
}

static void tell_unread(const struct graph *graph, const struct unread_connections *unread,
			char **text)
{
	const struct timeline *timeline = graph->timeline;
	const struct thread *leader =
		&timeline->threads.items[timeline->processes.items[unread->process].leader];
	AUTO(free) char *name = timeline_name_on(timeline, leader->host, leader->name);
	text_append(text, "%s%s connection%s to %s", *text ? " " : "",
		    show_count(unread->count).text, plural(unread->count), name);
	if (unread->port)
		text_append(text, ", port %d,", unread->port);
	text_append(text, " lay unread, and it took none for at least %s.",
		    show_duration(interval_ns(unread->time)).text);
}

char *stuck_summary(const struct graph *graph, const struct finding *finding)
{
	char *text = NULL;
	bool is_presumed = false;
	enum trouble trouble = trouble_of(&finding->stop, &is_presumed);
	if (finding->members.count && trouble != TROUBLE_SERVER) {
		tell_who(graph, finding, &text);
		if (trouble <= TROUBLE_PIPE_DEADLOCK)
			text_append(&text,
				    " This %s a deadlock:", is_presumed ? "looks like" : "is");
		text_append(&text, " %s", troubles[trouble].diagnosis);
	}
	if (finding->stop.unread)
		tell_unread(graph, finding->stop.unread, &text);
	return text;
}

/* The finding on the work at the end of the chain, if there is one. */
static void mention_finding(const struct result *result, const struct stop *stop, char **text)
{
	const struct stuck *last = root_of(stop);
	if (!last->is_outpaced)
		return;
	while (stuck_next(stop, last) > last)
		last = stuck_next(stop, last);
	VECTOR_EACH(finding, &result->findings)
		VECTOR_EACH(member, &finding->members)
			if (*member == last->group && finding->verdict != VERDICT_STOPPED) {
				AUTO(free) char *summary = words_summary(result, finding);
				text_append(text, " Finding %td says what limits it: %s",
					    finding - result->findings.items + 1, summary);
				return;
			}
}

static void mention_unseen_host(const struct timeline *timeline, const struct stop *stop,
				char **text)
{
	VECTOR_EACH(stuck, &stop->stuck) {
		if (!stuck->far || stuck->far->host != NO_INDEX || !*stuck->far->own->remote)
			continue;
		AUTO(free) char *command = words_command_with_peer(timeline, &stuck->far->peer);
		text_append(
			text, " %s: %s",
			timeline_is_joined(timeline)
				? "No one recording has the other end, unless a NAT hides it. To "
				  "record that machine too"
				: "Record the other machine too",
			command);
		return;
	}
}

char *stuck_advice(const struct result *result, const struct stop *stop)
{
	char *text = text_copy(troubles[trouble_of(stop, &(bool){ false })].advice);
	mention_finding(result, stop, &text);
	mention_unseen_host(result->graph->timeline, stop, &text);
	return text;
}
