#include "recorder/sampler/blockers.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/syscall.h>

#include "common/units.h"
#include "recorder/runtimes/remote.h"
#include "recorder/sampler/connections.h"
#include "recorder/sampler/futexes.h"
#include "recorder/sampler/openers.h"
#include "recorder/tasks.h"

enum {
	MOST_GENERATIONS = 8,
};
#define ADVANCE_NS (100 * MILLISECOND)

enum need {
	NEED_NOTHING,
	NEED_LOCK,
	NEED_ROOM,
	NEED_DATA,
};

struct descriptor_wait {
	enum need need;
	int fd;
};

/* A call with a timeout is often a poll of its one descriptor. */
static struct descriptor_wait wait_in_poll(const struct sample *sample)
{
	struct pollfd only;
	if (sample->second_argument != 1 ||
	    remote_from_kernel(NULL, sample->tid, sample->first_argument, &only, sizeof(only)) !=
		    sizeof(only))
		return (struct descriptor_wait){ 0 };
	return (struct descriptor_wait){ only.events & POLLOUT ? NEED_ROOM : NEED_DATA, only.fd };
}

static struct descriptor_wait wait_of(const struct sample *sample)
{
	int fd = (int)sample->first_argument;
	switch (sample->call) {
	case SYS_flock:
	case SYS_fcntl:
		return (struct descriptor_wait){ NEED_LOCK, fd };
	case SYS_write:
	case SYS_writev:
	case SYS_sendto:
	case SYS_sendmsg:
	case SYS_sendfile:
		return (struct descriptor_wait){ NEED_ROOM, fd };
	case SYS_read:
	case SYS_readv:
	case SYS_recvfrom:
	case SYS_recvmsg:
		return (struct descriptor_wait){ NEED_DATA, fd };
#ifdef SYS_poll
	case SYS_poll:
#endif
	case SYS_ppoll:
		return wait_in_poll(sample);
	default:
		return (struct descriptor_wait){ 0 };
	}
}

static struct blocker blocker_of_process(enum blocker_kind kind, int32_t pid)
{
	return pid ? (struct blocker){ kind, pid } : NO_BLOCKER;
}

/* False if the call does not tell, as when its range counts from the position in the file. */
static bool read_wanted_lock(const struct sample *sample, struct wanted_lock *lock_out)
{
	*lock_out =
		(struct wanted_lock){ true, sample->second_argument & LOCK_SH, .last = INT64_MAX };
	if (sample->call == SYS_flock)
		return true;
	struct flock range;
	if (remote_from_kernel(NULL, sample->tid, sample->third_argument, &range, sizeof(range)) !=
		    sizeof(range) ||
	    range.l_whence != SEEK_SET || range.l_start < 0 || range.l_len < 0)
		return false;
	*lock_out =
		(struct wanted_lock){ false, range.l_type == F_RDLCK, range.l_start, INT64_MAX };
	if (range.l_len && range.l_len <= INT64_MAX - range.l_start)
		lock_out->last = range.l_start + range.l_len - 1;
	return true;
}

/* /proc/locks names the process that took a lock, which may have left it to another. */
static struct blocker blocker_at_file_lock(const struct sample *sample, const struct stat *status)
{
	struct wanted_file file = { status->st_dev, status->st_ino, .manner = OPENED_AND_LOCKED };
	return read_wanted_lock(sample, &file.lock)
		       ? blocker_of_process(BLOCKER_FILE_LOCK, openers_find(file, sample->pid))
		       : NO_BLOCKER;
}

static struct blocker blocker_on_this_machine(const struct socket_table *sockets,
					      const struct listed_socket *own, int32_t pid,
					      enum need need)
{
	const struct listed_socket *peer = socket_table_peer(sockets, own),
				   *listener = peer ? socket_table_listener(sockets, peer) : NULL;
	/* Of a pair of sockets, neither is the server's. */
	if (need == NEED_DATA && !own->port && !listener)
		return NO_BLOCKER;
	struct blocker blocker = { .kind = need == NEED_ROOM          ? BLOCKER_READER
					   : peer && peer->has_unread ? BLOCKER_UNREAD
								      : BLOCKER_ANSWER };
	uint32_t theirs = peer && peer->inode ? peer->inode : listener ? listener->inode : 0;
	blocker.id = theirs ? openers_find((struct wanted_file){ .inode = theirs }, pid) : 0;
	return blocker;
}

struct inquiry {
	struct sample *sample;
	struct stat status;
	enum need need;
	bool is_only_far; /* Nobody on this machine is sought. */
	struct output *output;
};

/* A server's end of a connection waits for data whenever its client has nothing to ask. */
static const struct listed_socket *find_waiting_end(const struct socket_table *sockets,
						    const struct inquiry *inquiry)
{
	const struct listed_socket *own = socket_table_find(sockets, inquiry->status.st_ino);
	return !own || own->listens ||
			       (inquiry->need == NEED_DATA && socket_table_listener(sockets, own))
		       ? NULL
		       : own;
}

/* A connection keeps its addresses, so an old list of sockets will do. */
static struct blocker blocker_elsewhere(const struct socket_table *sockets,
					const struct inquiry *inquiry)
{
	const struct listed_socket *own = find_waiting_end(sockets, inquiry);
	if (!own || !socket_table_leads_away(sockets, own))
		return NO_BLOCKER;
	connections_save_wait(sockets, own, inquiry->sample, inquiry->output);
	return (struct blocker){ .kind = inquiry->need == NEED_ROOM ? BLOCKER_READER
								    : BLOCKER_ANSWER };
}

static struct blocker blocker_at_socket(struct socket_table *sockets, const struct inquiry *inquiry)
{
	int32_t pid = inquiry->sample->pid;
	socket_table_list(sockets, pid);
	const struct listed_socket *own = find_waiting_end(sockets, inquiry);
	if (!own)
		return NO_BLOCKER;
	if (socket_table_leads_away(sockets, own))
		return blocker_elsewhere(sockets, inquiry);
	return inquiry->is_only_far ? NO_BLOCKER
				    : blocker_on_this_machine(sockets, own, pid, inquiry->need);
}

static struct blocker search(struct blockers *blockers, const struct inquiry *inquiry)
{
	const struct stat *status = &inquiry->status;
	if (inquiry->need == NEED_LOCK)
		return blocker_at_file_lock(inquiry->sample, status);
	if (S_ISSOCK(status->st_mode))
		return blocker_at_socket(&blockers->sockets, inquiry);
	return blocker_of_process(
		BLOCKER_READER,
		openers_find_reader(status->st_dev, status->st_ino, inquiry->sample->pid));
}

bool process_is_under(int32_t pid, const struct map *pids)
{
	struct task task;
	for (int up = 0; map_get(pids, pid) == NO_INDEX; up++, pid = task.parent_pid)
		if (up == MOST_GENERATIONS || !task_read(pid, pid, &task))
			return false;
	return true;
}

int32_t any_target(const struct map *pids)
{
	MAP_EACH(pid, pids)
		if ((int32_t)pid->key != getpid())
			return (int32_t)pid->key;
	return 0;
}

static void settle(struct blockers *blockers, const struct inquiry *inquiry, bool is_target)
{
	struct sample *sample = inquiry->sample;
	sample->blocker = S_ISSOCK(inquiry->status.st_mode)
				  ? blocker_elsewhere(&blockers->sockets, inquiry)
				  : NO_BLOCKER;
	if (blocker_is_known(sample->blocker) ||
	    !(inquiry->is_only_far ? blockers_may_search_far(blockers, false)
				   : blockers_may_search(blockers, is_target)))
		return;
	int64_t before_ns = thread_cpu_ns();
	sample->blocker = search(blockers, inquiry);
	(inquiry->is_only_far ? blockers_charge_far : blockers_charge)(blockers,
								       thread_cpu_ns() - before_ns);
	sample->is_unsettled = blocker_is_known(sample->blocker);
}

static void find_at_descriptor(struct blockers *blockers, struct sample *sample,
			       const struct map *target_pids, struct output *output)
{
	struct descriptor_wait wait = wait_of(sample);
	if (!wait.need)
		return;
	char link[64];
	snprintf(link, sizeof(link), "/proc/%d/fd/%d", sample->tid, wait.fd);
	struct stat status;
	if (!descriptor_status(AT_FDCWD, link, &status) ||
	    !(wait.need == NEED_LOCK || S_ISSOCK(status.st_mode) ||
	      (wait.need == NEED_ROOM && S_ISFIFO(status.st_mode))))
		return;
	bool is_target = process_is_under(sample->pid, target_pids);
	/* A stranger's call to another machine may be what a target over there is waiting for. */
	struct inquiry inquiry = { sample, status, wait.need, wait.need == NEED_DATA && !is_target,
				   output };
	/* Most waits end before their second sample. */
	sample->is_unsettled = true;
	if (sample->is_repeated)
		settle(blockers, &inquiry, is_target);
}

void blockers_find(struct blockers *blockers, struct sample *sample, const struct map *target_pids,
		   struct output *output)
{
	if (sample->call == SYS_futex && !sample->blocker.id)
		sample->blocker = futex_blocker(sample);
	/* A lock can pass from one thread to another while a third sleeps on. */
	sample->is_unsettled = sample->blocker.id && sample->blocker.kind != BLOCKER_JOIN;
	find_at_descriptor(blockers, sample, target_pids, output);
}

void blockers_release(struct blockers *blockers)
{
	socket_table_release(&blockers->sockets);
}

bool blockers_may_search(const struct blockers *blockers, bool is_target)
{
	return allowance_remains(&blockers->searches, monotonic_ns(),
				 ADVANCE_NS / (is_target ? 1 : 2));
}

void blockers_charge(struct blockers *blockers, int64_t cpu_ns)
{
	allowance_charge(&blockers->searches, monotonic_ns(), cpu_ns);
}

bool blockers_may_search_far(const struct blockers *blockers, bool is_survey)
{
	return allowance_remains(&blockers->far_searches, monotonic_ns(),
				 ADVANCE_NS / (is_survey ? 1 : 2));
}

void blockers_charge_far(struct blockers *blockers, int64_t cpu_ns)
{
	allowance_charge(&blockers->far_searches, monotonic_ns(), cpu_ns);
}
