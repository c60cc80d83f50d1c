#include "recorder/marks/finder.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "common/files.h"
#include "common/units.h"
#include "common/whywait.h"

#include "common/text.h"
#include "recorder/tasks.h"

#define TURN_NS MILLISECOND
enum {
	LISTENER = 1,
	FIRST_CALLER = 2
};

bool finder_open(struct finder *finder, int wake_fd)
{
	AUTO(close) int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	bool listens = false;
	for (int i = 0; fd >= 0 && !listens && i < WHYWAIT_ADDRESSES; i++) {
		struct sockaddr_un address = { .sun_family = AF_UNIX };
		int length = snprintf(address.sun_path + 1, sizeof(address.sun_path) - 1, "%s%d",
				      WHYWAIT_RING_NAME, i);
		listens = bind(fd, (struct sockaddr *)&address,
			       offsetof(struct sockaddr_un, sun_path) + 1 + length) == 0 &&
			  listen(fd, SOMAXCONN) == 0;
	}
	finder->watched[0] = (struct pollfd){ wake_fd, POLLIN, 0 };
	finder->watched[LISTENER] = (struct pollfd){ listens ? take_fd(&fd) : -1, POLLIN, 0 };
	finder->watched_count = FIRST_CALLER;
	return listens;
}

void finder_close(struct finder *finder)
{
	for (size_t i = LISTENER; i < finder->watched_count; i++)
		close_on_exit(&finder->watched[i].fd);
	free(finder->unsearched.items);
}

void finder_plan_search(struct finder *finder, const struct map *target_pids)
{
	finder->unsearched.count = 0;
	processes_of_machine(target_pids, &finder->unsearched);
}

static void open_mapping(struct finder *finder, int32_t pid, int32_t tid, const char *line)
{
	char *end;
	unsigned long start = strtoul(line, &end, 16);
	AUTO(free)
	char *path =
		text_format("/proc/%d/map_files/%lx-%lx", tid, start, strtoul(end + 1, NULL, 16));
	/* The process may have put a device there by now, and opening one can act on it. */
	AUTO(close) int handle = open(path, O_PATH | O_CLOEXEC);
	struct stat status;
	if (handle < 0 || fstat(handle, &status) != 0 || !S_ISREG(status.st_mode) ||
	    status.st_nlink)
		return;
	AUTO(free) char *again = text_format("/proc/self/fd/%d", handle);
	AUTO(close) int fd = open(again, O_RDWR | O_NONBLOCK | O_CLOEXEC);
	if (fd >= 0)
		finder->found(finder->receiver, fd, pid, false);
}

static void search_process(struct finder *finder, int32_t pid)
{
	int32_t tid = process_living_thread(pid);
	AUTO(free) char *path = text_format("/proc/%d/maps", tid);
	AUTO(fclose) FILE *file = fopen(path, "re");
	AUTO(free) char *line = NULL;
	for (size_t capacity = 0; file && getline(&line, &capacity, file) > 0;) {
		const char *name = strchr(line, '/');
		if (name && strcmp(name, "/memfd:" WHYWAIT_RING_NAME " (deleted)\n") == 0)
			open_mapping(finder, pid, tid, line);
	}
}

bool finder_search(struct finder *finder)
{
	for (int64_t end_ns = monotonic_ns() + TURN_NS;
	     finder->unsearched.count && monotonic_ns() < end_ns;)
		search_process(finder, finder->unsearched.items[--finder->unsearched.count]);
	return finder->unsearched.count;
}

static void receive_offer(struct finder *finder, int connection)
{
	union {
		struct cmsghdr header;
		char bytes[CMSG_SPACE(sizeof(int))];
	} control = { 0 };
	char byte;
	/* With no room for a second descriptor, the kernel closes any others. */
	struct msghdr message = { .msg_iov = &(struct iovec){ &byte, 1 },
				  .msg_iovlen = 1,
				  .msg_control = &control,
				  .msg_controllen = CMSG_LEN(sizeof(int)) };
	if (recvmsg(connection, &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC) < 0 ||
	    control.header.cmsg_type != SCM_RIGHTS ||
	    control.header.cmsg_len != CMSG_LEN(sizeof(int)))
		return;
	AUTO(close) int fd = -1;
	memcpy(&fd, CMSG_DATA(&control.header), sizeof(fd));
	struct ucred peer;
	socklen_t size = sizeof(peer);
	if (getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0)
		finder->found(finder->receiver, fd, peer.pid, true);
}

static void hang_up(struct finder *finder, size_t index)
{
	receive_offer(finder, finder->watched[index].fd);
	close(finder->watched[index].fd);
	memmove(&finder->watched[index], &finder->watched[index + 1],
		(--finder->watched_count - index) * sizeof(struct pollfd));
}

void finder_await(struct finder *finder, int timeout_ms)
{
	poll(finder->watched, finder->watched_count, timeout_ms);
	for (int i = 0; i < SOMAXCONN && finder->watched[LISTENER].revents; i++) {
		int fd = accept4(finder->watched[LISTENER].fd, NULL, NULL, SOCK_CLOEXEC);
		if (fd < 0)
			break;
		if (finder->watched_count == ARRAY_SIZE(finder->watched))
			hang_up(finder, FIRST_CALLER);
		finder->watched[finder->watched_count++] = (struct pollfd){ fd, POLLIN, 0 };
	}
	if (finder->watched_count > FIRST_CALLER)
		poll(finder->watched, finder->watched_count, 0);
	for (size_t i = finder->watched_count; i-- > FIRST_CALLER;)
		if (finder->watched[i].revents)
			hang_up(finder, i);
}
