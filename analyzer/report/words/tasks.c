/* Goroutines and jobs that wait within a runtime. All of it was only sampled, and says so. */
#include "analyzer/report/words/fixes.h"
#include "analyzer/waits/places.h"

static bool is_go(const struct tasks *tasks)
{
	return tasks->backlog.language == LANGUAGE_GO;
}

static bool is_in(const struct tasks *tasks, const char *glob)
{
	return PASSES_THROUGH(tasks->waiting.frames, glob);
}

static const char *name_pool(const struct tasks *tasks)
{
	if (!is_go(tasks))
		return "for libuv's thread pool";
	return is_in(tasks, "database/sql.*") ? "for a connection from the pool of database/sql"
	       : is_in(tasks, "net/http.*Transport*")
		       ? "for a connection from the HTTP client's pool"
		       : "for a pool";
}

const char *tasks_wait(const struct tasks *tasks)
{
	static const char *const words[TASK_STATE_COUNT] = {
		[TASK_LOCK] = "for a mutex",
		[TASK_SEND] = "to send on a channel",
		[TASK_RECEIVE] = "to receive from a channel",
		[TASK_NETWORK] = "for the network",
		[TASK_SLEEP] = "for a timer",
		[TASK_COLLECTOR] = "for the garbage collector",
		[TASK_OTHER] = "for other goroutines",
	};
	return tasks->backlog.state == TASK_POOL ? name_pool(tasks) : words[tasks->backlog.state];
}

static const char *name_doing(const struct serving *serving)
{
	static const char *const words[TASK_STATE_COUNT] = {
		[TASK_ON_THREAD] = "in a system call",
		[TASK_RUNNABLE] = "waiting for a CPU",
		[TASK_LOCK] = "waiting for another mutex",
		[TASK_SEND] = "waiting to send on a channel",
		[TASK_RECEIVE] = "waiting at a channel",
		[TASK_POOL] = "waiting for a connection",
		[TASK_NETWORK] = "waiting for the network",
		[TASK_SLEEP] = "sleeping",
		[TASK_COLLECTOR] = "waiting for the garbage collector",
		[TASK_OTHER] = "waiting for other goroutines",
	};
	return serving->is_computing ? "computing" : words[serving->state];
}

static char *count_waiters(const struct tasks *tasks)
{
	return text_format("%s%s %s", tasks->backlog.is_partial ? "at least " : "",
			   show_rate(tasks->backlog.waiting).text,
			   is_go(tasks) ? "goroutines" : "jobs");
}

char *tasks_serving(const struct tasks *tasks)
{
	const struct serving *serving = &tasks->backlog.serving;
	bool is_lock = tasks->backlog.state == TASK_LOCK;
	if (!serving->count)
		return text_format("The samples do not show who %s it",
				   is_lock ? "holds" : "serves");
	const char *noun = is_go(tasks) ? "goroutine" : "thread", *doing = name_doing(serving);
	const char *verb = is_lock                                             ? "hold"
			   : tasks->backlog.state == TASK_POOL && is_go(tasks) ? "use"
									       : "serve";
	if (serving->count >= 1.5)
		return text_format("The %.0f %ss that %s%s it are %s", serving->count, noun,
				   serving->is_presumed ? "seem to " : "", verb, doing);
	return text_format("The one %s that %s%s%s it is %s", noun,
			   serving->is_presumed ? "seems to " : "", verb,
			   serving->is_presumed ? "" : "s", doing);
}

char *tasks_trouble(const struct graph *graph, const struct tasks *tasks)
{
	AUTO(free) char *waiters = count_waiters(tasks);
	AUTO(free) char *serving = tasks_serving(tasks);
	return text_format("Work queues inside %s: on average %s wait %s (sampled). %s.",
			   workers_program(graph, tasks->vertex), waiters, tasks_wait(tasks),
			   serving);
}

const char *tasks_doubt(const struct tasks *tasks)
{
	const struct backlog *backlog = &tasks->backlog;
	if (!backlog->has_requests)
		return "No request is seen in that queue. If it is a background job's, ease the "
		       "first item.";
	if (backlog->state == TASK_RECEIVE && backlog->serving.state == TASK_SLEEP)
		return "Long polls and event streams look the same, and are meant to wait.";
	return NULL;
}

char *tasks_change(const struct tasks *tasks, double workers_before, double workers)
{
	const struct backlog *backlog = &tasks->backlog;
	if (backlog->serving.count && backlog->serving.state == TASK_RUNNABLE)
		return text_copy(
			"Give it more CPUs (GOMAXPROCS), or run fewer busy goroutines beside it");
	if (backlog->state == TASK_LOCK)
		return text_format(
			"Do not hold the mutex across that %s, or split it",
			backlog->serving.is_computing || !backlog->serving.count ? "work" : "wait");
	AUTO(free)
	char *numbers = backlog->serving.count && workers
				? text_format(": %.0f in place of %.0f", workers, workers_before)
				: text_copy("");
	if (backlog->state != TASK_POOL)
		return text_format("Have more goroutines serve that channel, or hand that work to "
				   "goroutines of its own%s",
				   numbers);
	return text_format("Raise %s%s",
			   !is_go(tasks)                          ? "UV_THREADPOOL_SIZE"
			   : is_in(tasks, "database/sql.*")       ? "SetMaxOpenConns"
			   : is_in(tasks, "net/http.*Transport*") ? "MaxConnsPerHost"
								  : "the size of that pool",
			   numbers);
}

static void add_line(sentence_vector *lines, const char *who, const struct location *where)
{
	AUTO(free) char *trail = words_trail(where, TRAIL_FRAMES);
	if (trail)
		VECTOR_PUSH(lines, text_format("%s %s", who, trail));
}

void tasks_add_places(const struct tasks *tasks, bool is_told, sentence_vector *lines)
{
	if (!tasks->backlog.dumps)
		return;
	AUTO(free) char *waiters = count_waiters(tasks);
	AUTO(free)
	char *who = is_told ? text_copy(is_go(tasks) ? "waiting at" : "queued for")
			    : text_format("%s wait %s (sampled) at", waiters, tasks_wait(tasks));
	add_line(lines, who, &tasks->waiting);
	add_line(lines, tasks->backlog.state == TASK_LOCK ? "held at   " : "served at ",
		 &tasks->serving);
	AUTO(free)
	char *others = text_format("%s others wait at", show_rate(tasks->backlog.others).text);
	if (!tasks->backlog.is_queue)
		words_add_own_place(others, &tasks->other, lines);
}
