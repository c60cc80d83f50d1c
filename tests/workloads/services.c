/*
 * The parts of a service that spans hosts. ARGUMENT is a list of KEY=VALUE, parted by spaces:
 *   name      the process, and the stem of its threads
 *   threads   how many serve, or ask
 *   next      the address of the tier to call, at the port next_port
 *   fresh     1 for a connection to that tier for each request
 *   work      what a tier does for a request: a row of 'jobs', which takes 'us' microseconds
 *   file      the journal, for that work
 *   reply     the bytes in a tier's reply, and 'expect' those in the next tier's
 *   stall     microseconds for which a checkpointer holds the table's lock, now and then
 */
#include <fcntl.h>
#include <netinet/tcp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "tests/workloads/cases.h"
#include "tests/workloads/sockets.h"

enum {
	PORT = 7000,
	REQUEST_BYTES = 64,
	REPLY_BYTES = 200,
	MOST_BYTES = 65536,
	BLOCK = 4096,
	STALLS_APART = 2, /* In their own lengths. */
	WARM_UP_US = 500000,
	MOST_TIMINGS = 1 << 16
};

struct value {
	char text[64];
};

struct service {
	const struct settings *settings;
	struct value name;
	long threads, work_us, stall_us, reply_bytes, expected_bytes;
	bool has_next, is_fresh;
	struct sockaddr_in next;
	void (*job)(struct service *service);
	int listener, journal, replica;
	void *block;
	pthread_mutex_t lock;
	pthread_cond_t confirmed_more;
	long logged, confirmed;
	struct queue *to_ship;
	long *timings_us;
};

/* Empty if the key is not given. */
static struct value value_of(const struct settings *settings, const char *key)
{
	struct value value = { "" };
	size_t length = strlen(key);
	for (const char *word = settings->argument; *word; word += strspn(word, " ")) {
		if (strncmp(word, key, length) == 0 && word[length] == '=')
			snprintf(value.text, sizeof(value.text), "%.*s",
				 (int)strcspn(word + length + 1, " "), word + length + 1);
		word += strcspn(word, " ");
	}
	return value;
}

static long number_of(const struct settings *settings, const char *key, long otherwise)
{
	struct value value = value_of(settings, key);
	return *value.text ? strtol(value.text, NULL, 10) : otherwise;
}

static struct service *service_new(const struct settings *settings)
{
	struct value next = value_of(settings, "next");
	struct service service = {
		.settings = settings,
		.name = value_of(settings, "name"),
		.threads = number_of(settings, "threads", 1),
		.work_us = number_of(settings, "us", 0),
		.stall_us = number_of(settings, "stall", 0),
		.reply_bytes = number_of(settings, "reply", REPLY_BYTES),
		.expected_bytes = number_of(settings, "expect", REPLY_BYTES),
		.has_next = *next.text,
		.is_fresh = number_of(settings, "fresh", 0),
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.confirmed_more = PTHREAD_COND_INITIALIZER,
	};
	require(service.reply_bytes <= MOST_BYTES && service.expected_bytes <= MOST_BYTES, "bytes");
	if (service.has_next)
		service.next = address_of(next.text, (int)number_of(settings, "next_port", PORT));
	prctl(PR_SET_NAME, service.name.text);
	signal(SIGPIPE, SIG_IGN);
	return KEEP(service);
}

static int without_delay(int fd)
{
	require(setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int)) == 0, "socket");
	return fd;
}

static bool send_bytes(int fd, long count)
{
	static const char zeros[MOST_BYTES];
	return write(fd, zeros, count) == count;
}

static bool receive_bytes(int fd, long count)
{
	/* With MSG_TRUNC nothing is copied, so no buffer need lie in the sampled stack. */
	for (long got; count > 0; count -= got) {
		got = recv(fd, NULL, count, MSG_TRUNC);
		if (got <= 0)
			return false;
	}
	return true;
}

/* The connection is made if *fd is -1. */
static NAMED_FRAME void call_next_tier(const struct service *service, int *fd)
{
	if (*fd < 0)
		*fd = without_delay(connect_to(service->next));
	require(send_bytes(*fd, REQUEST_BYTES) && receive_bytes(*fd, service->expected_bytes),
		"call");
	if (service->is_fresh) {
		close(*fd);
		*fd = -1;
	}
}

/* Since 'length' must outlive the call, that is no tail call, and the caller stays in the stack. */
static inline __attribute__((always_inline)) void nap(long microseconds)
{
	struct timespec length = { microseconds / 1000000, microseconds % 1000000 * 1000 };
	nanosleep(&length, NULL);
}

static NAMED_FRAME void run_query(struct service *service)
{
	nap(eased(service->settings, service->work_us));
}

static NAMED_FRAME void render_page(struct service *service)
{
	nap(eased(service->settings, service->work_us));
	/* Without this the compiler would fold it into run_query. */
	count_operation(service->settings);
}

/* Eased, the sleep is as long, but the lock is not held meanwhile. */
static NAMED_FRAME void update_row(struct service *service)
{
	pthread_mutex_lock(&service->lock);
	if (!service->settings->eased)
		nap(service->work_us);
	pthread_mutex_unlock(&service->lock);
	if (service->settings->eased)
		nap(service->work_us);
}

static NAMED_FRAME void find_row(struct service *service)
{
	pthread_mutex_lock(&service->lock);
	pthread_mutex_unlock(&service->lock);
	nap(service->work_us);
}

static NAMED_FRAME void write_checkpoint(struct service *service)
{
	if (service->settings->eased) {
		nap(service->stall_us);
		return;
	}
	pthread_mutex_lock(&service->lock);
	nap(service->stall_us);
	pthread_mutex_unlock(&service->lock);
}

static void take_checkpoints(void *argument)
{
	for (struct service *service = argument;;) {
		sleep_us(STALLS_APART * service->stall_us);
		write_checkpoint(service);
	}
}

static NAMED_FRAME void write_journal(struct service *service)
{
	require(pwrite(service->journal, service->block, BLOCK, 0) == BLOCK, "pwrite");
}

static NAMED_FRAME void await_replica(struct service *service)
{
	queue_put(service->to_ship);
	pthread_mutex_lock(&service->lock);
	for (long mine = ++service->logged; service->confirmed < mine;)
		pthread_cond_wait(&service->confirmed_more, &service->lock);
	pthread_mutex_unlock(&service->lock);
}

static void ship_records(void *argument)
{
	for (struct service *service = argument;;) {
		queue_take(service->to_ship);
		require(send_bytes(service->replica, REQUEST_BYTES), "ship");
	}
}

static void take_confirmations(void *argument)
{
	for (struct service *service = argument;;) {
		require(receive_bytes(service->replica, service->expected_bytes), "confirm");
		pthread_mutex_lock(&service->lock);
		service->confirmed++;
		pthread_mutex_unlock(&service->lock);
		pthread_cond_broadcast(&service->confirmed_more);
	}
}

static NAMED_FRAME void apply_record(struct service *service)
{
	nap(eased(service->settings, service->work_us));
	service->logged++;
}

static void open_journal(struct service *service)
{
	struct value path = value_of(service->settings, "file");
	service->journal = open(path.text, O_WRONLY | O_CREAT | O_DIRECT, 0600);
	service->block = aligned_alloc(BLOCK, BLOCK);
	require(service->journal >= 0 && service->block, path.text);
	memset(service->block, 1, BLOCK);
}

/* The next tier is a replica, which only these two threads talk to. */
static void start_shipping(struct service *service)
{
	service->has_next = false;
	service->replica = without_delay(connect_to(service->next));
	service->to_ship = queue_new();
	spawn("shipper", ship_records, service);
	spawn("confirmer", take_confirmations, service);
}

static const struct job {
	const char *name;
	void (*run)(struct service *service);
	void (*prepare)(struct service *service);
} jobs[] = {
	{ "query", run_query, NULL },
	{ "render", render_page, NULL },
	{ "update", update_row, NULL },
	{ "find", find_row, NULL },
	{ "journal", write_journal, open_journal },
	{ "commit", await_replica, start_shipping },
	{ "apply", apply_record, NULL },
	{ 0 },
};

/* Each thread serves one connection at a time. */
static void serve_requests(void *argument)
{
	struct service *service = argument;
	for (int next = -1;;) {
		int fd = without_delay(accept(service->listener, NULL, NULL));
		while (receive_bytes(fd, REQUEST_BYTES)) {
			if (service->job)
				service->job(service);
			if (service->has_next)
				call_next_tier(service, &next);
			send_bytes(fd, service->reply_bytes);
		}
		close(fd);
	}
}

void start_service(const struct settings *settings)
{
	struct service *service = service_new(settings);
	struct value work = value_of(settings, "work");
	const struct job *job = jobs;
	while (job->name && strcmp(job->name, work.text) != 0)
		job++;
	require(job->name || !*work.text, work.text);
	service->job = job->run;
	if (job->prepare)
		job->prepare(service);
	if (service->stall_us)
		spawn("checkpointer", take_checkpoints, service);
	struct sockaddr_in address = address_of("0.0.0.0", PORT);
	service->listener = listen_at(&address, SOMAXCONN);
	spawn_pool(service->name.text, (int)service->threads, serve_requests, service);
}

static void send_requests(void *argument)
{
	const struct service *service = argument;
	for (int fd = -1;;) {
		long start_us = now_us();
		call_next_tier(service, &fd);
		long index = atomic_fetch_add(service->settings->operations, 1);
		service->timings_us[index % MOST_TIMINGS] = now_us() - start_us;
		if (service->work_us)
			sleep_us(service->work_us);
	}
}

static int compare_longs(const void *left, const void *right)
{
	return (*(const long *)left > *(const long *)right) -
	       (*(const long *)left < *(const long *)right);
}

/* Each client pauses for 'us' between its requests. */
void run_clients(const struct settings *settings)
{
	struct service *service = service_new(settings);
	service->timings_us = calloc(MOST_TIMINGS, sizeof(long));
	require(service->timings_us, "calloc");
	spawn_pool(service->name.text, (int)service->threads, send_requests, service);
	sleep_us(WARM_UP_US);
	long first = *settings->operations, start_us = now_us();
	sleep_us((long)(settings->seconds * 1e6));
	long count = *settings->operations - first;
	double seconds = (double)(now_us() - start_us) / 1e6;
	require(count > 0 && first + count < MOST_TIMINGS, "too few or too many requests");
	long *timings_us = service->timings_us + first;
	qsort(timings_us, count, sizeof(long), compare_longs);
	dprintf(STDOUT_FILENO, "{\"per_s\": %.1f, \"p50_s\": %ld.0e-6, \"p99_s\": %ld.0e-6}\n",
		(double)count / seconds, timings_us[count / 2], timings_us[count * 99 / 100]);
	_exit(EXIT_SUCCESS);
}

void run_clock(const struct settings *settings)
{
	for (char byte; read(STDIN_FILENO, &byte, 1) == 1;)
		dprintf(STDOUT_FILENO, "%ld\n", now_us());
	finish(settings);
}
