/*
 * tariffs SOCKET LOCKED: a thread for each connection answers from a table. Another thread works
 * the table out anew now and then, with the readers locked out or not.
 */
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

#define NAMED __attribute__((noinline))

enum {
	REBUILD_NS = 40000000,
	PAUSE_US = 700000,
};

struct tariffs {
	pthread_rwlock_t lock;
	unsigned price;
	bool rebuilds_locked;
};

struct caller {
	struct tariffs *tariffs;
	int connection;
};

static void need(bool success)
{
	if (!success)
		abort();
}

static long cpu_time_ns(void)
{
	struct timespec used;
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
	return used.tv_sec * 1000000000 + used.tv_nsec;
}

static NAMED unsigned rebuild_tariffs(void)
{
	volatile unsigned price = 1;
	for (long end = cpu_time_ns() + REBUILD_NS; cpu_time_ns() < end;)
		for (int i = 0; i < 100000; i++)
			price = price * 31 + i;
	return price;
}

static void *keep_rebuilding(void *argument)
{
	struct tariffs *tariffs = argument;
	prctl(PR_SET_NAME, "rebuilder");
	for (;;) {
		usleep(PAUSE_US);
		unsigned price = tariffs->rebuilds_locked ? 0 : rebuild_tariffs();
		pthread_rwlock_wrlock(&tariffs->lock);
		tariffs->price = tariffs->rebuilds_locked ? rebuild_tariffs() : price;
		pthread_rwlock_unlock(&tariffs->lock);
	}
	return NULL;
}

static NAMED unsigned find_price(struct tariffs *tariffs)
{
	pthread_rwlock_rdlock(&tariffs->lock);
	unsigned price = tariffs->price;
	pthread_rwlock_unlock(&tariffs->lock);
	return price;
}

static void *answer(void *argument)
{
	struct caller *caller = argument;
	prctl(PR_SET_NAME, "handler");
	char request[1024];
	while (read(caller->connection, request, sizeof(request)) > 0)
		dprintf(caller->connection, "HTTP/1.1 200 OK\r\nContent-Length: 8\r\n\r\n%08x",
			find_price(caller->tariffs));
	close(caller->connection);
	free(caller);
	return NULL;
}

static void start(void *(*body)(void *), void *argument)
{
	pthread_t thread;
	need(pthread_create(&thread, NULL, body, argument) == 0);
	pthread_detach(thread);
}

int main(int argc, char **argv)
{
	if (argc != 3)
		return 2;
	struct tariffs tariffs = { .lock = PTHREAD_RWLOCK_INITIALIZER,
				   .rebuilds_locked = strcmp(argv[2], "1") == 0 };
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	snprintf(address.sun_path, sizeof(address.sun_path), "%s", argv[1]);
	int listener = socket(AF_UNIX, SOCK_STREAM, 0);
	need(bind(listener, (struct sockaddr *)&address, sizeof(address)) == 0);
	need(listen(listener, SOMAXCONN) == 0);
	start(keep_rebuilding, &tariffs);
	for (;;) {
		struct caller *caller = malloc(sizeof(*caller));
		need(caller != NULL);
		*caller = (struct caller){ &tariffs, accept(listener, NULL, NULL) };
		start(answer, caller);
	}
}
