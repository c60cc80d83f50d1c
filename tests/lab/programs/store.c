/*
 * store PORT LOCKED: one thread reads requests, and a pool answers them from a table. Another
 * thread saves the table now and then, with it locked or free.
 */
#include <arpa/inet.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <unistd.h>

#define NAMED __attribute__((noinline))

enum {
	WORKERS = 4,
	PAGES = 512,
	PAGE_BYTES = 8192,
	MOST_JOBS = 4096,
	PAUSE_US = 600000,
};

struct store {
	pthread_mutex_t table_lock;
	char table[PAGES][PAGE_BYTES];
	bool saves_locked;

	pthread_mutex_t jobs_lock;
	pthread_cond_t has_jobs;
	/* The connections whose request has been read. */
	int jobs[MOST_JOBS];
	unsigned given, taken;
};

static void need(bool success)
{
	if (!success)
		abort();
}

static NAMED void write_snapshot(const struct store *store, int file)
{
	for (int page = 0; page < PAGES; page++) {
		need(pwrite(file, store->table[page], PAGE_BYTES, (off_t)page * PAGE_BYTES) > 0);
		need(fdatasync(file) == 0);
	}
}

static void *keep_saving(void *argument)
{
	struct store *store = argument;
	prctl(PR_SET_NAME, "saver");
	int file = open("snapshot", O_WRONLY | O_CREAT, 0600);
	for (;;) {
		usleep(PAUSE_US);
		if (store->saves_locked)
			pthread_mutex_lock(&store->table_lock);
		write_snapshot(store, file);
		if (store->saves_locked)
			pthread_mutex_unlock(&store->table_lock);
	}
	return NULL;
}

static NAMED void look_up(struct store *store, int key, char *value)
{
	pthread_mutex_lock(&store->table_lock);
	*value = store->table[key % PAGES][0];
	pthread_mutex_unlock(&store->table_lock);
}

static NAMED int take_job(struct store *store)
{
	pthread_mutex_lock(&store->jobs_lock);
	while (store->taken == store->given)
		pthread_cond_wait(&store->has_jobs, &store->jobs_lock);
	int connection = store->jobs[store->taken++ % MOST_JOBS];
	pthread_mutex_unlock(&store->jobs_lock);
	return connection;
}

static void *work(void *store)
{
	prctl(PR_SET_NAME, "worker");
	char reply[] = "HTTP/1.1 200 OK\r\nContent-Length: 1\r\n\r\n?";
	for (;;) {
		int connection = take_job(store);
		look_up(store, connection, &reply[sizeof(reply) - 2]);
		send(connection, reply, sizeof(reply) - 1, MSG_NOSIGNAL);
	}
	return NULL;
}

static void read_request(struct store *store, int connection)
{
	char request[1024];
	if (read(connection, request, sizeof(request)) <= 0) {
		close(connection);
		return;
	}
	pthread_mutex_lock(&store->jobs_lock);
	store->jobs[store->given++ % MOST_JOBS] = connection;
	pthread_mutex_unlock(&store->jobs_lock);
	pthread_cond_signal(&store->has_jobs);
}

static void watch(int poller, int file)
{
	struct epoll_event event = { .events = EPOLLIN, .data.fd = file };
	need(epoll_ctl(poller, EPOLL_CTL_ADD, file, &event) == 0);
}

static void serve(struct store *store, int port)
{
	struct sockaddr_in address = { .sin_family = AF_INET,
				       .sin_port = htons(port),
				       .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	int listener = socket(AF_INET, SOCK_STREAM, 0), poller = epoll_create1(0);
	need(bind(listener, (struct sockaddr *)&address, sizeof(address)) == 0);
	need(listen(listener, SOMAXCONN) == 0);
	watch(poller, listener);
	for (;;) {
		struct epoll_event event;
		if (epoll_wait(poller, &event, 1, -1) != 1)
			continue;
		if (event.data.fd == listener)
			watch(poller, accept(listener, NULL, NULL));
		else
			read_request(store, event.data.fd);
	}
}

int main(int argc, char **argv)
{
	if (argc != 3)
		return 2;
	static struct store store = { .table_lock = PTHREAD_MUTEX_INITIALIZER,
				      .jobs_lock = PTHREAD_MUTEX_INITIALIZER,
				      .has_jobs = PTHREAD_COND_INITIALIZER };
	memset(store.table, 'x', sizeof(store.table));
	store.saves_locked = strcmp(argv[2], "1") == 0;
	pthread_t thread;
	for (int i = 0; i <= WORKERS; i++)
		need(pthread_create(&thread, NULL, i ? work : keep_saving, &store) == 0);
	serve(&store, (int)strtol(argv[1], NULL, 10));
}
