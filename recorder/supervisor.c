#include "recorder/supervisor.h"

#include <errno.h>
#include <sys/socket.h>

enum order supervisor_next_order(int fd)
{
	enum order order;
	ssize_t got = recv(fd, &order, sizeof(order), MSG_DONTWAIT);
	if (got == sizeof(order))
		return order;
	return got < 0 && errno == EAGAIN ? ORDER_NONE : ORDER_FINISH;
}

void supervisor_report(int fd, const struct progress *progress)
{
	send(fd, progress, sizeof(*progress), MSG_DONTWAIT | MSG_NOSIGNAL);
}

void supervisor_order(int fd, enum order order)
{
	send(fd, &order, sizeof(order), MSG_DONTWAIT | MSG_NOSIGNAL);
}

bool supervisor_next_report(int fd, struct progress *progress_out)
{
	ssize_t got;
	/* A recorder that left an order unread causes this error once, ahead of its last reports.
	 */
	do
		got = recv(fd, progress_out, sizeof(*progress_out), MSG_DONTWAIT);
	while (got < 0 && errno == ECONNRESET);
	return got == sizeof(*progress_out);
}
