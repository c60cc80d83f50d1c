/* hangs CASE: gets stuck in that way. Each stuck thread is in a function named for what it does. */
#include <fcntl.h>
#include <netinet/in.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

// NOLINTBEGIN(*-avoid-non-const-global-variables): a report names a global lock by its symbol.
static pthread_mutex_t accounts = PTHREAD_MUTEX_INITIALIZER, ledger = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t table = PTHREAD_RWLOCK_INITIALIZER;
static pthread_barrier_t both_hold;
// NOLINTEND(*-avoid-non-const-global-variables)

static void check(int is_fine)
{
	if (!is_fine)
		exit(1);
}

static pthread_t start(const char *name, void *(*body)(void *))
{
	pthread_t thread;
	check(pthread_create(&thread, NULL, body, NULL) == 0);
	pthread_setname_np(thread, name);
	return thread;
}

static void *debit(void *unused)
{
	pthread_mutex_lock(&accounts);
	pthread_barrier_wait(&both_hold);
	pthread_mutex_lock(&ledger);
	return unused;
}

static void *credit(void *unused)
{
	pthread_mutex_lock(&ledger);
	pthread_barrier_wait(&both_hold);
	pthread_mutex_lock(&accounts);
	return unused;
}

static void *audit(void *unused)
{
	pthread_mutex_lock(&ledger);
	return unused;
}

static void *look_up(void *unused)
{
	pthread_rwlock_rdlock(&table);
	return unused;
}

static void cycle(void)
{
	pthread_barrier_init(&both_hold, NULL, 2);
	start("debit", debit);
	start("credit", credit);
}

static void robust(void)
{
	pthread_mutexattr_t kind;
	pthread_mutexattr_init(&kind);
	pthread_mutexattr_setrobust(&kind, PTHREAD_MUTEX_ROBUST);
	pthread_mutex_init(&accounts, &kind);
	pthread_mutex_init(&ledger, &kind);
	cycle();
}

static void twice(void)
{
	audit(NULL);
	audit(NULL);
}

static void exited(void)
{
	pthread_join(start("leaver", audit), NULL);
	start("auditor", audit);
}

static void joins(void)
{
	audit(NULL);
	pthread_join(start("auditor", audit), NULL);
}

/* The holder goes back to its loop without letting go. */
static void leaked(void)
{
	audit(NULL);
	start("auditor", audit);
	for (;;)
		usleep(20000);
}

static void refresh(void)
{
	int ends[2];
	char byte;
	check(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
	pthread_rwlock_wrlock(&table);
	start("reader", look_up);
	start("reader", look_up);
	check(read(ends[0], &byte, 1) == 1);
}

static void file_lock(void)
{
	char path[64];
	int fd = fileno(tmpfile());
	snprintf(path, sizeof(path), "/proc/%d/fd/%d", getpid(), fd);
	check(flock(fd, LOCK_EX) == 0);
	if (fork() == 0) {
		close(fd);
		flock(open(path, O_RDONLY), LOCK_EX);
	}
}

static void flood(int fd)
{
	static const char block[1 << 16];
	while (write(fd, block, sizeof(block)) > 0)
		continue;
}

/* The parent means to read what its child wrote once that has ended. */
static void full_pipe(void)
{
	int ends[2];
	check(pipe(ends) == 0);
	if (fork() == 0) {
		close(ends[0]);
		flood(ends[1]);
	}
	wait(NULL);
}

static void suspended(void)
{
	if (fork() == 0)
		raise(SIGSTOP);
	wait(NULL);
}

/* Returns in the child with a connection, and in the parent with the listener. */
static int client_and_server(int *is_client)
{
	struct sockaddr_in address = { AF_INET, .sin_addr = { htonl(INADDR_LOOPBACK) } };
	socklen_t size = sizeof(address);
	int fd = socket(AF_INET, SOCK_STREAM, 0);
	check(bind(fd, (void *)&address, size) == 0 && listen(fd, 8) == 0 &&
	      getsockname(fd, (void *)&address, &size) == 0);
	*is_client = fork() == 0;
	if (!*is_client)
		return fd;
	close(fd);
	fd = socket(AF_INET, SOCK_STREAM, 0);
	check(connect(fd, (void *)&address, size) == 0);
	return fd;
}

static void ask(int fd)
{
	char answer;
	check(write(fd, "hello", 5) == 5 && read(fd, &answer, 1) == 1);
}

static void full_socket(void)
{
	int is_client, fd = client_and_server(&is_client);
	if (is_client)
		flood(fd);
	check(accept(fd, NULL, NULL) >= 0);
}

static void unread(void)
{
	int is_client, fd = client_and_server(&is_client);
	if (is_client)
		ask(fd);
}

/* This is no hang, for all that a trace can tell: a subscriber does the same. */
static void unanswered(void)
{
	char request[8];
	int is_client, fd = client_and_server(&is_client);
	if (is_client)
		ask(fd);
	check(read(accept(fd, NULL, NULL), request, sizeof(request)) > 0);
}

/* Each writer has the reading end too, but it is their parent that should read. */
static void shared_pipe(void)
{
	int ends[2];
	check(pipe(ends) == 0);
	for (int i = 0; i < 2; i++)
		if (fork() == 0)
			flood(ends[1]);
}

static void lock_byte(int fd, int byte)
{
	check(fcntl(fd, F_SETLKW, &(struct flock){ F_WRLCK, SEEK_SET, byte, .l_len = 1 }) == 0);
}

/* Each child holds a byte of its own, and waits for that of their parent. */
static void byte_ranges(void)
{
	int fd = fileno(tmpfile());
	lock_byte(fd, 0);
	for (int byte = 1; byte < 3; byte++)
		if (fork() == 0) {
			lock_byte(fd, byte);
			lock_byte(fd, 0);
		}
}

/* Looking again at holders that are known must leave time to find the rest. */
static void crowd(void)
{
	for (int i = 0; i < 20; i++)
		if (fork() == 0) {
			byte_ranges();
			return;
		}
	usleep(100000);
	file_lock();
}

/* No hang: idle workers take turns to listen. */
static void accept_lock(void)
{
	int lock = fileno(tmpfile()), fd = socket(AF_INET, SOCK_STREAM, 0);
	struct sockaddr_in address = { AF_INET, .sin_addr = { htonl(INADDR_LOOPBACK) } };
	check(bind(fd, (void *)&address, sizeof(address)) == 0 && listen(fd, 8) == 0);
	for (int i = 0; i < 4; i++)
		if (fork() == 0) {
			lock_byte(lock, 0);
			check(accept(fd, NULL, NULL) >= 0);
		}
}

static void *try_for_a_while(void *first)
{
	pthread_mutex_lock(first);
	pthread_barrier_wait(&both_hold);
	pthread_mutex_timedlock(first == &ledger ? &accounts : &ledger,
				&(struct timespec){ .tv_sec = time(NULL) + 600 });
	return NULL;
}

static void timed(void)
{
	pthread_t other;
	pthread_barrier_init(&both_hold, NULL, 2);
	check(pthread_create(&other, NULL, try_for_a_while, &ledger) == 0);
	try_for_a_while(&accounts);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} cases[] = {
		{ "cycle", cycle },
		{ "robust", robust },
		{ "twice", twice },
		{ "exited", exited },
		{ "joins", joins },
		{ "leaked", leaked },
		{ "refresh", refresh },
		{ "file-lock", file_lock },
		{ "full-pipe", full_pipe },
		{ "unread", unread },
		{ "full-socket", full_socket },
		{ "unanswered", unanswered },
		{ "suspended", suspended },
		{ "shared-pipe", shared_pipe },
		{ "byte-ranges", byte_ranges },
		{ "crowd", crowd },
		{ "accept-lock", accept_lock },
		{ "timed", timed },
	};
	for (size_t i = 0; argc == 2 && i < sizeof(cases) / sizeof(*cases); i++) {
		if (strcmp(argv[1], cases[i].name) == 0) {
			cases[i].run();
			pause();
		}
	}
	return 2;
}
