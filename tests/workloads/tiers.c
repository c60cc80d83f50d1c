/* Clients call a server, which calls a backend. Each client and each backend thread has a socket.
 */
#include <semaphore.h>
#include <string.h>
#include <unistd.h>

#include "tests/workloads/cases.h"
#include "tests/workloads/sockets.h"

enum {
	CROWD = 8,
	FEW = 2,
	QUERY_US = 20000
};

struct tiers {
	const struct settings *settings;
	struct sockaddr_in front, back;
	int front_listener, back_listener;
	sem_t pool;
	pthread_mutex_t lock;
	bool is_locked;
};

static void answer_queries(void *argument)
{
	const struct tiers *tiers = argument;
	int fd = accept(tiers->back_listener, NULL, NULL);
	for (char byte; read(fd, &byte, 1) == 1;) {
		sleep_us(QUERY_US);
		require(write(fd, &byte, 1) == 1, "write");
	}
}

static NAMED_FRAME void query_backend(int fd)
{
	char byte = 0;
	require(write(fd, &byte, 1) == 1 && read(fd, &byte, 1) == 1, "query");
}

static void serve(void *argument)
{
	struct tiers *tiers = argument;
	spawn("backend", answer_queries, tiers);
	for (int backend = connect_to(tiers->back);;) {
		char byte;
		int fd = accept(tiers->front_listener, NULL, NULL);
		require(read(fd, &byte, 1) == 1, "read");
		require((tiers->is_locked ? pthread_mutex_lock(&tiers->lock)
					  : sem_wait(&tiers->pool)) == 0,
			"lock");
		query_backend(backend);
		require((tiers->is_locked ? pthread_mutex_unlock(&tiers->lock)
					  : sem_post(&tiers->pool)) == 0,
			"unlock");
		require(write(fd, &byte, 1) == 1, "write");
		close(fd);
	}
}

static void ask(void *argument)
{
	for (const struct tiers *tiers = argument;; count_operation(tiers->settings)) {
		int fd = connect_to(tiers->front);
		query_backend(fd);
		close(fd);
	}
}

void start_tiers(const struct settings *settings)
{
	const char *lack = settings->eased ? "" : settings->argument;
	struct tiers *tiers = KEEP((struct tiers){ 0 });
	tiers->settings = settings;
	tiers->front = tiers->back = address_of("127.0.0.1", 0);
	tiers->front_listener = listen_at(&tiers->front, 2 * CROWD);
	tiers->back_listener = listen_at(&tiers->back, 2 * CROWD);
	tiers->is_locked = strcmp(lack, "lock") == 0;
	pthread_mutex_init(&tiers->lock, NULL);
	sem_init(&tiers->pool, 0, strcmp(lack, "pool") == 0 ? FEW : CROWD);
	bool few_callers = strcmp(lack, "callers") == 0;
	spawn_pool("worker", strcmp(lack, "workers") == 0 || few_callers ? FEW : CROWD, serve,
		   tiers);
	spawn_pool("client", few_callers ? FEW : CROWD, ask, tiers);
}
