#include "recorder/sampler/poller.h"

#include <fcntl.h>

#include "common/files.h"
#include "common/units.h"
#include "recorder/sampler/snapshot.h"

#define LEAST_ROUND_NS (15 * MILLISECOND)
#define FULL_CREDIT_NS (2 * MILLISECOND)
/* A thread that ran this recently is polled in every round; a cold one ever less often. */
#define WARM_NS (3 * SECOND)
#define COLD_INTERVAL_NS (250 * MILLISECOND)
#define LONGEST_INTERVAL_NS (2 * SECOND)
#define FIRST_REPEAT_NS (100 * MILLISECOND)
/* A first repeat finds the holder, and a later one only confirms it, so the later ones give way. */
#define FIRST_REPEAT_ADVANCE_NS (100 * MILLISECOND)
#define LATER_REPEAT_ADVANCE_NS (10 * MILLISECOND)
/* No samples are fetched meanwhile. */
#define LONGEST_REPEATING_NS (10 * MILLISECOND)

enum {
	CPU_PERCENT = 1,
	SLOWER_WITH_KEYS = 5,
	MAX_THREADS = 64 << 10,
	MAX_REPEATS = 4096,
	MAX_OPEN_FILES = 2048,
	SCHEDSTAT_COUNTS = 3,
};

void poller_start(struct poller *poller, const struct map *target_pids)
{
	MAP_EACH(pid, target_pids)
		map_set(&poller->target_pids, pid->key, 0);
	map_set(&poller->target_pids, getpid(), 0);
	poller->spare_fds = LESSER(sysconf(_SC_OPEN_MAX) / 4, MAX_OPEN_FILES);
}

static void list_release(struct thread_list *list)
{
	VECTOR_EACH(thread, &list->threads)
		close_on_exit(&thread->fd);
	free(list->threads.items);
	*list = (struct thread_list){ 0 };
}

void poller_stop(struct poller *poller)
{
	list_release(&poller->arrivals);
	list_release(&poller->targets);
	list_release(&poller->others);
	map_release(&poller->target_pids);
	map_release(&poller->serials);
	free(TAKE(poller->repeats.items));
	poller->repeats.count = poller->repeats.capacity = 0;
}

static void add_thread(struct poller *poller, int32_t pid, int32_t tid, bool predates_us)
{
	if (pid == getpid() || poller->serials.count >= MAX_THREADS)
		return;
	uint32_t serial = poller->last_serial = (poller->last_serial + 1) % NO_INDEX;
	map_set(&poller->serials, tid, serial);
	VECTOR_PUSH(
		&poller->arrivals.threads,
		(struct polled_thread){ pid, tid, serial, .fd = -1, .predates_us = predates_us });
}

void poller_add_process(struct poller *poller, int32_t pid)
{
	AUTO(free) char *path = text_format("/proc/%d/task", pid);
	AUTO(closedir) DIR *folder = opendir(path);
	for (const char *name; (name = folder_next(folder));)
		add_thread(poller, pid, (int32_t)strtol(name, NULL, 10), true);
}

bool poller_is_target(const struct poller *poller, int32_t pid)
{
	return map_get(&poller->target_pids, pid) != NO_INDEX;
}

void poller_add_target(struct poller *poller, int32_t pid)
{
	map_set(&poller->target_pids, pid, 0);
}

void poller_note_fork(struct poller *poller, int32_t parent_pid, int32_t pid, int32_t tid)
{
	if (poller_is_target(poller, parent_pid))
		poller_add_target(poller, pid);
	add_thread(poller, pid, tid, false);
}

void poller_note_thread_exit(struct poller *poller, int32_t tid)
{
	map_remove(&poller->serials, tid);
}

void poller_note_process_exit(struct poller *poller, int32_t pid)
{
	map_remove(&poller->target_pids, pid);
}

/*
 * schedstat counts a thread's time on a CPU, its time in the queue, and its turns. None ever falls,
 * so their sum stays the same only if they all do. Returns 0 for a thread that is gone.
 */
static uint64_t read_token(struct poller *poller, struct polled_thread *thread)
{
	AUTO(close) int opened = -1;
	if (thread->fd < 0) {
		char path[64];
		snprintf(path, sizeof(path), "/proc/%d/task/%d/schedstat", thread->pid,
			 thread->tid);
		opened = open(path, O_RDONLY | O_CLOEXEC);
	}
	if (opened >= 0 && poller->spare_fds) {
		thread->fd = take_fd(&opened);
		poller->spare_fds--;
	}
	char text[80];
	int fd = GREATER(opened, thread->fd);
	ssize_t got = fd < 0 ? 0 : pread(fd, text, sizeof(text) - 1, 0);
	if (got <= 0)
		return 0;
	text[got] = '\0';
	uint64_t token = 1;
	char *at = text;
	for (int i = 0; i < SCHEDSTAT_COUNTS; i++)
		token += strtoull(at, &at, 10);
	return token;
}

static void close_token(struct poller *poller, struct polled_thread *thread)
{
	if (thread->fd >= 0) {
		close(take_fd(&thread->fd));
		poller->spare_fds++;
	}
}

/* Returns whether the receiver wants another sample of this wait. */
static bool take(struct poller *poller, struct polled_thread *thread, bool is_repeated)
{
	SCOPED(snapshot_release) struct snapshot snapshot;
	if (!snapshot_take(&snapshot, thread->pid, thread->tid) ||
	    read_token(poller, thread) != thread->token)
		return false;
	thread->is_taken = true;
	snapshot.sample.is_repeated = is_repeated;
	poller->deliver(poller->receiver, &snapshot.sample);
	return snapshot.sample.is_unsettled;
}

static void take_first(struct poller *poller, struct polled_thread *thread)
{
	if (take(poller, thread, false) && poller->repeats.count < MAX_REPEATS)
		VECTOR_PUSH(&poller->repeats,
			    (struct repeat){ thread->pid, thread->tid, thread->token,
					     monotonic_ns() + FIRST_REPEAT_NS, FIRST_REPEAT_NS });
}

/* False once no more samples of it are wanted. Most waits have ended by the first repeat. */
static bool take_again(struct poller *poller, struct repeat *repeat, int64_t now_ns)
{
	struct polled_thread thread = { repeat->pid, repeat->tid, .fd = -1,
					.token = repeat->token };
	bool is_wanted =
		read_token(poller, &thread) == repeat->token && take(poller, &thread, true);
	close_token(poller, &thread);
	repeat->delay_ns *= 2;
	repeat->due_ns = now_ns + repeat->delay_ns;
	return is_wanted;
}

static bool may_repeat(const struct poller *poller, const struct repeat *repeat, int64_t now_ns)
{
	return repeat->due_ns <= now_ns &&
	       allowance_remains(&poller->repeating, now_ns,
				 repeat->delay_ns == FIRST_REPEAT_NS ? FIRST_REPEAT_ADVANCE_NS
								     : LATER_REPEAT_ADVANCE_NS);
}

/* These have a share of their own, since a lap of a large target can take seconds. */
static void take_repeats(struct poller *poller, int64_t now_ns)
{
	size_t kept = 0;
	int64_t spent_ns = 0;
	VECTOR_EACH(repeat, &poller->repeats) {
		bool stays = true;
		if (spent_ns < LONGEST_REPEATING_NS && may_repeat(poller, repeat, now_ns)) {
			int64_t before_ns = thread_cpu_ns();
			stays = take_again(poller, repeat, now_ns);
			int64_t cpu_ns = thread_cpu_ns() - before_ns;
			allowance_charge(&poller->repeating, now_ns, LESSER(cpu_ns, MILLISECOND));
			spent_ns += cpu_ns;
		}
		if (stays)
			poller->repeats.items[kept++] = *repeat;
	}
	poller->repeats.count = kept;
}

/* False, with its file closed, if the thread is gone. */
static bool renew_token(struct poller *poller, struct polled_thread *thread)
{
	bool is_known = map_get(&poller->serials, thread->tid) == thread->serial;
	thread->token = is_known ? read_token(poller, thread) : 0;
	if (thread->token)
		return true;
	if (is_known)
		map_remove(&poller->serials, thread->tid);
	close_token(poller, thread);
	return false;
}

bool poller_greet(struct poller *poller, int64_t deadline_ns)
{
	struct thread_list *arrivals = &poller->arrivals;
	while (arrivals->next < arrivals->threads.count) {
		int64_t now_ns = monotonic_ns();
		if (now_ns >= deadline_ns)
			return true;
		struct polled_thread thread = arrivals->threads.items[arrivals->next++];
		if (!renew_token(poller, &thread))
			continue;
		if (thread.predates_us)
			take_first(poller, &thread);
		bool in_target = poller_is_target(poller, thread.pid);
		thread.warm_until_ns = now_ns + (in_target || !thread.is_taken ? WARM_NS : 0);
		thread.due_ns = now_ns + LEAST_ROUND_NS;
		VECTOR_PUSH(in_target ? &poller->targets.threads : &poller->others.threads, thread);
	}
	arrivals->next = arrivals->threads.count = 0;
	return false;
}

/* False if the thread is gone. */
static bool poll_thread(struct poller *poller, struct polled_thread *thread, int64_t now_ns)
{
	uint64_t earlier = thread->token;
	if (!renew_token(poller, thread))
		return false;
	if (thread->token != earlier) {
		thread->is_taken = false;
		thread->warm_until_ns = now_ns + WARM_NS;
	} else if (!thread->is_taken) {
		take_first(poller, thread);
	}
	int64_t cold_ns = now_ns - thread->warm_until_ns;
	if (cold_ns > 0)
		thread->due_ns =
			now_ns + LESSER(COLD_INTERVAL_NS + cold_ns / 8, LONGEST_INTERVAL_NS);
	return true;
}

/* Goes on from where the last round had to stop. */
static void poll_list(struct poller *poller, struct thread_list *list, int64_t deadline_ns)
{
	int64_t now_ns = monotonic_ns();
	for (size_t left = list->threads.count; left && now_ns < deadline_ns; left--) {
		if (list->next >= list->threads.count)
			list->next = 0;
		struct polled_thread *thread = &list->threads.items[list->next];
		bool is_due = thread->due_ns <= now_ns;
		if (is_due && !poll_thread(poller, thread, now_ns))
			*thread = list->threads.items[--list->threads.count];
		else
			list->next++;
		if (is_due)
			now_ns = monotonic_ns();
	}
}

void poller_round(struct poller *poller)
{
	int64_t now_ns = monotonic_ns(), since_ns = LESSER(now_ns - poller->round_ns, SECOND);
	since_ns /= poller->waits_have_keys ? SLOWER_WITH_KEYS : 1;
	if (since_ns < LEAST_ROUND_NS)
		return;
	poller->round_ns = now_ns;
	int64_t credit_ns =
		LESSER(poller->credit_ns + since_ns * CPU_PERCENT / 100, FULL_CREDIT_NS);
	/* The others leave a reserve, so that they cannot starve the target of its next round. */
	int64_t reserve_ns = poller->targets.threads.count ? FULL_CREDIT_NS / 2 : 0;
	poll_list(poller, &poller->targets, now_ns + credit_ns);
	poll_list(poller, &poller->others, now_ns + credit_ns - reserve_ns);
	/* Time spent preempted is charged too, so the debt is limited. */
	credit_ns -= monotonic_ns() - now_ns;
	poller->credit_ns = GREATER(credit_ns, -FULL_CREDIT_NS / 10);
	take_repeats(poller, now_ns);
}
